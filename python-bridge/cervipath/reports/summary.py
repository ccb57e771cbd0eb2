"""One row for each slide, as in `summary.csv`."""

from pathlib import Path
from typing import NamedTuple

from cervipath.domain.assessment import Grade
from cervipath.reports.record import Record
from cervipath.reports.review import read_review


class SummaryRow(NamedTuple):
    """A slide that failed has only its `slide`, `folder` and `error`, and any review."""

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

    @property
    def urgency(self) -> tuple[float, float, str]:
        """Sorts worst first. A failed slide could be anything, so it comes before the reassuring grades."""
        rank = Grade.REVIEW.rank + 0.5 if self.grade is None else self.grade.rank
        if self.reviewed_grade:
            rank = min(rank, self.reviewed_grade.rank)
        return rank, -(self.score or 0), self.slide


def summary_row(record: Record, folder: Path) -> SummaryRow:
    row, review = _automatic_row(record, folder.name), read_review(folder)
    if review is None:
        return row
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
    )
