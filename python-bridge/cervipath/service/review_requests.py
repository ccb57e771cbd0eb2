"""What the review routes take as JSON."""

from typing import Any

import shapely
from pydantic import Field, field_validator

from cervipath.review.drawn import added_lesion
from cervipath.review.events import Automatic, Event
from cervipath.review.evidence import Evidence
from cervipath.review.folder import Scan
from cervipath.review.form import Stored
from cervipath.slides.annotations import Annotation
from cervipath.support.documents import check_nesting


class StoredReview(Stored):
    review: dict[str, Any] | None = Field(default=None, description="Its `review.json`, of any format.")
    scan: Scan = Field(default=Scan(), description="Its `scan.json`.")

    @field_validator("review")
    @classmethod
    def _is_shallow(cls, review: dict[str, Any] | None) -> dict[str, Any] | None:
        check_nesting(review)
        return review


class RecordRequest(StoredReview):
    events: list[Event]


class MergeRequest(Stored):
    reviews: list[StoredReview]


class SlideBrief(StoredReview):
    name: str
    automatic: Automatic | None = Field(default=None, description="Null with no result, or after a failure.")
    drawn_classes: list[str] = Field(default=[], description="Of the user's annotations.")

    @property
    def evidence(self) -> Evidence:
        """A state needs to know only that a lesion was added, not where."""
        drawn = (Annotation(shapely.Point(), name) for name in self.drawn_classes)
        return Evidence(added=[(lesion, each.geometry) for each in drawn if (lesion := added_lesion(each))])


class CaseBrief(Stored):
    name: str
    slides: list[SlideBrief] = Field(min_length=1)


class StatesRequest(Stored):
    cases: list[CaseBrief]
