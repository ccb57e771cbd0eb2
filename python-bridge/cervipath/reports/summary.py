"""One row for each slide, as in `summary.csv`."""

from pathlib import Path
from typing import NamedTuple

from cervipath.domain.assessment import Grade
from cervipath.reports.receipts import Receipt
from cervipath.reports.record import Record, encodable
from cervipath.reports.review import read_review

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

    @property
    def urgency(self) -> tuple[int, float, str]:
        """Sorts worst first, by the worse of the automatic and the reviewed grade."""
        rank = min(map(URGENCY.index, (self.grade, self.reviewed_grade or self.grade)))
        return rank, -(self.score or 0), self.slide

    @property
    def review_is_outdated(self) -> bool:
        changed = self.grade not in (None, self.grade_at_review, self.reviewed_grade)
        return bool(self.reviewed_grade and (changed or self.rescanned_since_review))


def summary_row(record: Record, folder: Path, receipt: Receipt | None) -> SummaryRow:
    row, review = _automatic_row(record, folder.name), read_review(folder)
    if receipt and receipt.case:
        row = row._replace(case=encodable(receipt.case))
    if review is None:
        return row
    if receipt or review.rescanned:
        outdated = receipt is not None and receipt.outdated_review == review.decisions_digest
        row = row._replace(rescanned_since_review=outdated or review.rescanned)
    if review.decisions:
        last = review.decisions[-1]
        row = row._replace(
            reviewed_grade=last.grade,
            grade_at_review=last.automatic_grade,
            reviewer=last.reviewer,
            reviewed_at=last.time.isoformat(),
            comment=last.comment,
        )
    return row._replace(dismissed_findings=len(review.dismissed))


def _automatic_row(record: Record, folder: str) -> SummaryRow:
    if "error" in record:
        return SummaryRow(record["slide"], folder=folder, error=record["error"])
    return SummaryRow(
        slide=record["slide"],
        grade=Grade(record["grade"]),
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
    )
