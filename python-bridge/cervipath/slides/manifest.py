"""A table that lists slides, with the case and pixel size of each if it has them."""

import os
from pathlib import Path
from typing import NamedTuple

from cervipath.slides.pixel_size import ForcedPixelSize
from cervipath.support.errors import CervipathError
from cervipath.support.tables import Row, read_table

MANIFEST_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".xlsm")
CASE_HEADINGS = ("case", "case id", "case number", "accession", "accession number")
PATIENT_HEADINGS = ("patient", "patient id")

_PATH = {"path": ("file path", "slide path", "image path", "file", "file name", "slide", "image")}
_OPTIONAL = {
    "case": CASE_HEADINGS,
    "patient": PATIENT_HEADINGS,
    "pixel size": (
        "pixel size um",
        "pixel size µm",
        "pixel size um/px",
        "pixel size µm/px",
        "µm/px",
        "um/px",
        "mpp",
    ),
}


class Listing(NamedTuple):
    path: Path
    """There may be nothing at it."""
    metadata: dict[str, str]
    pixel_size_um: float | None


def read_manifest(manifest: Path, key: str | None = None) -> list[Listing]:
    """`key` names one more column to keep as metadata."""
    rows = read_table(manifest, _PATH, _OPTIONAL | ({key: ()} if key else {}))
    if not rows:
        raise CervipathError(f"{manifest} lists no slides. Give each a row, with its path.")
    return [_listing(row, manifest) for row in rows]


def _listing(row: Row, manifest: Path) -> Listing:
    metadata = {name: value for name, value in row.cells.items() if value}
    written, size = metadata.pop("path", ""), metadata.pop("pixel size", "")
    if not written:
        raise CervipathError(f"Line {row.line} of {manifest} names no slide. Give its path, or delete it.")
    try:
        pixel_size_um = ForcedPixelSize(size.replace(",", ".")) if size else None
    except ValueError as error:
        raise CervipathError(
            f"Line {row.line} of {manifest} has the pixel size {size!r}. Give a number of micrometres."
        ) from error
    path = manifest.parent / os.path.expanduser(written)  # noqa: PTH111, which raises for "~a.svs"
    if not os.path.exists(path):  # noqa: PTH110, which raises where access is denied
        path = Path(str(path).replace("\\", "/"))
    return Listing(path, metadata, pixel_size_um)
