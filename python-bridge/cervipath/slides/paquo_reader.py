"""The program that `paquo_process` runs: data files on standard input, the answer to the file named.

It opens no project: even in paquo's read-only mode, QuPath may make a folder in one as it loads it.
"""

import json
import sys
from pathlib import Path
from typing import Any

_OLDEST = (0, 6)


def answer(data_files: list[str], marks: bool) -> dict[str, Any]:
    from paquo import settings
    from paquo.jpype_backend import find_qupath

    # paquo lists "~/AppData/Local", where QuPath installs itself on Windows, but does not expand it.
    listed = settings.qupath_search_dirs
    settings.qupath_search_dirs = [
        str(Path(each).expanduser()) for each in ([listed] if isinstance(listed, str) else listed)
    ]
    try:
        app_folder = find_qupath(**{key.lower(): value for key, value in settings.as_dict().items()}).app_dir
    except (ValueError, OSError):
        return {
            "error": f"there is none at {settings.qupath_dir}" if settings.qupath_dir else "none was found"
        }

    from paquo.java import qupath_version

    folder = app_folder.parent if sys.platform == "win32" else app_folder.parents[1]
    if qupath_version and qupath_version.version.release < _OLDEST:
        return {"error": f"the one at {folder} is {qupath_version}"}
    files = [_read(file, marks) for file in data_files]
    return {"folder": str(folder), "version": str(qupath_version), "files": files}


def _read(data_file: str, marks: bool) -> list[Any] | str:
    from paquo.hierarchy import QuPathPathObjectHierarchy
    from paquo.java import File, JClass, PathIO

    file = File(data_file)
    try:
        # A project entry would hide a damaged file behind an empty hierarchy.
        data = PathIO.readImageData(file.toPath(), _stand_in_image(file.toURI()))
    except JClass("java.lang.Exception") as error:
        return str(error.toString())
    if marks:
        return [mark for each in data.getHierarchy().getAllObjects(False) for mark in _marks(each)]
    return list(map(_fields, QuPathPathObjectHierarchy(data.getHierarchy(), readonly=True).annotations))


def _stand_in_image(uri: Any) -> Any:
    """Given metadata, QuPath opens no image until asked for pixels. The real one may have moved."""
    from paquo.java import JClass

    package = "qupath.lib.images.servers"
    channels = JClass(f"{package}.ImageChannel").getDefaultRGBChannels()
    metadata = (
        JClass(f"{package}.ImageServerMetadata$Builder")().width(1).height(1).rgb(True).channels(channels)
    )
    builders = JClass(f"{package}.ImageServerBuilder$DefaultImageServerBuilder")
    return builders.createInstance(None, metadata.build(), uri)


def _marks(java: Any) -> list[tuple[str, float, float, float]]:
    roi, name = java.getROI(), str(java.getClassification() or "")
    if roi.getZ() or roi.getT():
        return []
    if roi.isPoint():
        return [(name, point.getX(), point.getY(), 0) for point in roi.getAllPoints()]
    return [(name, roi.getCentroidX(), roi.getCentroidY(), max(roi.getBoundsWidth(), roi.getBoundsHeight()))]


def _fields(annotation: Any) -> dict[str, Any]:
    java, roi = annotation.java_object, annotation.java_object.getROI()
    return {
        "geometry": annotation.roi.wkb_hex,
        "class_name": str(java.getClassification() or "") or None,
        "id": str(java.getID()),
        "name": annotation.name,
        "shape": str(roi.getRoiName()),
        "area_px": float(roi.getArea()),
        "z": int(roi.getZ()),
        "t": int(roi.getT()),
        "locked": annotation.locked,
        "measurements": {str(name): float(value) for name, value in java.getMeasurements().items()},
        "metadata": {str(key): str(value) for key, value in java.getMetadata().items()},
    }


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(
        json.dumps(answer(json.load(sys.stdin), "marks" in sys.argv[2:])), encoding="ascii"
    )
