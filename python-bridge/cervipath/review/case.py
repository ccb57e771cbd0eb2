"""From a case's logs and results to all that follows from them. Nothing here reads a file or a clock."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from cervipath.domain.assessment import Grade
from cervipath.domain.margins import MarginStatus
from cervipath.domain.sign_out import Terms
from cervipath.review import text
from cervipath.review.events import Diagnosed, Figures, Hold, Note, SignedSlide, SignOut
from cervipath.review.lessons import Lesson, Pupil, lessons_of
from cervipath.review.margins import Margins, case_margins
from cervipath.review.questions import Question, questions_before
from cervipath.review.slide import URGENCY, SlideFacts, SlideReview
from cervipath.review.standing import leading, replaced_ids, sign_outs, standings

State = Literal["new", "in review", "signed out"]


@dataclass(frozen=True)
class CaseReview:
    """Each answer is worked out when it is first asked for."""

    name: str
    slides: Sequence[SlideReview]
    signed: SignOut | None
    """The sign-out that stands."""

    @cached_property
    def history(self) -> list[SignOut]:
        """Returns every sign-out, oldest first: replaced ones, and those of earlier images, too."""
        return sign_outs([each.facts.review for each in self.slides])

    @cached_property
    def rivals(self) -> list[SignOut]:
        """Returns the sign-outs that were made apart from the standing one, and that nothing has replaced."""
        if not self.signed:
            return []
        reviews = [each.facts.review for each in self.slides]
        standing = {each.id for review in reviews for each in review.current(SignOut)} - replaced_ids(reviews)
        return [each for each in self.history if each.id in standing and each.id != self.signed.id]

    @property
    def hold(self) -> Hold | None:
        holds = filter(None, (each.standing.hold for each in self.slides))
        return max(holds, key=lambda each: each.when, default=None)

    @property
    def notes(self) -> list[Hold | Note]:
        """Returns the private notes, oldest first. No page or table may show them."""
        events = (each for slide in self.slides for each in slide.facts.review.events)
        found = {each.id: each for each in events if isinstance(each, Hold | Note) and each.note}
        return sorted(found.values(), key=lambda each: each.when)

    @cached_property
    def decision(self) -> SignOut | Diagnosed | Hold | None:
        """Returns the sign-out or, with none, the worst that is said of any slide."""
        said = (each for slide in self.slides for each in (slide.standing.own, slide.standing.hold) if each)
        return self.signed or min(
            said, key=lambda each: (each.terms.rank, -each.time.timestamp(), each.id), default=None
        )

    @property
    def diagnosis(self) -> Terms | None:
        return self.signed.form.terms if self.signed else self.decision.terms if self.decision else None

    @cached_property
    def stale(self) -> list[str]:
        """Returns the reasons to review the case again."""
        reasons = sorted(f"{each.name}: {each.stale}." for each in self.slides if each.stale)
        if self.rivals:
            reasons.append("It was signed out twice, apart. An amendment replaces both.")
        if self.signed and len(self.slides) < self.signed.case_slides:
            reasons.append(
                f"It was signed out with {self.signed.case_slides} slides, and has {len(self.slides)}."
            )
        return reasons

    @cached_property
    def state(self) -> State:
        is_signed = self.signed or all(
            each.standing.own and each.standing.own.is_migrated for each in self.slides
        )
        if is_signed and not self.stale and not self.hold:
            return "signed out"
        return "in review" if any(each.is_begun for each in self.slides) else "new"

    @cached_property
    def grade(self) -> Grade | None:
        """Returns the worst from any run or reviewer. A low one is a claim about every slide."""
        said = [
            terms.grade
            for each in self.slides
            for terms in (each.standing.terms, each.standing.diagnosis)
            if terms
        ]
        added = [each.added_grade for each in self.slides]
        grades = filter(None, [*said, *added, *(each.automatic_grade for each in self.slides)])
        worst = min(grades, key=URGENCY.index, default=None)
        is_unknown = any(each.is_only_measured and not each.standing.terms for each in self.slides)
        return None if is_unknown and URGENCY.index(worst) > URGENCY.index(None) else worst

    @cached_property
    def margins(self) -> Margins:
        return case_margins(self.slides, self.signed, self.rivals)

    @property
    def worse_than_signed(self) -> list[str]:
        """Returns each margin that was clear at the sign-out, and no longer is."""
        kept = self.signed.figures.margins if self.signed and self.signed.figures else ()
        clear = {(each.margin, each.lesion) for each in kept if each.status == MarginStatus.CLEAR}
        now = (each for each in self.margins.of_case if each.status != MarginStatus.CLEAR)
        return [text.margin_line(each) for each in now if (each.margin, each.lesion) in clear]

    @property
    def with_hsil(self) -> list[str]:
        return sorted(each.name for each in self.slides if each.has_hsil)

    @property
    def longest_hsil_um(self) -> float | None:
        return max(filter(None, (each.longest_hsil_um for each in self.slides)), default=None)

    @property
    def gland_depth_um(self) -> float | None:
        return max(filter(None, (each.gland_depth_um for each in self.slides)), default=None)

    @property
    def figures(self) -> Figures:
        """Returns what a sign-out would keep."""
        slides = (
            SignedSlide(
                name=each.name,
                image=each.facts.review.image,
                before_review=each.before_review,
                at_signing=each.facts.automatic,
                lesions=each.found_lesions,
            )
            for each in self.slides
        )
        return Figures(
            slides=tuple(sorted(slides, key=lambda each: each.name)),
            margins=tuple(self.margins.of_case),
            measured=tuple(self.margins.measured),
            longest_hsil_um=self.longest_hsil_um,
            gland_depth_um=self.gland_depth_um,
        )

    @cached_property
    def measured_lines(self) -> list[str]:
        """Returns the lines that a pathologist may confirm for the signed text."""
        extent = text.extent_lines(
            self.with_hsil, len(self.slides), self.longest_hsil_um, self.gland_depth_um
        )
        return [*extent, *(text.margin_line(each) for each in self.margins.of_case if not each.is_stated)]

    @cached_property
    def text(self) -> str:
        """Returns the signed text as it was signed or, before that, one that is marked as automatic."""
        if self.signed:
            return text.text_of(self.signed, self.name)
        if self.state == "signed out":
            return text.slide_by_slide(self.name, self.slides)
        return text.automatic_text(self.name, self.slides, self.grade, self.measured_lines)

    @property
    def questions(self) -> list[Question]:
        """Returns what to ask before the standing sign-out is made. `signing.preview` tries out a draft."""
        return questions_before(self.signed.form, self.slides, self.margins) if self.signed else []

    def lessons(self, pupils: Sequence[Pupil]) -> list[Lesson | None]:
        """Returns what each slide teaches. Rivals teach nothing, and a marked lesion is never benign."""
        if any(each.form.terms != self.diagnosis for each in self.rivals):
            return [None] * len(self.slides)
        found = zip(self.slides, lessons_of([each.standing for each in self.slides], pupils), strict=True)
        return [
            None if each and slide.has_marked_lesion and not each.diagnosis.is_high_grade else each
            for slide, each in found
        ]


def review_case(name: str, slides: Sequence[SlideFacts]) -> CaseReview:
    """Returns a case's diagnosis, state, staleness, margins, text, lessons and questions."""
    found = standings([each.review for each in slides])
    signed = leading([each.signed for each in found if each.signed])
    reviews = [
        SlideReview(facts, standing, is_left_out=bool(signed and not standing.signed))
        for facts, standing in zip(slides, found, strict=True)
    ]
    return CaseReview(name, reviews, signed)
