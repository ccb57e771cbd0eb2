"""Slides gathered into cases, and one row for each, as in `cases.csv`."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from cervipath.domain.assessment import Grade
from cervipath.domain.margins import Lesion, Margin, MarginStatus
from cervipath.domain.result import NOT_GRADED
from cervipath.reports.grades.summary import Listing, SummaryRow
from cervipath.review.case import CaseReview
from cervipath.review.slide import URGENCY


class CaseRow(NamedTuple):
    case: str | None
    """None for a slide whose case is not known, which gets a row to itself."""
    grade: Grade | None
    """The worst that any of its slides has, from the rule or from a reviewer."""
    status: str
    score: float | None
    slides: int
    not_graded: int
    insufficient: int
    worst_slide: str
    reviewed: int
    reviewed_grade: Grade | None
    """The worst that a reviewer gave, once every slide has a review that is up to date."""
    diagnosis: str | None
    state: str
    slides_with_hsil: int
    longest_hsil_um: float | None
    gland_depth_um: float | None
    ectocervical_margin: MarginStatus | None = None
    ectocervical_distance_um: float | None = None
    endocervical_margin: MarginStatus | None = None
    endocervical_distance_um: float | None = None
    deep_margin: MarginStatus | None = None
    deep_distance_um: float | None = None
    margin_notes: str | None = None
    """Each margin that is not clear, for each lesion."""
    amended: bool | None = None


class MarginRow(NamedTuple):
    slide: str
    margin: Margin
    status: MarginStatus
    distance_um: float | None


@dataclass(frozen=True)
class Case:
    slides: Sequence[Listing]
    """Worst first."""
    strays: int = 0
    """How many slides of the cohort have no case, and so could belong to this one."""

    @property
    def review(self) -> CaseReview:
        return self.slides[0].case

    @cached_property
    def rows(self) -> list[SummaryRow]:
        return [each.row for each in self.slides]

    @property
    def only_measured(self) -> int:
        """How many of its slides are measured, and have no lesion outlined."""
        return sum(row.is_only_measured for row in self.rows)

    @property
    def failed(self) -> int:
        return self.row.not_graded - self.only_measured

    @property
    def is_incomplete(self) -> bool:
        return bool(self.failed or self.strays)

    @property
    def verdict(self) -> str:
        return self.row.grade or (NOT_GRADED if self.only_measured else "Not graded")

    @property
    def margin_notes(self) -> list[str]:
        return [
            f"{each.margin.capitalize()} margin {each.status}"
            + f" ({each.lesion})" * (each.lesion != Lesion.HSIL)
            for each in self.review.margins.of_case
            if each.status != MarginStatus.CLEAR
        ]

    @cached_property
    def row(self) -> CaseRow:
        rows, review = self.rows, self.review
        not_graded = sum(row.grade is None for row in rows)
        current = [row.signed.grade for row in rows if row.signed and not row.review_again]
        margins: dict[str, Any] = {}
        for each in filter(None, map(review.margins.worst, Margin)):
            margins |= {f"{each.margin}_margin": each.status, f"{each.margin}_distance_um": each.distance_um}
        worst = (
            s.row for s in self.slides if review.grade in (s.row.grade, s.row.reviewed_grade, s.slide.grade)
        )
        return CaseRow(
            case=rows[0].case,
            grade=review.grade,
            status="incomplete" if not_graded or self.strays else "complete",
            score=max((row.score for row in rows if row.score is not None), default=None),
            slides=len(rows),
            not_graded=not_graded,
            insufficient=sum(row.grade == Grade.INSUFFICIENT for row in rows),
            worst_slide=next(worst, rows[0]).slide,
            reviewed=len(current),
            reviewed_grade=min(current, key=URGENCY.index) if len(current) == len(rows) else None,
            diagnosis=review.diagnosis.name if review.diagnosis else None,
            state=review.state,
            slides_with_hsil=len(review.with_hsil),
            longest_hsil_um=review.longest_hsil_um,
            gland_depth_um=review.gland_depth_um,
            margin_notes="; ".join(self.margin_notes) or None,
            amended=bool(review.signed.replaces) if review.signed else None,
            **margins,
        )


def gather_cases(slides: Sequence[Listing]) -> list[Case]:
    """Worst first. Empty if no slide has a case."""
    if not any(each.row.case for each in slides):
        return []
    grouped = defaultdict(list)
    for each in slides:
        grouped[id(each.case)].append(each)
    strays = sum(not each.row.case for each in slides)
    cases = (Case(members, strays if members[0].row.case else 0) for members in grouped.values())
    return sorted(cases, key=lambda case: min(URGENCY.index(case.row.grade), case.rows[0].urgency[0]))


def margin_rows(slides: Iterable[Listing]) -> list[MarginRow]:
    return [MarginRow(slide.row.slide, *each[:3]) for slide in slides for each in slide.margins]
