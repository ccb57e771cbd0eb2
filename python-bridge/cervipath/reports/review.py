"""What a pathologist has said of a slide: the content of `review.json`, which the QuPath extension writes."""

import re
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import orjson
import xxhash

from cervipath.domain.assessment import Grade
from cervipath.reports.pages import render_page
from cervipath.support.errors import CervipathError

REVIEW_FILE = "review.json"
# Names and comments are escaped, so only the template can write these marks.
_PLACE_IN_REPORT = re.compile("<!--review-->.*?<!--/review-->", re.DOTALL)


class Decision(NamedTuple):
    grade: Grade
    automatic_grade: Grade
    """The one that the reviewer saw."""
    reviewer: str
    time: datetime
    comment: str


class Dismissal(NamedTuple):
    grade: Grade
    reason: str
    x_um: float
    y_um: float
    reviewer: str
    time: datetime


class Review(NamedTuple):
    decisions: tuple[Decision, ...]
    """The last one stands."""
    dismissed: tuple[Dismissal, ...]
    rescanned: bool = False
    """In QuPath, the image or its pixel size has changed since the last decision."""

    @property
    def decisions_digest(self) -> str:
        """Only a new decision changes it: not a dismissal, nor saving the file again."""
        return xxhash.xxh3_128_hexdigest(orjson.dumps(list(map(tuple, self.decisions))))


def read_review(folder: Path) -> Review | None:
    path = folder / REVIEW_FILE
    if not path.is_file():
        return None
    try:
        record = orjson.loads(path.read_bytes())
        return Review(
            tuple(
                Decision(Grade(d["grade"]), Grade(d["automatic_grade"]), *_signature(d), str(d["comment"]))
                for d in record.get("decisions", ())
            ),
            tuple(
                Dismissal(Grade(d["grade"]), d["reason"], float(d["x_um"]), float(d["y_um"]), *_signature(d))
                for d in record.get("dismissed", ())
            ),
            record.get("rescanned") is True,
        )
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise CervipathError(f"Cannot read {path} ({error!r}). Export it from QuPath again.") from error


def review_digest(folder: Path) -> str | None:
    path = folder / REVIEW_FILE
    return xxhash.xxh3_128_hexdigest(path.read_bytes()) if path.is_file() else None


def _signature(entry: dict[str, str]) -> tuple[str, datetime]:
    return str(entry["reviewer"]), datetime.fromisoformat(entry["time"])


def with_review(report: str, review: Review, grade: Grade, rescanned: bool) -> str:
    """The report with this review in place of any earlier one. The slide is not needed."""
    section = render_page("review.html", review=review, grade=grade, rescanned=rescanned or review.rescanned)
    return _PLACE_IN_REPORT.sub(lambda _: f"<!--review-->{section}<!--/review-->", report, count=1)
