"""What the review routes take as JSON."""

from typing import Any

import shapely
from pydantic import Field, field_validator

from cervipath.domain.margins import Lesion
from cervipath.review.events import Automatic, Event
from cervipath.review.evidence import Evidence
from cervipath.review.folder import Scan
from cervipath.review.form import Stored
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
    has_missed_hsil: bool = False

    @property
    def evidence(self) -> Evidence:
        """A state needs to know only that a lesion was added, not where."""
        return Evidence(added=[(Lesion.HSIL, shapely.Point())] * self.has_missed_hsil)


class CaseBrief(Stored):
    name: str
    slides: list[SlideBrief] = Field(min_length=1)


class StatesRequest(Stored):
    cases: list[CaseBrief]
