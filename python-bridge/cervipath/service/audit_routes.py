"""Auditing the sign-outs that a client keeps, and setting a model's threshold from them."""

from fastapi import APIRouter, Response
from pydantic import BaseModel, Field

from cervipath.reports.audit import audit_text
from cervipath.review.audit import Audit, audit_cases
from cervipath.review.case import review_case
from cervipath.service.bodies import BYTES, gives
from cervipath.service.classifiers import Classifiers
from cervipath.service.review_requests import StatesRequest
from cervipath.service.review_routes import brief_facts
from cervipath.service.schemas import Sha256
from cervipath.workflows.auditing import calibrate_from_sign_outs, may_calibrate


class CalibrateRequest(StatesRequest):
    classifier: Sha256


class AuditAnswer(BaseModel):
    text: str = Field(description="To be shown in a font of even width.")
    can_calibrate: bool


def audit_routes(classifiers: Classifiers) -> APIRouter:
    router = APIRouter(prefix="/review", tags=["Review"])

    @router.post("/audit")
    def audit(request: StatesRequest) -> AuditAnswer:
        """Returns the automatic grades before review, set against the sign-outs."""
        found = _audit(request)
        return AuditAnswer(text=audit_text(found), can_calibrate=may_calibrate(found))

    @router.post("/calibrate", response_class=Response, responses=gives(BYTES))
    def calibrate(request: CalibrateRequest) -> Response:
        """Returns the model's file, with the threshold that the sign-outs give."""
        done = calibrate_from_sign_outs(_audit(request), classifiers[request.classifier])
        return Response(done.classifier.to_bytes(), media_type=BYTES)

    return router


def _audit(request: StatesRequest) -> Audit:
    return audit_cases(
        review_case(case.name, [brief_facts(each)[0] for each in case.slides]) for case in request.cases
    )
