"""One row for each slide, as in `summary.csv`."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from cervipath.domain.assessment import UNREAD, Grade
from cervipath.domain.margins import MeasuredMargin
from cervipath.domain.names import tidy_name
from cervipath.domain.result import NOT_GRADED, Method
from cervipath.domain.sign_out import Terms
from cervipath.results.receipts import Receipt
from cervipath.results.record import THICKNESS_FIELDS, Record, encodable, method_of
from cervipath.review.case import CaseReview, review_case
from cervipath.review.folder import read_facts
from cervipath.review.slide import URGENCY, SlideFacts, SlideReview
from cervipath.review.standing import RESCALED, RESCANNED
from cervipath.support.errors import CervipathError

CASE_FILE = "case.txt"
_CHANGED = "The image has changed since it was graded. Grade it again."


class SummaryRow(NamedTuple):
    """A slide that failed has only its `slide`, `folder` and `error`, and any case and review."""

    slide: str
    grade: Grade | None = None
    score: float | None = None
    involvement: float | None = None
    pattern: str | None = None
    hsil_length_um: float | None = None
    assessed_length_um: float | None = None
    findings: int | None = None
    pieces: int | None = None
    endocervix_present: bool | None = None
    classifier: str | None = None
    classifier_sha256: str | None = None
    synthetic: bool | None = None
    folder: str = ""
    error: str | None = None
    reviewed_grade: Grade | None = None
    grade_at_review: Grade | None = None
    reviewer: str | None = None
    reviewed_at: str | None = None
    comment: str | None = None
    dismissed_findings: int | None = None
    rescanned_since_review: bool | None = None
    case: str | None = None
    assessed_share: float | None = None
    warnings: str | None = None
    diagnosis: str | None = None
    case_diagnosis: str | None = None
    """The case's, where that need not hold for this slide."""
    transformation_zone: str | None = None
    gland_involvement: str | None = None
    p16: str | None = None
    longest_hsil_um: float | None = None
    gland_depth_um: float | None = None
    method: Method | None = None
    squamous_present: bool | None = None
    thickness_median_um: float | None = None
    thickness_min_um: float | None = None
    thickness_max_um: float | None = None
    probability: float | None = None
    places: int | None = None
    """The suspect findings, without their repeats or unread tissue."""
    low_grade_length_um: float | None = None
    review_again: str | None = None
    """Why its review no longer holds."""

    @property
    def is_only_measured(self) -> bool:
        """It has a result, but no lesion is outlined on it and so it has no grade."""
        return self.grade is None and self.method == Method.MEASUREMENT

    @property
    def has_result(self) -> bool:
        return self.grade is not None or self.is_only_measured

    @property
    def verdict(self) -> str:
        return self.grade or (NOT_GRADED if self.is_only_measured else "Not graded")

    @property
    def signed(self) -> Terms | None:
        """Returns what the pathologist said of the slide's part of the case, or else of the slide."""
        name = self.case_diagnosis or self.diagnosis
        return Terms.named(name.split(" + ")) if name else None

    @property
    def urgency(self) -> tuple[int, float, str]:
        """Sorts worst first, by the worse of the automatic and the reviewed grade."""
        rank = min(map(URGENCY.index, (self.grade, self.reviewed_grade or self.grade)))
        return rank, -(self.score or 0), self.slide


class Stored(NamedTuple):
    """A slide as its folder has it, before it is seen with its case."""

    row: SummaryRow
    facts: SlideFacts


class Listing(NamedTuple):
    """A slide, with all that tables and pages need."""

    row: SummaryRow
    case: CaseReview
    place: int
    """Among the case's slides."""

    @property
    def slide(self) -> SlideReview:
        return self.case.slides[self.place]

    @property
    def margins(self) -> list[MeasuredMargin]:
        return self.case.margins.of_slides[self.place]


def read_stored(folder: Path, record: Record, receipt: Receipt | None) -> Stored:
    facts = read_facts(folder, record)
    if not (facts.automatic or "error" in record):
        record = {"slide": record["slide"], "error": _CHANGED}
    row = _automatic_row(record, folder.name)._replace(case=stored_case(folder, receipt))
    return Stored(
        row._replace(rescanned_since_review=False if receipt and facts.review.events else None), facts
    )


def unreadable(folder: Path, record: Record, receipt: Receipt | None, error: CervipathError) -> Stored:
    """Returns a slide whose files could not be read. It keeps its review, if that can be."""
    failed = {"slide": record["slide"], "error": encodable(str(error))}
    try:
        return read_stored(folder, failed, receipt)
    except CervipathError:
        row = _automatic_row(failed, folder.name)._replace(case=stored_case(folder, receipt))
        return Stored(row, SlideFacts(record["slide"]))


def listings(slides: Sequence[Stored], as_one_case: bool = False) -> list[Listing]:
    """Returns each slide as it is seen with its case, worst first."""
    grouped = defaultdict(list)
    for at, each in enumerate(slides):
        grouped[None if as_one_case else tidy_name(each.row.case) if each.row.case else at].append(each)
    found = []
    for members in grouped.values():
        case = review_case(members[0].row.case or members[0].row.slide, [each.facts for each in members])
        found += [
            Listing(_with_review(each.row, case.slides[at]), case, at) for at, each in enumerate(members)
        ]
    return sorted(found, key=lambda each: each.row.urgency)


def stored_case(folder: Path, receipt: Receipt | None) -> str | None:
    """An export from QuPath names it in a file of its own."""
    if receipt and receipt.case:
        return encodable(receipt.case)
    file = folder / CASE_FILE
    return file.read_text(encoding="utf-8", errors="replace") if file.is_file() else None


def _with_review(row: SummaryRow, slide: SlideReview) -> SummaryRow:
    row = row._replace(
        longest_hsil_um=slide.longest_hsil_um, gland_depth_um=slide.gland_depth_um, review_again=slide.stale
    )
    if not slide.facts.review.events:
        return row
    if last := slide.standing.last:
        row = row._replace(reviewed_at=last.time.isoformat(), **slide.standing.columns(), **last.items)  # type: ignore[arg-type]
    return row._replace(
        rescanned_since_review=slide.stale in (RESCANNED, RESCALED) or row.rescanned_since_review,
        dismissed_findings=sum(each.is_dismissal for each in slide.facts.review.marks),
    )


def _is_place(finding: Record) -> bool:
    is_suspect = Grade(finding["grade"]).is_flagged and finding["reason"] not in UNREAD
    return is_suspect and not finding.get("is_repeat")


def _automatic_row(record: Record, folder: str) -> SummaryRow:
    if "error" in record:
        return SummaryRow(record["slide"], folder=folder, error=record["error"])
    return SummaryRow(
        slide=record["slide"],
        grade=record["grade"] and Grade(record["grade"]),
        score=record["score"],
        involvement=record["involvement"],
        pattern=record["pattern"],
        hsil_length_um=record["hsil_length_um"],
        assessed_length_um=record["assessed_length_um"],
        findings=len(record["findings"]),
        pieces=len(record["pieces"]),
        endocervix_present=record["endocervix_present"],
        classifier=record["provenance"]["classifier_name"],
        classifier_sha256=record["provenance"]["classifier_sha256"],
        synthetic=record["provenance"]["synthetic"],
        folder=folder,
        assessed_share=record.get("assessed_share"),
        warnings=" ".join(record.get("warnings", ())) or None,
        method=method_of(record),
        probability=record.get("probability"),
        places=sum(map(_is_place, record["findings"])) if record["grade"] else None,
        low_grade_length_um=record.get("low_grade_length_um"),
        squamous_present=record.get("squamous_present"),
        **{name: record.get(name) for name in THICKNESS_FIELDS},
    )
