"""One slide in its case: its evidence, in the light of what stands of its review."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import shapely

from cervipath.domain.assessment import Grade
from cervipath.domain.margins import Lesion
from cervipath.domain.result import Method
from cervipath.results.record import Record
from cervipath.review.events import Automatic, Diagnosed, FoundLesion, Hold, Mark, Note, Opened, SignOut
from cervipath.review.evidence import Evidence, MarkedFinding, affirmed_by, automatic_of, gather_evidence
from cervipath.review.log import Review
from cervipath.review.standing import MARKED_SINCE, OVERTAKEN, RESCALED, UNSIGNED, Standing
from cervipath.slides.annotations import Annotation

URGENCY = (Grade.HSIL, Grade.REVIEW, None, Grade.LSIL, Grade.NO_SIL, Grade.INSUFFICIENT)
"""Worst first. A slide with no grade could be anything."""


@dataclass(frozen=True)
class SlideFacts:
    """All that is stored of a slide."""

    name: str
    review: Review = field(default_factory=Review)
    automatic: Automatic | None = None
    """None unless it has a result, and one of its present image."""
    evidence: Evidence = field(default_factory=Evidence)


def fresh_facts(
    record: Record, objects: dict[str, Any], drawn: Sequence[Annotation], review: Review
) -> SlideFacts:
    """Returns those of a result that is not stored yet."""
    return SlideFacts(
        record["slide"], review, automatic_of(record), gather_evidence(record, objects, drawn, review.marks)
    )


@dataclass(frozen=True)
class SlideReview:
    facts: SlideFacts
    standing: Standing
    is_left_out: bool = False
    """Its case is signed out without it."""

    @property
    def name(self) -> str:
        return self.facts.name

    @property
    def evidence(self) -> Evidence:
        return self.facts.evidence

    @property
    def automatic_grade(self) -> Grade | None:
        return self.facts.automatic.grade if self.facts.automatic else None

    @property
    def is_only_measured(self) -> bool:
        automatic = self.facts.automatic
        return bool(automatic and not automatic.grade and automatic.method == Method.MEASUREMENT)

    @cached_property
    def stale(self) -> str | None:
        """Returns why it must be reviewed again, if it must."""
        if reason := self.standing.staleness(self.facts.automatic):
            return reason
        if (signed := self.standing.signed) and signed.figures:
            own = (each for each in signed.figures.slides if each.image == signed.image)
            seen = {each.lesion for slide in own for each in slide.lesions}
            drawn = {lesion for lesion, _ in self.evidence.added if lesion not in seen}
            if signed.terms.leave_out(drawn | self._affirmed_since(signed)):
                return MARKED_SINCE
        return UNSIGNED if self.is_left_out else None

    def _affirmed_since(self, decision: Diagnosed | SignOut | None) -> set[Lesion]:
        later = (each for each in self.facts.review.marks if decision and each.when > decision.when)
        return set(filter(None, map(affirmed_by, later)))

    @property
    def has_marked_lesion(self) -> bool:
        """Whether a high-grade lesion is drawn, or has been accepted since its diagnosis."""
        return bool(self.evidence.added or self._affirmed_since(self.standing.decision))

    @property
    def is_begun(self) -> bool:
        return any(isinstance(each, Mark | Diagnosed | Hold | SignOut) for each in self.facts.review.events)

    @property
    def was_opened(self) -> bool:
        return any(self.facts.review.current(kind) for kind in (Opened, Mark, Diagnosed))

    @property
    def grade(self) -> Grade | None:
        """Returns the pathologist's, unless a later run has found worse."""
        if (terms := self.standing.diagnosis) and self.stale != OVERTAKEN and not self.standing.hold:
            return terms.grade
        return min(filter(None, (self.added_grade, self.automatic_grade)), key=URGENCY.index, default=None)

    @property
    def added_grade(self) -> Grade | None:
        """Returns the least that the added lesions make it. AIS has no squamous grade, but is not benign."""
        grades = (Grade.REVIEW if kind == Lesion.AIS else Grade.HSIL for kind, _ in self.evidence.added)
        return min(grades, key=URGENCY.index, default=None)

    def rules_out(self, lesion: Lesion) -> bool:
        """Whether a diagnosis that still holds says that the slide has no such lesion."""
        terms = self.standing.terms
        if not terms or self.standing.hold or self.stale in (OVERTAKEN, RESCALED) or lesion in terms.lesions:
            return False
        if self._affirmed_since(self.standing.decision):
            return False
        return terms.grade in ((Grade.NO_SIL,) if lesion == Lesion.LSIL else (Grade.LSIL, Grade.NO_SIL))

    @cached_property
    def findings(self) -> list[MarkedFinding]:
        """Returns those that neither a mark nor the diagnosis has cleared."""
        return [
            each
            for each in self.evidence.findings
            if each.grade and not self.rules_out(Lesion.LSIL if each.grade == Grade.LSIL else Lesion.HSIL)
        ]

    def located(self, lesion: Lesion) -> list[shapely.Geometry]:
        """Returns where the lesion lies."""
        if lesion != Lesion.LSIL:
            found = [each.shape_um for each in self.findings if each.is_hsil and lesion == Lesion.HSIL]
            return [*found, *self.evidence.added_as(lesion)]
        found = [each.shape_um for each in self.findings if each.grade == Grade.LSIL]
        if (tint := self.evidence.low_grade) and not self.rules_out(lesion):
            cleared = [each.shape_um for each in self.evidence.findings if not each.grade]
            found += filter(None, [tint.difference(shapely.union_all(cleared)) if cleared else tint])
        return found

    @property
    def has_hsil(self) -> bool:
        """By the slide's own diagnosis if it has one, and else by the findings that stand."""
        terms = self.standing.diagnosis
        if terms and terms[0].is_final and self.stale != OVERTAKEN:
            return any(each.lesion == Lesion.HSIL and each.grade == Grade.HSIL for each in terms)
        return self.longest_hsil_um is not None

    @cached_property
    def longest_hsil_um(self) -> float | None:
        added = (
            round(2 * shapely.minimum_bounding_radius(each), 1)
            for each in self.evidence.added_as(Lesion.HSIL)
        )
        return max([*(each.length_um for each in self.findings if each.is_hsil), *added], default=None)

    @property
    def gland_depth_um(self) -> float | None:
        """A gland can only ever be Review, so it counts on a slide with HSIL, or once it is accepted."""
        counted = (
            each.gland_depth_um
            for each in self.findings
            if each.grade != Grade.LSIL and (self.longest_hsil_um or each.is_affirmed)
        )
        return max(filter(None, counted), default=None)

    @property
    def before_review(self) -> Automatic | None:
        """Returns the result that the first reviewer met."""
        review = self.facts.review
        met = (
            each for each in review.events if each.image == review.image and not isinstance(each, Mark | Note)
        )
        return next(filter(None, (each.automatic for each in met)), self.facts.automatic)

    @property
    def found_lesions(self) -> tuple[FoundLesion, ...]:
        """Returns those that the pathologist affirmed or added, each with its place in the list."""
        findings = self.evidence.findings
        found: list[dict[str, Any]] = []
        for each in findings:
            if each.is_affirmed and (mark := each.mark):
                action, place = mark.action, mark.place or each.number
                at = {"x_um": mark.x_um, "y_um": mark.y_um}
                found.append({"action": action, "lesion": each.grade, "place": place, **at})
        for lesion, shape in self.evidence.added:
            touched = min((each.number for each in findings if shape.intersects(each.shape_um)), default=None)
            at = {"x_um": round(shape.centroid.x, 1), "y_um": round(shape.centroid.y, 1)}
            found.append({"action": "added", "lesion": lesion, "place": touched, **at})
        return tuple(map(FoundLesion.model_validate, found))
