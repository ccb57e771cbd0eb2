"""Builds the QuPath extension against an installed QuPath. A JDK and Gradle are fetched once.

python3 run.py jar [QUPATH FOLDER]
"""

import asyncio
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import rattler
from platformdirs import user_cache_path

ROOT = Path(__file__).resolve().parents[1]
TOOLS = user_cache_path("cervipath-java", appauthor=False)
_JAR_FOLDERS = ("lib/app", "app", "Contents/app")


def installs() -> Iterator[Path]:
    for name in ("CERVIPATH_TEST_QUPATH", "PAQUO_QUPATH_DIR"):
        if name in os.environ:
            yield Path(os.environ[name])
    if launcher := shutil.which("QuPath"):
        yield Path(launcher).resolve().parents[1]
    places = [
        os.environ.get("LOCALAPPDATA"),
        os.environ.get("PROGRAMFILES"),
        "/Applications",
        "/opt",
        "/usr/local",
    ]
    for place in filter(None, [*places, Path.home(), Path.home() / "Applications"]):
        for folder in sorted(Path(place).glob("[Qq]u[Pp]ath*"), reverse=True):
            yield from (folder, folder / "QuPath")


def is_qupath(folder: Path) -> bool:
    return any(any((folder / jars).glob("qupath-core-*.jar")) for jars in _JAR_FOLDERS)


async def fetch_tools() -> None:
    packages = await rattler.solve(
        ["conda-forge"], ["openjdk=25", "gradle>=9.1"], virtual_packages=rattler.VirtualPackage.detect()
    )
    await rattler.install(packages, TOOLS, show_progress=False)


def main(folder: str = "") -> int:
    qupath = next(filter(is_qupath, [Path(folder)] if folder else installs()), None)
    if qupath is None:
        sys.exit("No QuPath was found. Name the folder that it is installed in: python3 run.py jar FOLDER")
    if not any(TOOLS.glob("conda-meta/gradle-*")):
        print(f"Fetching a JDK and Gradle from conda-forge into {TOOLS}.", flush=True)
        asyncio.run(fetch_tools())
    programs = os.pathsep.join(str(TOOLS / each) for each in ("bin", "Library/bin", "Scripts"))
    java_home = next(TOOLS.glob("**/lib/jvm"))
    command = [shutil.which("gradle", path=programs), "--no-daemon", "--console=plain", "--quiet", "jar"]
    command += [f"-Ppython={sys.executable}", f"-PqupathHome={qupath.resolve()}"]
    print(f"Building against {qupath}.", flush=True)
    status = subprocess.call(command, cwd=ROOT, env=os.environ | {"JAVA_HOME": str(java_home)})
    if status == 0:
        print(f"Drag {max(ROOT.glob('build/libs/*.jar'), key=os.path.getmtime)} onto QuPath.")
    return status


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
