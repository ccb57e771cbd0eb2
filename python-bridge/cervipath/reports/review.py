"""What a pathologist has said of a slide: the content of `review.json`, which the QuPath extension writes."""

from datetime import datetime
from pathlib import Path
from typing import Any, Literal, NamedTuple

import orjson
import xxhash

from cervipath.domain.assessment import Grade
from cervipath.domain.sign_out import TERM_OF_GRADE, TERMS, SignOutTerm
from cervipath.support.errors import CervipathError

REVIEW_FILE = "review.json"
FORMAT_VERSION = 2
ITEMS = {"transformation_zone": "Transformation zone", "gland_involvement": "Gland involvement", "p16": "p16"}
MALFORMED = ValueError, KeyError, TypeError, AttributeError, OverflowError

Action = Literal["seen", "accepted", "dismissed", "deleted", "reclassified"]


class Decision(NamedTuple):
    term: SignOutTerm
    automatic_grade: Grade | None
    """The one that the reviewer saw."""
    reviewer: str
    time: datetime
    comment: str
    items: dict[str, str]
    """By the keys of `ITEMS`."""
    case_slides: int | None
    """How many slides it signs out. None if it is of this slide alone."""

    @property
    def is_of_case(self) -> bool:
        """It need not hold for this slide."""
        return (self.case_slides or 1) > 1 and self.term.grade != Grade.NO_SIL


class Mark(NamedTuple):
    """What was done with the finding that had this reason, centre and length."""

    action: Action
    grade: Grade
    reason: str
    x_um: float
    y_um: float
    length_um: float
    reviewer: str
    time: datetime
    class_name: str | None
    teachable: dict[str, Any] | None
    """The GeoJSON geometry that a reclassification teaches."""

    @property
    def is_dismissal(self) -> bool:
        return self.action in ("dismissed", "deleted")


class Review(NamedTuple):
    decisions: tuple[Decision, ...] = ()
    """Oldest first."""
    marks: tuple[Mark, ...] = ()
    rescanned: bool = False
    """In QuPath, the image or its pixel size has changed since the last decision."""

    @property
    def latest(self) -> Decision | None:
        return self.decisions[-1] if self.decisions else None

    @property
    def own(self) -> Decision | None:
        """The slide's own diagnosis, unless its case has since been signed out with a milder one."""
        own = next((each for each in reversed(self.decisions) if not each.is_of_case), None)
        return own if own and own.term.rank >= self.decisions[-1].term.rank else None

    @property
    def decisions_digest(self) -> str:
        """Only a new decision changes it: not a mark, nor saving the file again."""
        said = [(d.term.grade, d.automatic_grade, d.reviewer, d.time, d.comment) for d in self.decisions]
        return xxhash.xxh3_128_hexdigest(orjson.dumps(said))


def is_overtaken(now: str | None, seen: Grade | None, given: Grade) -> bool:
    """A later run has found something worse than the reviewer either saw or diagnosed."""
    return now is not None and Grade(now).rank < min(given.rank, (seen or given).rank)


def read_review(folder: Path) -> Review | None:
    path = folder / REVIEW_FILE
    if not path.is_file():
        return None
    try:
        return parse_review(orjson.loads(path.read_bytes()))
    except (OSError, *MALFORMED) as error:
        raise CervipathError(f"Cannot read {path} ({error!r}). Export it from QuPath again.") from error


def parse_review(record: dict[str, Any]) -> Review:
    """Format 1 had grades in place of diagnoses, and no marks but `dismissed`."""
    if record.get("format_version", 1) > FORMAT_VERSION:
        raise ValueError("a later Cervipath wrote it")
    marks = [
        *({**each, "action": "dismissed"} for each in record.get("dismissed", ())),
        *record.get("marks", ()),
    ]
    decisions = tuple(map(_decision, record.get("decisions", ())))
    return Review(decisions, tuple(map(_mark, marks)), record.get("rescanned") is True)


def review_digest(folder: Path) -> str | None:
    path = folder / REVIEW_FILE
    return xxhash.xxh3_128_hexdigest(path.read_bytes()) if path.is_file() else None


def _decision(entry: dict[str, Any]) -> Decision:
    seen, slides = entry.get("automatic_grade"), entry.get("case_slides")
    return Decision(
        TERMS[entry["diagnosis"]] if "diagnosis" in entry else TERM_OF_GRADE[Grade(entry["grade"])],
        Grade(seen) if seen else None,
        *_signature(entry),
        str(entry["comment"]),
        {name: str(value) for name in ITEMS if (value := entry.get("items", {}).get(name))},
        int(slides) if slides else None,
    )


def _mark(entry: dict[str, Any]) -> Mark:
    place = float(entry["x_um"]), float(entry["y_um"]), float(entry.get("length_um", "inf"))
    name = entry.get("class_name")
    return Mark(
        entry["action"],
        Grade(entry["grade"]),
        entry["reason"],
        *place,
        *_signature(entry),
        str(name) if name else None,
        entry.get("teachable"),
    )


def _signature(entry: dict[str, str]) -> tuple[str, datetime]:
    return str(entry["reviewer"]), datetime.fromisoformat(entry["time"])
