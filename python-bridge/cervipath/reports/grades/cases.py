"""Slides gathered into cases, and one row for each, as in `cases.csv`."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from cervipath.domain.assessment import Grade
from cervipath.domain.margins import Margin, MarginStatus
from cervipath.domain.names import tidy_name
from cervipath.domain.result import NOT_GRADED
from cervipath.domain.sign_out import SignOutTerm
from cervipath.reports.grades.summary import URGENCY, Listing, SummaryRow
from cervipath.reports.review import Decision

NEW, IN_REVIEW, SIGNED_OUT = "new", "in review", "signed out"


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


class MarginRow(NamedTuple):
    slide: str
    margin: Margin
    status: MarginStatus
    distance_um: float | None


class ClosestMargin(NamedTuple):
    margin: Margin
    status: MarginStatus
    distance_um: float | None
    slides: list[str]
    """Those that gave the status or, if it is clear, the distance."""


@dataclass(frozen=True)
class Case:
    slides: Sequence[Listing]
    """Worst first."""

    @cached_property
    def rows(self) -> list[SummaryRow]:
        return [each.row for each in self.slides]

    @property
    def name(self) -> str:
        return self.rows[0].case or self.rows[0].slide

    @cached_property
    def decision(self) -> Decision | None:
        """The worst of those that stand on its slides, and of equals the latest."""
        reviews = filter(None, (each.reviewed.review for each in self.slides))
        latest = filter(None, (each.latest for each in reviews))
        return min(latest, key=lambda each: (each.term.rank, -each.time.timestamp()), default=None)

    @property
    def only_measured(self) -> int:
        """How many of its slides are measured, and have no lesion outlined."""
        return sum(row.is_only_measured for row in self.rows)

    @property
    def failed(self) -> int:
        return self.row.not_graded - self.only_measured

    @property
    def verdict(self) -> str:
        return self.row.grade or (NOT_GRADED if self.only_measured else "Not graded")

    @property
    def term(self) -> SignOutTerm | None:
        return self.decision.term if self.decision else None

    @property
    def history(self) -> list[tuple[Decision, str | None]]:
        """Newest first, each with its slide unless it was of the whole case."""
        found: dict[tuple[object, ...], tuple[Decision, str | None]] = {}
        for row, reviewed in self.slides:
            for each in reversed(reviewed.review.decisions if reviewed.review else ()):
                slide = None if each.case_slides else row.slide
                found.setdefault((each.term, each.time, each.comment, slide), (each, slide))
        return sorted(found.values(), key=lambda each: -each[0].time.timestamp())

    @property
    def with_hsil(self) -> list[str]:
        """By the slide's own diagnosis if it has one, and else by the findings that stand."""
        return [
            row.slide
            for row in self.rows
            if (row.reviewed_grade == Grade.HSIL if row.reviewed_grade else row.longest_hsil_um is not None)
        ]

    @cached_property
    def margins(self) -> list[ClosestMargin]:
        """A slide with no grade could reach any margin, so none is then clear."""
        closest, failed = [], [row.slide for row in self.rows if not row.has_result]
        measured = [row.slide for row in self.rows if row.is_only_measured]
        for margin in Margin:
            if rows := [each for each in margin_rows(self.slides) if each.margin == margin]:
                status = min((each.status for each in rows), key=list(MarginStatus).index)
                least = min((each.distance_um for each in rows if each.distance_um is not None), default=None)
                names = [each.slide for each in rows if each.status == status]
                if status == MarginStatus.CLEAR and failed:
                    status, names = MarginStatus.UNCERTAIN, failed
                elif status == MarginStatus.CLEAR and measured:
                    status, names = MarginStatus.NOT_ASSESSED, measured
                elif status == MarginStatus.CLEAR:
                    names = [each.slide for each in rows if least is not None and each.distance_um == least]
                closest.append(ClosestMargin(margin, status, least, list(dict.fromkeys(names))))
        return closest

    @cached_property
    def row(self) -> CaseRow:
        rows = self.rows
        grade = _worst(each for row in rows for each in (row.grade, row.signed and row.signed.grade))
        if URGENCY.index(grade) > URGENCY.index(None) and any(
            r.is_only_measured and not r.signed for r in rows
        ):
            grade = None  # a low grade is a claim about every slide
        not_graded = sum(row.grade is None for row in rows)
        current = [row.signed for row in rows if row.signed and not row.review_is_outdated]
        margins: dict[str, Any] = {}
        for each in self.margins:
            margins |= {f"{each.margin}_margin": each.status, f"{each.margin}_distance_um": each.distance_um}
        if sum(each.is_final for each in current) == len(rows):
            state = SIGNED_OUT
        else:
            reviews = (each.reviewed.review for each in self.slides)
            state = IN_REVIEW if any(each and (each.decisions or each.marks) for each in reviews) else NEW
        return CaseRow(
            case=rows[0].case,
            grade=grade,
            status="incomplete" if not_graded else "complete",
            score=max((row.score for row in rows if row.score is not None), default=None),
            slides=len(rows),
            not_graded=not_graded,
            insufficient=sum(row.grade == Grade.INSUFFICIENT for row in rows),
            worst_slide=next(
                (row for row in rows if grade in (row.grade, row.reviewed_grade)), rows[0]
            ).slide,
            reviewed=len(current),
            reviewed_grade=_worst(each.grade for each in current) if len(current) == len(rows) else None,
            diagnosis=self.term.name if self.term else None,
            state=state,
            slides_with_hsil=len(self.with_hsil),
            longest_hsil_um=max(filter(None, (row.longest_hsil_um for row in rows)), default=None),
            gland_depth_um=max(filter(None, (row.gland_depth_um for row in rows)), default=None),
            **margins,
        )


def gather_cases(slides: Sequence[Listing]) -> list[Case]:
    """Worst first. Empty if no slide has a case."""
    if not any(each.row.case for each in slides):
        return []
    grouped = defaultdict(list)
    for each in slides:
        grouped[tidy_name(each.row.case) if each.row.case else (each.row.folder,)].append(each)
    cases = map(Case, grouped.values())
    return sorted(cases, key=lambda case: min(URGENCY.index(case.row.grade), case.rows[0].urgency[0]))


def margin_rows(slides: Iterable[Listing]) -> list[MarginRow]:
    return [MarginRow(row.slide, *each[:3]) for row, reviewed in slides for each in reviewed.margins]


def _worst(grades: Iterable[Grade | None]) -> Grade | None:
    return min(filter(None, grades), key=URGENCY.index, default=None)
