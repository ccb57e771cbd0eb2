"""Finding the slides in folders, among everything else that collects there."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from cervipath.domain.names import IMAGE_SUFFIXES, SLIDE_SUFFIXES, stem_of
from cervipath.slides.companions import dicom_series, first_bytes, is_mirax_folder, slide_files

_KEPT_BY_SYSTEMS = {
    *("__macosx", "$recycle.bin", "system volume information", "lost+found"),
    *("@eadir", "#recycle", "#snapshot", "@recycle", "~snapshot"),
}
# Each is Cervipath's own only if it lies beside one of these, so that no user's slide is passed over.
_OWN_OUTPUT = {
    "labels.tif": {"result.json", "objects.geojson", "receipt.json"},
    "heatmap.png": {"scores.json", "tiles.geojson", "receipt.json"},
}
_OWN_SUFFIXES = {".geojson", ".json", ".html", ".csv", ".old", ".partial", ".ets"}
_OWN_PATCHES = re.compile(r"(images|normalised)/.+-[0-9a-f]{12}")
_INSIDE_PROJECTS = {"data", "classifiers", "resources"}
_PICTURE_OF_SLIDE = re.compile(r"(.+?)[ ._-]+(?:label|macro|thumb|thumbnail|overview|preview)")
_FOREIGN_SUFFIXES = {
    *(".vsi", ".isyntax", ".i2syntax", ".kfb", ".sdpc", ".qptiff", ".nd2", ".lif", ".zarr", ".oib", ".oir"),
    *(
        ".tmap",
        ".mdsx",
        ".mds",
        ".ibl",
        ".zvi",
        ".ims",
        ".dzi",
        ".sis",
        ".csp",
        ".heic",
        ".heif",
        ".jxl",
        ".jxr",
    ),
}
_IMAGE_START = re.compile(
    rb"II[*+]\0|MM\0[*+]|\xff\xd8\xff|\x89PNG|GIF8|RIFF....WEBP|....jP  |\xff\x4f\xff\x51"
    rb"|....ftyp(avif|hei|mif)|8BPS|P[56]\s+\d+\s+\d+\s|ZISRAWFILE",
    re.DOTALL,
)


def slides_under(folder: Path) -> list[Path]:
    """A folder's own first, by name, and then those of each folder in it."""
    return list(_search(folder, set(), set()))


def _search(folder: Path, seen: set[Path], above: set[Path]) -> Iterator[Path]:
    real = folder.resolve()
    seen.add(real)
    # A link back up would bring in slides from outside the folder named.
    above = above | set(real.parents)
    try:
        with os.scandir(folder) as entries:
            is_folder = {entry.name: os.path.isdir(entry) for entry in entries}  # noqa: PTH112
    except OSError:
        yield folder  # It fails in its turn, since it may hold slides.
        return
    names = _candidates(set(is_folder))
    yield from _slides_among([folder / name for name in names if not is_folder[name]])
    for inner in (folder / name for name in names if is_folder[name]):
        holds_no_slides = is_mirax_folder(inner) or _OWN_PATCHES.fullmatch(f"{real.name}/{inner.name}")
        if inner.suffix.lower() in _FOREIGN_SUFFIXES:
            yield inner
        elif not holds_no_slides and (target := inner.resolve()) not in seen and target not in above:
            yield from _search(inner, seen, above)


def _candidates(names: set[str]) -> list[str]:
    own = {name for name, neighbours in _OWN_OUTPUT.items() if neighbours & names}
    if any(name.lower().endswith(".qpproj") for name in names):
        own |= _INSIDE_PROJECTS
    return sorted(name for name in names - own if name[0] != "." and name.lower() not in _KEPT_BY_SYSTEMS)


def _slides_among(files: list[Path]) -> list[Path]:
    images = [file for file in files if file.suffix.lower() in SLIDE_SUFFIXES or _holds_image(file)]
    indexes = [file for file in images if file.suffix.lower() in (".vms", ".vmu")]
    parts = {part for index in indexes for part in slide_files(index)[1:]}
    scans = {stem_of(file.name) for file in images if file.suffix.lower() not in IMAGE_SUFFIXES}
    # These fail in their turn, and so leave their cases incomplete, unless an export stands in for them.
    foreign = [
        file
        for file in files
        if file.suffix.lower() in _FOREIGN_SUFFIXES and not scans & {stem_of(file.stem), stem_of(file.name)}
    ]
    return sorted(
        [file for file in images if file not in parts and not _is_picture_of(file, scans)] + foreign
    )


def _holds_image(file: Path) -> bool:
    """By its content. Scanners often give DICOM files no extension."""
    if file.suffix.lower() in _FOREIGN_SUFFIXES | _OWN_SUFFIXES or not os.path.isfile(file):  # noqa: PTH113
        return False
    try:
        return bool(_IMAGE_START.match(first_bytes(file)) or dicom_series(file))
    except OSError:
        return False


def _is_picture_of(file: Path, scans: set[str]) -> bool:
    """Such as `biopsy_label.jpg` beside `biopsy.svs`, which may show the patient's name."""
    match = _PICTURE_OF_SLIDE.fullmatch(stem_of(file.name))
    return match is not None and stem_of(match[1]) in scans
