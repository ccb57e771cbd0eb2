"""What to ask a pathologist who is about to sign."""

from collections.abc import Iterator, Sequence

from cervipath.domain.assessment import Grade
from cervipath.domain.margins import Lesion, MarginStatus
from cervipath.review.drawn import lesion_named
from cervipath.review.events import Diagnosed, Hold, SignOut
from cervipath.review.form import Form, Stored
from cervipath.review.margins import Margins
from cervipath.review.slide import SlideReview
from cervipath.review.standing import is_worse, says_more
from cervipath.review.text import margin_line


class Question(Stored):
    kind: str
    slide: str | None = None
    text: str


def questions_before(form: Form, slides: Sequence[SlideReview], margins: Margins) -> list[Question]:
    """Returns them for slides that are seen as if the form were signed."""
    found = [
        Question(kind=kind, slide=slide.name, text=f"{slide.name} {words}.")
        for slide in sorted(slides, key=lambda each: each.name)
        for kind, words in _of_slide(slide)
    ]
    return found + [Question(kind=kind, text=words) for kind, words in _of_case(form, slides, margins)]


def _of_slide(slide: SlideReview) -> Iterator[tuple[str, str]]:
    findings, signed = slide.evidence.findings, slide.standing.signed
    if not slide.was_opened:
        yield (
            "unopened",
            "was never opened" + (f", and is graded {g}" if (g := slide.automatic_grade) else ""),
        )
    elif unseen := sum(each.automatic_grade != Grade.LSIL and not each.mark for each in findings):
        yield "unseen", f"has {unseen} flagged finding{'s' * (unseen > 1)} that nobody has looked at"
    if not slide.facts.automatic:
        yield "ungraded", "has no result"
    if not signed:
        return
    terms = signed.terms
    marked = {lesion for lesion, _ in slide.evidence.added}
    for each in findings:
        if each.mark and (named := lesion_named(each.mark.class_name)):
            marked.add(named)
        elif each.is_affirmed or (each.grade and each.is_outlined):
            marked.add(Lesion.LSIL if each.grade == Grade.LSIL else Lesion.HSIL)
    for lesion in sorted(terms.leave_out(marked)):
        yield "contradicted", f"has {lesion} that was accepted or drawn, but the diagnosis is {terms.name}"
    if own := next(reversed(slide.facts.review.current(Diagnosed)), None):
        if says_more(own.terms, terms):
            yield "worse slide", f"was diagnosed as {own.terms.name}, which {terms.name} leaves out"
        elif not slide.standing.own and is_worse(terms, own.terms):
            yield "milder slide", f"was diagnosed as {own.terms.name}, which {terms.name} would set aside"


def _of_case(form: Form, slides: Sequence[SlideReview], margins: Margins) -> Iterator[tuple[str, str]]:
    events = (each for slide in slides for each in slide.facts.review.events)
    said = [each for each in events if isinstance(each, Diagnosed | Hold | SignOut) and "p16" in each.items]
    earlier = max(said, key=lambda each: each.when).items["p16"] if said else None
    if form.items.get("p16", earlier) == "pending":
        yield "pending", "p16 is pending."
    findings = [each for slide in slides for each in slide.evidence.findings]
    has_dismissed = any(each.automatic_grade != Grade.LSIL and not each.grade for each in findings)
    is_left = any(each.grade and each.grade.is_flagged for each in findings) or any(
        s.evidence.added for s in slides
    )
    if Lesion.HSIL in form.terms.lesions and has_dismissed and not is_left:
        yield "contradicted", f"Every flagged finding was cleared, but the diagnosis is {form.terms.name}."
    is_depth_confirmed = any(each.startswith("Depth of gland") for each in form.confirmed)
    if is_depth_confirmed and form.items.get("gland_involvement") == "absent":
        yield "contradicted", "Gland involvement is absent, but its depth is confirmed."
    for each in margins.measured:
        line, stated = margin_line(each), form.statement(each.margin, each.lesion)
        if (
            stated
            and stated.status == "clear"
            and each.status in (MarginStatus.INVOLVED, MarginStatus.UNCERTAIN)
        ):
            yield "margin", f"You state that it is clear, but the measurement is: {line}."
        elif not stated and each.status == MarginStatus.INVOLVED and line not in form.confirmed:
            yield "margin", f"The text leaves out this measurement: {line}."
