"""Recording, merging and signing reviews, and the state of many cases. The client keeps the files."""

from typing import Any

from fastapi import APIRouter
from pydantic import ValidationError

from cervipath.reports.grades.summary import stored_case
from cervipath.results.slide_folder import read_record, slide_folders
from cervipath.review.case import review_case
from cervipath.review.events import Log, SignOut
from cervipath.review.folder import read_facts
from cervipath.review.log import MALFORMED, Review, parse_review, union
from cervipath.review.signing import Draft, preview, sign
from cervipath.review.slide import SlideFacts
from cervipath.service.archives import ZIP, scratch_folder, unpack
from cervipath.service.bodies import RawBody, takes
from cervipath.service.review_answers import CaseDetail, CaseState, Preview, Signed, case_detail, case_state
from cervipath.service.review_requests import (
    MergeRequest,
    RecordRequest,
    SlideBrief,
    StatesRequest,
    StoredReview,
)
from cervipath.support.errors import CervipathError

DRAFT_FILE = "draft.json"

router = APIRouter(prefix="/review", tags=["Review"])


@router.post("/record")
def record(request: RecordRequest) -> Log:
    """Checks events, and returns the slide's log with them added."""
    if any(isinstance(each, SignOut) for each in request.events):
        raise CervipathError("A sign-out is made by /review/sign.")
    return Log(events=_parsed(request, "the slide").with_events(request.events).events)


@router.post("/merge")
def merge(request: MergeRequest) -> Log:
    """Returns the union of one slide's logs, of any format."""
    return Log(events=union(event for each in request.reviews for event in _parsed(each, "a slide").events))


@router.post("/states")
def states(request: StatesRequest) -> list[CaseState]:
    """Returns each case's row in the worklist. One damaged review stops no other."""
    answers = []
    for case in request.cases:
        facts, errors = zip(*map(brief_facts, case.slides), strict=True)
        answers.append(case_state(review_case(case.name, facts), list(filter(None, errors))))
    return answers


@router.post("/case", openapi_extra=takes(ZIP))
def one_case(folders: RawBody) -> CaseDetail:
    """Takes the folders of a case's slides. Returns all that follows from them."""
    name, slides, _ = _unpacked(folders)
    return case_detail(review_case(name, list(slides.values())), list(slides))


@router.post("/preview", openapi_extra=takes(ZIP))
def preview_draft(folders: RawBody) -> Preview:
    """Takes the same, with `draft.json` beside them. Returns the exact text, and what to ask."""
    name, slides, draft = _unpacked(folders)
    return Preview(**preview(name, list(slides.values()), _draft(draft))._asdict())


@router.post("/sign", openapi_extra=takes(ZIP))
def sign_draft(folders: RawBody) -> Signed:
    """Takes the same, once the draft has its `shown` text. Returns each slide's new event."""
    name, slides, draft = _unpacked(folders)
    events = sign(name, list(slides.values()), _draft(draft))
    return Signed(text=events[0].text or "", events=dict(zip(slides, events, strict=True)))


def _unpacked(content: bytes) -> tuple[str, dict[str, SlideFacts], bytes]:
    """Returns the case's name, its slides by their folders' names, and any draft."""
    with scratch_folder() as given:
        unpack(content, given)
        folders = slide_folders(given)
        slides = {each.name: read_facts(each, read_record(each)) for each in folders}
        if not slides or len({each.name for each in slides.values()}) < len(slides):
            raise CervipathError("Send one folder for each of the case's slides.")
        draft = given / DRAFT_FILE
        name = stored_case(folders[0], None) or slides[folders[0].name].name
        return name, slides, draft.read_bytes() if draft.is_file() else b""


def _draft(content: bytes) -> Draft:
    try:
        return Draft.model_validate_json(content)
    except ValidationError as error:
        fault: Any = error.errors()[0]
        where = ".".join(map(str, fault["loc"])) or DRAFT_FILE
        raise CervipathError(
            f"The form cannot be used. In {where}: {fault['msg'].removeprefix('Value error, ')}."
        ) from error


def _parsed(stored: StoredReview, name: str) -> Review:
    try:
        return parse_review(stored.review or {}, stored.scan.image, stored.scan.graded)
    except MALFORMED as error:
        raise CervipathError(f"The review of {name} is damaged ({error!r}). Restore it.") from error


def brief_facts(slide: SlideBrief) -> tuple[SlideFacts, str | None]:
    """Returns what is known of a slide, and why its review could not be read, if it could not."""
    automatic = slide.automatic if slide.scan.image == slide.scan.graded else None
    try:
        return SlideFacts(slide.name, _parsed(slide, slide.name), automatic, slide.evidence), None
    except CervipathError as error:
        return SlideFacts(slide.name, Review(), automatic, slide.evidence), str(error)
