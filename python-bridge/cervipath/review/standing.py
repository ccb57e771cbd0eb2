"""Which of the things that were said of a case's slides still stand."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from cervipath.domain.assessment import Grade
from cervipath.domain.margins import Lesion
from cervipath.domain.sign_out import Terms
from cervipath.review.events import Automatic, Diagnosed, Hold, SignOut
from cervipath.review.log import Review

_SAME_PIXEL_WITHIN = 0.001

RESCANNED = "its review was of an earlier scan"
RESCALED = "its pixel size has changed since it was reviewed"
OVERTAKEN = "a later run has found worse than was seen or diagnosed"
UNSIGNED = "the sign-out does not cover it"
WORSE_THAN_SIGNED = "it has a worse diagnosis than was signed"
MARKED_SINCE = "a lesion has since been drawn or accepted that was not signed"


class Standing(NamedTuple):
    """What holds for one slide."""

    own: Diagnosed | None = None
    signed: SignOut | None = None
    hold: Hold | None = None
    was_of_another_image: bool = False

    @property
    def decision(self) -> Diagnosed | SignOut | None:
        """Returns what says most closely what the slide holds."""
        return self.own or self.signed

    @property
    def last(self) -> Diagnosed | SignOut | Hold | None:
        """Returns the latest diagnosis or, with none, the hold."""
        if self.own and self.signed:
            return self.own if self.own.when > self.signed.when else self.signed
        return self.decision or self.hold

    @property
    def terms(self) -> Terms | None:
        return self.decision.terms if self.decision else None

    @property
    def is_of_case(self) -> bool:
        """The lesion was diagnosed on several slides together, and need not be on this one."""
        signed = self.signed
        return bool(signed and not self.own and signed.part_slides > 1 and signed.terms.grade != Grade.NO_SIL)

    @property
    def diagnosis(self) -> Terms | None:
        """Returns the one that holds for this slide itself."""
        if self.hold and self.hold.scope == "slide" and not self.signed:
            return self.hold.terms
        return None if self.is_of_case else self.terms

    @property
    def case_diagnosis(self) -> Terms | None:
        """Returns its part's, where that need not hold for this slide."""
        if self.signed:
            return self.signed.terms if self.own or self.is_of_case else None
        return self.hold.terms if self.hold and self.hold.scope == "case" else None

    def columns(self) -> dict[str, Any]:
        """Returns what a table says of the slide. A hold's note is private, and is no comment."""
        own, case, last = self.diagnosis, self.case_diagnosis, self.last
        return {
            "diagnosis": own.name if own else None,
            "reviewed_grade": own.grade if own else None,
            "case_diagnosis": case.name if case else None,
            "grade_at_review": last.automatic.grade if last and last.automatic else None,
            "reviewer": last.author if last else None,
            "comment": last.comment if isinstance(last, Diagnosed | SignOut) else None,
        }

    def staleness(self, now: Automatic | None) -> str | None:
        """Returns why the slide must be reviewed again, if it must."""
        if not ((last := self.last) and self.terms):
            return RESCANNED if self.was_of_another_image else None
        if self.own and self.signed and says_more(self.own.terms, self.signed.terms):
            return WORSE_THAN_SIGNED
        seen, given, now = last.automatic or Automatic(), self.terms.grade, now or Automatic()
        if (
            seen.pixel_size_um
            and abs((now.pixel_size_um or seen.pixel_size_um) / seen.pixel_size_um - 1) > _SAME_PIXEL_WITHIN
        ):
            return RESCALED
        return (
            OVERTAKEN if now.grade and now.grade.rank < min(given.rank, (seen.grade or given).rank) else None
        )


def is_worse(one: Terms, other: Terms) -> bool:
    """Whether the first has a lesion, and one that outranks all of the second."""
    return bool(one.lesions) and one.rank < other.rank


def says_more(one: Terms, other: Terms) -> bool:
    """Whether the first is worse, or has a high-grade lesion that the second leaves out."""
    return is_worse(one, other) or bool(other.leave_out(one.lesions - {Lesion.LSIL}))


def sign_outs(reviews: Sequence[Review]) -> list[SignOut]:
    """Returns all that a case ever had, once each and oldest first."""
    copies = [each for review in reviews for each in review.events if isinstance(each, SignOut)]
    ordered = sorted(copies, key=lambda each: (each.when, each.part, each.text or ""))
    return list({each.id: each for each in ordered}.values())


def replaced_ids(reviews: Sequence[Review]) -> set[str]:
    """Returns those of the sign-outs that an amendment in any of the logs has replaced."""
    every = (each for review in reviews for each in review.events if isinstance(each, SignOut))
    return {name for each in every for name in each.replaces}


def leading(signed: Sequence[SignOut]) -> SignOut | None:
    """Returns the worst, and of equals the first, of sign-outs that were made in ignorance of each other."""
    return min(signed, key=lambda each: (each.form.terms.rank, each.time, each.id, each.part), default=None)


def standings(reviews: Sequence[Review]) -> list[Standing]:
    """Returns one for each of a case's slides."""
    replaced = replaced_ids(reviews)
    found = [_standing(each, replaced) for each in reviews]
    return [each._replace(own=None) if _is_outvoted(each, found) else each for each in found]


def _standing(review: Review, replaced: set[str]) -> Standing:
    signed = leading([each for each in review.current(SignOut) if each.id not in replaced])
    own = next(reversed(review.current(Diagnosed)), None)
    hold = next(reversed(review.current(Hold)), None)
    if own and signed and signed.overrules(own) and says_more(own.terms, signed.terms):
        own = None
    if hold and own and hold.scope == "slide" and hold.when > own.when:
        own = None
    # Only a sign-out ends the hold of a case, apart from a diagnosis of the earlier formats.
    if hold and own and own.when > hold.when and (hold.scope == "slide" or own.is_migrated):
        hold = None
    if hold and any(each.overrules(hold) for each in review.current(SignOut)):
        hold = None
    earlier = any(
        each.image != review.image and isinstance(each, Diagnosed | SignOut) for each in review.events
    )
    return Standing(own, signed, hold, earlier)


def _is_outvoted(slide: Standing, case: Sequence[Standing]) -> bool:
    """A signed lesion is on some slide of its part, so their own diagnoses cannot all be milder."""
    if not (signed := slide.signed) or not slide.own or says_more(slide.own.terms, signed.terms):
        return False
    if signed.part_slides == 1 and slide.own.when < signed.when:
        return True
    part = [
        each
        for each in case
        if each.signed and (each.signed.id, each.signed.part) == (signed.id, signed.part)
    ]
    return len(part) >= signed.part_slides and all(
        each.own and is_worse(signed.terms, each.own.terms) for each in part
    )
