"""Running a real QuPath with preferences of its own, and making projects with it."""

import base64
import json
import os
import string
import subprocess
import sys
from pathlib import Path
from xml.sax.saxutils import quoteattr

import pytest
import shapely.geometry

SCRIPTS = Path(__file__).parents[1] / "groovy-scripts"

_VERSIONS = ("0.6", "0.7")
_BASE64 = string.ascii_uppercase + string.ascii_lowercase + string.digits + "+/"
_JAVA_BASE64 = "!\"#$%&'(),-.:;<>@[]^`_{|}~" + string.ascii_lowercase + string.digits + "+?"

_MAKE_PROJECT = """
import qupath.lib.images.ImageData
import qupath.lib.images.servers.*

for (plan in GsonTools.instance.fromJson(new File(args[0]).getText('UTF-8'), List)) {
    def project = Projects.createProject(new File(plan.folder), BufferedImage)
    for (image in plan.images) {
        def server = ImageServers.buildServer(new File(image.path).toURI(), image.arguments as String[])
        if (image.pixel_size_um) {
            server.metadata = new ImageServerMetadata.Builder(server.metadata)
                    .pixelSizeMicrons(image.pixel_size_um, image.pixel_size_um).build()
        }
        def entry = project.addImage(server.builder)
        entry.imageName = image.name
        entry.metadata.putAll(image.metadata)
        def data = new ImageData(server, ImageData.ImageType.BRIGHTFIELD_H_E)
        if (image.geojson) data.hierarchy.addObjects(PathIO.readObjects(new File(image.geojson)))
        entry.saveImageData(data)
        server.close()
    }
    project.syncChanges()
}
"""


class QuPath:
    """An install, with its preferences, home and user directory under `sandbox` and the update check off."""

    def __init__(self, folder, sandbox):
        self.folder, self.sandbox = Path(folder), Path(sandbox)
        self.launcher = self.folder / "bin" / "QuPath"
        self.user_directory = self.sandbox / "user"
        self.extensions = self.user_directory / "extensions"
        self.extensions.mkdir(parents=True, exist_ok=True)
        self.java_options = [
            f"-Djava.util.prefs.userRoot={self.sandbox / 'preferences'}",
            f"-Duser.home={self.sandbox / 'home'}",
            # Unpacking OpenCV afresh for each sandbox would take seconds.
            f"-Dorg.bytedeco.javacpp.cachedir={Path.home() / '.javacpp' / 'cache'}",
        ]
        self.set_preferences()

    def set_preferences(self, **preferences):
        """Replace the preferences with the quiet defaults and these."""
        dialogs = ("showStartupMessage", "showLicenseMessage", "showExtensionManagerOnStartup")
        values = {"autoUpdateCheck": "NONE", "userPath": self.user_directory}
        values |= dict.fromkeys(dialogs, "false") | preferences
        entries = "".join(f"<entry key={quoteattr(k)} value={quoteattr(str(v))}/>" for k, v in values.items())
        for version in _VERSIONS:
            node = self.sandbox / "preferences/.java/.userPrefs" / _node("io.github.qupath") / _node(version)
            node.mkdir(parents=True, exist_ok=True)
            (node / "prefs.xml").write_text(
                '<?xml version="1.0" encoding="UTF-8"?>'
                '<!DOCTYPE map SYSTEM "http://java.sun.com/dtd/preferences.dtd">'
                f'<map MAP_XML_VERSION="1.0">{entries}</map>',
                encoding="utf-8",
            )

    def skip_without_icc(self):
        if any(self.folder.glob("lib/app/qupath-core-0.6*.jar")):
            pytest.skip("QuPath applies ICC profiles from 0.7 on")

    @property
    def environment(self):
        """For a process that starts this QuPath by its launcher."""
        return os.environ | {"JAVA_TOOL_OPTIONS": " ".join(f'"{option}"' for option in self.java_options)}

    @property
    def paquo_variables(self):
        """For a process that starts this QuPath through paquo."""
        return {"PAQUO_QUPATH_DIR": str(self.folder), "PAQUO_JAVA_OPTS": json.dumps(self.java_options)}

    def script(self, file, *arguments, check=True, environment=None, timeout=900):
        """Run `QuPath script`. A bare name is one of groovy-scripts/. `stdout` holds both streams."""
        command = [self.launcher, "script", SCRIPTS / file, *(f"--args={each}" for each in arguments)]
        done = subprocess.run(
            command,
            env=self.environment | (environment or {}),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            timeout=timeout,
        )
        assert done.returncode == 0 or not check, done.stdout[-6000:]
        return done

    def groovy(self, source, *arguments, **options):
        """Run Groovy given as text."""
        file = self.sandbox / "inline.groovy"
        # A failed assertion would end only the main thread, and leave QuPath running.
        stop = "Thread.defaultUncaughtExceptionHandler = { t, e -> e.printStackTrace(); System.exit(1) }"
        file.write_text(f"{stop}\n{source}", encoding="utf-8")
        return self.script(file, *arguments, **options)

    def make_project(self, folder, images, pixel_size_um=None):
        """A project of images, each with its `<stem>.geojson` if it has one. Returns the .qpproj file.

        An image is a path, or a dict with `path` and any of `name`, `geojson`, `pixel_size_um`, `metadata`
        and `arguments` (for QuPath's reader).
        """
        return self.make_projects({folder: images}, pixel_size_um)[0]

    def make_projects(self, images_by_folder, pixel_size_um=None):
        """Several projects for the price of one launch."""
        plans = []
        for folder, images in images_by_folder.items():
            Path(folder).mkdir(parents=True, exist_ok=True)
            plans.append({"folder": folder, "images": [_entry(image, pixel_size_um) for image in images]})
        file = self.sandbox / "projects.json"
        file.write_text(json.dumps(plans, default=str), encoding="utf-8")
        self.groovy(_MAKE_PROJECT, file)
        return [Path(folder) / "project.qpproj" for folder in images_by_folder]


def installed_qupath(sandbox):
    """The QuPath that CERVIPATH_TEST_QUPATH names. Skips the test without one."""
    folder = os.environ.get("CERVIPATH_TEST_QUPATH")
    if not folder:
        pytest.skip("QuPath is absent; set CERVIPATH_TEST_QUPATH to its install folder")
    if sys.platform != "linux":
        pytest.skip("only on Linux can QuPath be kept away from the user's own preferences")
    return QuPath(folder, sandbox)


def annotation(shape, class_name, **properties):
    """A GeoJSON feature that QuPath imports."""
    classified = {"classification": {"name": class_name, "color": [9, 9, 9]}} if class_name else {}
    properties = {"objectType": "annotation"} | classified | properties
    return {"type": "Feature", "geometry": shapely.geometry.mapping(shape), "properties": properties}


def write_geojson(path, features):
    Path(path).write_text(json.dumps({"type": "FeatureCollection", "features": features}))


def snapshot(folder):
    """Every file's bytes and every folder, to show that nothing was written."""
    return {path: path.is_file() and path.read_bytes() for path in Path(folder).rglob("*")}


def _entry(image, pixel_size_um):
    given = image if isinstance(image, dict) else {"path": image}
    path = Path(given["path"]).absolute()
    geojson = path.with_suffix(".geojson")
    defaults = {"name": path.name, "geojson": geojson if geojson.exists() else None}
    return (
        defaults | {"pixel_size_um": pixel_size_um, "metadata": {}, "arguments": []} | given | {"path": path}
    )


def _node(name):
    """The folder in which Java keeps a preference node whose name has a dot."""
    encoded = base64.b64encode(name.encode("utf-16-be")).decode()
    return "_" + encoded.translate(str.maketrans(_BASE64, _JAVA_BASE64))
