"""Slides that are stored as several files: MIRAX, Hamamatsu VMS and VMU, and DICOM."""

import os
import re
from functools import lru_cache
from pathlib import Path

from cervipath.domain.names import SLIDE_SUFFIXES

_MIRAX_INDEX = "Slidedat.ini"
_HAMAMATSU_PART = re.compile(
    rb"^(?:ImageFile|MapFile|OptimisationFile|MacroImage)[^=\n]*=(.+)$", re.MULTILINE
)
_SERIES_INSTANCE_UID = 0x0020000E


def slide_files(path: Path) -> list[Path]:
    """Every file that holds the slide, `path` first. Its annotations are not among them."""
    try:
        parts = _parts(path)
    except OSError:
        parts = []  # opening the slide will say what is wrong
    return [path, *sorted({part for part in parts if part.is_file()} - {path})]


def is_mirax_folder(folder: Path) -> bool:
    return os.path.isfile(folder / _MIRAX_INDEX)  # noqa: PTH113, which raises where access is denied


def with_its_parts(path: Path) -> Path:
    """The index file beside which the slide's other files lie: a link may have been made to it alone."""
    is_index = path.suffix.lower() in (".mrxs", ".vms", ".vmu")
    return Path(os.path.realpath(path)) if is_index and not is_mirax_folder(path.with_suffix("")) else path


def _parts(path: Path) -> list[Path]:
    path = with_its_parts(path)
    match path.suffix.lower():
        case ".mrxs":
            return [part for part in path.with_suffix("").iterdir() if not part.name.startswith(".")]
        case ".vms" | ".vmu":
            with path.open("rb") as file:
                names = _HAMAMATSU_PART.findall(file.read(1 << 20))
            return [path.parent / name.strip().decode(errors="replace") for name in names]
        case _ if series := dicom_series(path):
            return [part for part in path.parent.iterdir() if dicom_series(part) == series]
    return []


def first_bytes(path: Path) -> bytes:
    """Enough to tell its format."""
    with path.open("rb") as file:
        return file.read(132)


def dicom_series(path: Path) -> str | None:
    """OpenSlide takes a folder's files of one series for one slide. None for any other kind of file."""
    if path.suffix.lower() in SLIDE_SUFFIXES - {".dcm"} or not os.path.isfile(path):  # noqa: PTH113
        return None
    status = path.stat()
    return _read_series(path.absolute(), status.st_size, status.st_mtime_ns)


@lru_cache(maxsize=100_000)
def _read_series(path: Path, *version: int) -> str | None:
    try:
        if first_bytes(path)[128:] != b"DICM":
            return None
        from pydicom.filereader import read_partial

        with path.open("rb") as file:
            header = read_partial(file, stop_when=lambda tag, *_: tag > _SERIES_INSTANCE_UID)
        return str(header.SeriesInstanceUID)
    except Exception:  # a damaged file then counts as a slide of its own, and fails in the open
        return None
