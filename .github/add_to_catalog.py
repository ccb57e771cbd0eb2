"""Add a release to QuPath's extension catalog: add_to_catalog.py CATALOG OWNER/REPOSITORY TAG"""

import json
import sys
from pathlib import Path

file, repository, tag = Path(sys.argv[1]), *sys.argv[2:]
catalog = json.loads(file.read_bytes())
(extension,) = catalog["extensions"]
extension["homepage"] = home = f"https://github.com/{repository}"
release = {
    "name": tag,
    "main_url": f"{home}/releases/download/{tag}/qupath-extension-cervipath-{tag.removeprefix('v')}.jar",
    "version_range": {"min": "v0.6.0"},
}
extension["releases"] = [release, *(each for each in extension["releases"] if each["name"] != tag)]
file.write_text(json.dumps(catalog, indent=2) + "\n", encoding="utf-8")
