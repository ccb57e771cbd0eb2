"""One row for each slide, as in `summary.csv`."""

from pathlib import Path
from typing import NamedTuple

from cervipath.domain.assessment import UNREAD, Grade
from cervipath.domain.result import NOT_GRADED, Method
from cervipath.domain.sign_out import TERMS, SignOutTerm
from cervipath.reports.review import Review, is_overtaken, read_review
from cervipath.reports.reviewed import Reviewed, read_reviewed
from cervipath.results.receipts import Receipt
from cervipath.results.record import THICKNESS_FIELDS, Record, encodable, method_of

CASE_FILE = "case.txt"
URGENCY = (Grade.HSIL, Grade.REVIEW, None, Grade.LSIL, Grade.NO_SIL, Grade.INSUFFICIENT)
"""Worst first. A slide with no grade could be anything."""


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
    def signed(self) -> SignOutTerm | None:
        """The last that the pathologist said, of the slide or its case."""
        return TERMS.get(self.case_diagnosis or self.diagnosis or "")

    @property
    def urgency(self) -> tuple[int, float, str]:
        """Sorts worst first, by the worse of the automatic and the reviewed grade."""
        rank = min(map(URGENCY.index, (self.grade, self.reviewed_grade or self.grade)))
        return rank, -(self.score or 0), self.slide

    @property
    def review_is_outdated(self) -> bool:
        if not self.signed:
            return False
        given = self.reviewed_grade or self.signed.grade
        return bool(self.rescanned_since_review) or is_overtaken(self.grade, self.grade_at_review, given)


class Listing(NamedTuple):
    """A slide, with all that tables and case reports need."""

    row: SummaryRow
    reviewed: Reviewed


def listing(record: Record, folder: Path, receipt: Receipt | None) -> Listing:
    review = read_review(folder)
    reviewed = read_reviewed(folder, record, review)
    row = _automatic_row(record, folder.name)._replace(
        case=stored_case(folder, receipt),
        longest_hsil_um=reviewed.longest_hsil_um,
        gland_depth_um=reviewed.gland_depth_um,
    )
    return Listing(_with_review(row, review, receipt) if review else row, reviewed)


def stored_case(folder: Path, receipt: Receipt | None) -> str | None:
    """An export from QuPath names it in a file of its own."""
    if receipt and receipt.case:
        return encodable(receipt.case)
    file = folder / CASE_FILE
    return file.read_text(encoding="utf-8", errors="replace") if file.is_file() else None


def _with_review(row: SummaryRow, review: Review, receipt: Receipt | None) -> SummaryRow:
    if receipt or review.rescanned:
        outdated = receipt is not None and receipt.outdated_review == review.decisions_digest
        row = row._replace(rescanned_since_review=outdated or review.rescanned)
    if own := review.own:
        row = row._replace(reviewed_grade=own.term.grade, diagnosis=own.term.name)
    if last := review.latest:
        row = row._replace(
            case_diagnosis=last.term.name if last.is_of_case else None,
            grade_at_review=last.automatic_grade,
            reviewer=last.reviewer,
            reviewed_at=last.time.isoformat(),
            comment=last.comment,
            **last.items,  # type: ignore[arg-type]
        )
    return row._replace(dismissed_findings=sum(each.is_dismissal for each in review.marks))


def _is_place(finding: Record) -> bool:
    is_suspect = finding["grade"] in (Grade.HSIL, Grade.REVIEW) and finding["reason"] not in UNREAD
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
