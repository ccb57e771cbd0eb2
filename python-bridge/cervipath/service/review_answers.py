"""What the review routes return, for a client to show and to cache."""

from collections.abc import Sequence
from datetime import datetime

from pydantic import BaseModel, Field

from cervipath.domain.assessment import Grade
from cervipath.domain.margins import Margin, MarginStatus
from cervipath.review.case import CaseReview, State
from cervipath.review.events import Action, CaseMargin, Hold, Note, SignOut
from cervipath.review.questions import Question
from cervipath.review.slide import URGENCY, SlideReview


class SlideState(BaseModel):
    name: str
    grade: Grade | None = Field(description="The pathologist's while it holds, or else the automatic one.")
    urgency: int = Field(description="From 1, for the worst.")
    diagnosis: str | None
    reviewed_grade: Grade | None
    case_diagnosis: str | None
    grade_at_review: Grade | None
    reviewer: str | None
    reviewed_at: datetime | None
    comment: str | None
    review_again: str | None
    is_begun: bool
    last_lesson: datetime | None = Field(description="When it was last diagnosed or corrected.")


class CaseState(BaseModel):
    name: str
    state: State
    diagnosis: str | None
    grade: Grade | None
    urgency: int
    is_held: bool
    is_amended: bool
    review_again: list[str]
    slides: list[SlideState] = Field(description="In the order that they were sent.")


class LineMargin(BaseModel):
    margin: Margin
    status: MarginStatus
    distance_um: float | None
    gap_um: list[list[float]]


class FindingMark(BaseModel):
    action: Action
    class_name: str | None


class SlideDetail(BaseModel):
    name: str
    margins: list[LineMargin]
    marks: dict[int, FindingMark] = Field(description="By the finding's number.")


class CaseDetail(BaseModel):
    state: CaseState
    text: str = Field(description="The signed text, or one that is marked as automatic.")
    signed: SignOut | None
    history: list[SignOut]
    notes: list[Hold | Note] = Field(description="Private.")
    margins: list[CaseMargin]
    worse_than_signed: list[str]
    folders: dict[str, SlideDetail]


class Preview(BaseModel):
    text: str
    offered: list[str]
    questions: list[Question]
    is_amendment: bool


class Signed(BaseModel):
    text: str
    events: dict[str, SignOut] = Field(description="By folder.")


def case_state(case: CaseReview, errors: Sequence[str] = ()) -> CaseState:
    """A case with a review that could not be read is never new or signed out."""
    slides = list(map(_slide_state, case.slides))
    signed = [URGENCY.index(case.diagnosis.grade) + 1] if case.diagnosis else []
    return CaseState(
        name=case.name,
        state="in review" if errors else case.state,
        diagnosis=case.diagnosis.name if case.diagnosis else None,
        grade=case.grade,
        urgency=min([*signed, *(each.urgency for each in slides)]),
        is_held=case.hold is not None,
        is_amended=bool(case.signed and case.signed.replaces),
        review_again=[*errors, *case.stale],
        slides=slides,
    )


def case_detail(case: CaseReview, folders: Sequence[str]) -> CaseDetail:
    details = (
        SlideDetail(
            name=slide.name,
            margins=[LineMargin(**each._asdict()) for each in margins],
            marks={
                each.number: FindingMark(action=each.mark.action, class_name=each.mark.class_name)
                for each in slide.evidence.findings
                if each.mark
            },
        )
        for slide, margins in zip(case.slides, case.margins.of_slides, strict=True)
    )
    return CaseDetail(
        state=case_state(case),
        text=case.text,
        signed=case.signed,
        history=case.history,
        notes=case.notes,
        margins=case.margins.of_case,
        worse_than_signed=case.worse_than_signed,
        folders=dict(zip(folders, details, strict=True)),
    )


def _slide_state(slide: SlideReview) -> SlideState:
    standing, last = slide.standing, slide.standing.last
    lessons = [each.time for each in slide.facts.review.marks if each.class_name]
    lessons += [each.time for each in (standing.own, standing.signed) if each]
    return SlideState(
        name=slide.name,
        grade=slide.grade,
        urgency=URGENCY.index(slide.grade) + 1,
        **standing.columns(),
        reviewed_at=last.time if last else None,
        review_again=slide.stale,
        is_begun=slide.is_begun,
        last_lesson=max(lessons, default=None),
    )
