"""Previewing and making a sign-out."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from pydantic import AwareDatetime

from cervipath.review.case import CaseReview, review_case
from cervipath.review.events import Author, Id, SignOut
from cervipath.review.form import Form, Stored
from cervipath.review.questions import Question
from cervipath.review.slide import SlideFacts
from cervipath.review.standing import sign_outs
from cervipath.review.text import signature, signed_body
from cervipath.support.errors import CervipathError


class Draft(Stored):
    id: Id
    """New for each filling of the form, so that signing it twice signs once."""
    author: Author
    time: AwareDatetime
    form: Form
    reason: str = ""
    """Of an amendment."""
    shown: str | None = None
    """The previewed text, which signing needs."""
    answered: tuple[str, ...] = ()
    """The text of each question that the pathologist has passed."""


class Preview(NamedTuple):
    text: str
    """Exactly what will stand above the signature."""
    offered: list[str]
    """The measured lines that may be confirmed."""
    questions: list[Question]
    is_amendment: bool


def preview(case: str, slides: Sequence[SlideFacts], draft: Draft) -> Preview:
    """Returns what signing the draft would say and ask."""
    return _preview(*_tried(case, slides, draft))


def sign(case: str, slides: Sequence[SlideFacts], draft: Draft) -> list[SignOut]:
    """Returns the event to add to each slide's log. Refuses any text but the one that was shown."""
    if made := _made_already(slides, draft):
        return made
    tried, copies = _tried(case, slides, draft)
    shown = _preview(tried, copies)
    if shown.is_amendment and not draft.reason.strip():
        raise CervipathError(f"{case} is already signed out. Give the reason for amending it.")
    if draft.shown != shown.text:
        raise CervipathError(f"The text of {case} is not the one that was shown. Read it again, then sign.")
    if unanswered := [each.text for each in shown.questions if each.text not in draft.answered]:
        raise CervipathError(f"Before signing {case}: {' '.join(unanswered)}")
    kept = {
        "text": f"{shown.text}\n{signature(copies[0])}",
        "figures": tried.figures,
        "answered": tuple(each.text for each in shown.questions),
    }
    return [each.model_copy(update=kept) for each in copies]


def _preview(tried: CaseReview, copies: Sequence[SignOut]) -> Preview:
    offered = tried.measured_lines
    return Preview(
        signed_body(copies[0], tried.name, offered), offered, tried.questions, bool(copies[0].replaces)
    )


def _made_already(slides: Sequence[SlideFacts], draft: Draft) -> list[SignOut]:
    """Returns the draft's events if it is signed, with those that an interrupted save left unwritten."""
    made = next((each for each in sign_outs([s.review for s in slides]) if each.id == draft.id), None)
    if not made:
        return []
    signed = {each.name: each for each in (made.figures.slides if made.figures else ())}
    images = {name: each.image for name, each in signed.items()}
    if made.form != draft.form or images != {each.name: each.review.image for each in slides}:
        raise CervipathError("That form is already signed. Open a new one to amend it.")
    return [
        made.model_copy(
            update={"image": images[each.name], "part": part, "automatic": signed[each.name].at_signing}
        )
        for each, part in zip(slides, _parts(slides, made.form), strict=True)
    ]


def _tried(case: str, slides: Sequence[SlideFacts], draft: Draft) -> tuple[CaseReview, list[SignOut]]:
    """Returns the case as if the draft were signed, and the draft as an event of each slide."""
    events = [each for slide in slides for each in slide.review.events]
    replaces = tuple(each.id for each in sign_outs([s.review for s in slides]) if each.id != draft.id)
    # An earlier format's case could be signed out slide by slide.
    if not replaces and review_case(case, slides).state == "signed out":
        replaces = tuple(sorted({each.id for each in events if each.kind == "diagnosis"}))
    common = draft.model_dump(include={"id", "author", "time"})
    order = 1 + max((each.order for each in events if each.time == draft.time), default=-1)
    copies = [
        SignOut(
            **common,
            order=order,
            image=slide.review.image,
            form=draft.form,
            case_slides=len(slides),
            replaces=replaces,
            knew=tuple(sorted({each.id for each in events if each.kind in ("diagnosis", "hold")})),
            reason=draft.reason.strip() if replaces else "",
            part=part,
            automatic=slide.automatic,
        )
        for slide, part in zip(slides, _parts(slides, draft.form), strict=True)
    ]
    signed = [
        replace(
            slide,
            review=replace(
                slide.review, events=(*(e for e in slide.review.events if e.id != draft.id), copy)
            ),
        )
        for slide, copy in zip(slides, copies, strict=True)
    ]
    return review_case(case, signed), copies


def _parts(slides: Sequence[SlideFacts], form: Form) -> list[int]:
    """Returns each slide's part."""
    if len(form.parts) == 1 and not form.parts[0].slides:
        return [0] * len(slides)
    listed = [(name, number) for number, part in enumerate(form.parts) for name in part.slides]
    names = sorted(each.name for each in slides)
    if sorted(name for name, _ in listed) != names or not all(part.slides for part in form.parts):
        raise CervipathError(
            f"Give each part a slide, and put each of these in one part: {', '.join(names)}."
        )
    return [dict(listed)[each.name] for each in slides]
