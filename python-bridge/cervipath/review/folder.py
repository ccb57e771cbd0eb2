"""Reading a slide's review, and all else that bears on it, from its folder."""

from pathlib import Path

import orjson
import shapely
import xxhash
from pydantic import BaseModel

from cervipath.results.objects import OBJECTS_FILE
from cervipath.results.receipts import read_receipt
from cervipath.results.record import Record
from cervipath.review.drawn import DRAWN_FILE
from cervipath.review.evidence import automatic_of, gather_evidence
from cervipath.review.log import MALFORMED, Review, parse_review
from cervipath.review.old_formats import decisions_digest
from cervipath.review.slide import SlideFacts
from cervipath.slides.annotations import read_annotations
from cervipath.support.errors import CervipathError

REVIEW_FILE, SCAN_FILE = "review.json", "scan.json"
REVIEW_FILES = REVIEW_FILE, SCAN_FILE
"""QuPath writes them, and grading never does."""


class Scan(BaseModel):
    """The content of `scan.json`: the fingerprints of a slide's image."""

    sample: str | None = None
    """Of the image that the result was made from."""
    now: str | None = None
    """Of the present image, if that is another."""

    @property
    def graded(self) -> str:
        return self.sample or ""

    @property
    def image(self) -> str:
        return self.now or self.graded


def read_review(folder: Path) -> Review:
    """Returns the slide's log, which is empty if it has none."""
    scan, path = _read_scan(folder), folder / REVIEW_FILE
    if not path.is_file():
        return Review(image=scan.image)
    try:
        document, receipt = orjson.loads(path.read_bytes()), read_receipt(folder)
        if receipt and receipt.outdated_review and receipt.outdated_review == decisions_digest(document):
            document["rescanned"] = True
        return parse_review(document, scan.image, scan.graded)
    except (OSError, *MALFORMED) as error:
        raise CervipathError(f"Cannot read {path} ({error!r}). Export it from QuPath again.") from error


def review_digest(folder: Path) -> str | None:
    path = folder / REVIEW_FILE
    return xxhash.xxh3_128_hexdigest(path.read_bytes()) if path.is_file() else None


def read_facts(folder: Path, record: Record, with_shapes: bool = False) -> SlideFacts:
    """Returns what `review_case` needs of a slide. A result of an earlier image counts as none."""
    review = read_review(folder)
    if "error" in record or review.image != _read_scan(folder).graded:
        return SlideFacts(record["slide"], review)
    drawn = read_annotations(folder / DRAWN_FILE) if (folder / DRAWN_FILE).is_file() else []
    try:
        objects = (
            orjson.loads((folder / OBJECTS_FILE).read_bytes())
            if drawn or with_shapes or review.marks
            else None
        )
        evidence = gather_evidence(record, objects, drawn, review.marks)
    except (OSError, LookupError, shapely.errors.ShapelyError, *MALFORMED) as error:
        raise CervipathError(
            f"Cannot read {folder / OBJECTS_FILE} ({error!r}). Grade the slide again."
        ) from error
    return SlideFacts(record["slide"], review, automatic_of(record), evidence)


def _read_scan(folder: Path) -> Scan:
    path = folder / SCAN_FILE
    try:
        return Scan.model_validate_json(path.read_bytes()) if path.is_file() else Scan()
    except (OSError, ValueError) as error:
        raise CervipathError(f"Cannot read {path} ({error!r}). Export it from QuPath again.") from error
