"""The events of a review: the schema of `review.json`."""

from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import AwareDatetime, Field, field_validator

from cervipath.domain.assessment import Grade
from cervipath.domain.margins import Lesion, Margin, MarginStatus
from cervipath.domain.result import Method
from cervipath.domain.sign_out import TERMS, Terms
from cervipath.review.form import Form, Items, Line, Names, Stored
from cervipath.support.documents import check_nesting

Id = Annotated[str, Field(min_length=1, max_length=100)]
Author = Annotated[Line, Field(min_length=1)]
Scope = Literal["slide", "case"]
Action = Literal["seen", "accepted", "dismissed", "deleted", "reclassified"]


class Automatic(Stored):
    """What a run made of a slide. The grade is None for one that is only measured."""

    grade: Grade | None = None
    score: float | None = None
    probability: float | None = None
    method: Method | None = None
    model: str | None = None
    model_sha256: str | None = None
    pixel_size_um: float | None = None


class _Event(Stored):
    id: Id
    """An act on a case is copied into each slide's log, under one id."""
    author: Author
    time: AwareDatetime
    image: str
    """The fingerprint of the image that it was said of."""
    order: int = Field(default=0, ge=0, le=2**31)
    """Among events of the same time."""

    @property
    def when(self) -> tuple[datetime, int, str]:
        return self.time, self.order, self.id


class Opened(_Event):
    kind: Literal["opened"] = "opened"
    scope: Literal["slide"] = "slide"
    automatic: Automatic | None = None


class Mark(_Event):
    """What was done with the finding that had this reason, centroid and length."""

    kind: Literal["mark"] = "mark"
    scope: Literal["slide"] = "slide"
    action: Action
    grade: Grade
    reason: str
    x_um: float
    y_um: float
    length_um: float | None = None
    place: int | None = Field(default=None, ge=1, le=2**31)
    """The finding's number at the time."""
    class_name: str | None = None
    teachable: dict[str, Any] | None = None
    """The GeoJSON geometry that a reclassification teaches."""

    @field_validator("teachable")
    @classmethod
    def _is_shallow(cls, geometry: dict[str, Any] | None) -> dict[str, Any] | None:
        check_nesting(geometry)
        return geometry

    @property
    def is_dismissal(self) -> bool:
        return self.action in ("dismissed", "deleted")


class Diagnosed(_Event):
    """A diagnosis of one slide, which signs nothing out."""

    kind: Literal["diagnosis"] = "diagnosis"
    scope: Literal["slide"] = "slide"
    diagnoses: Names
    items: Items = Field(default_factory=dict)
    comment: str = ""
    automatic: Automatic | None = None
    is_migrated: bool = False
    """In formats 1 and 2, such a diagnosis on every slide signed the case out."""

    @property
    def terms(self) -> Terms:
        return Terms.named(self.diagnoses)


class Hold(_Event):
    """It keeps the case open until the next diagnosis or sign-out."""

    kind: Literal["hold"] = "hold"
    scope: Scope = "case"
    diagnosis: str = "Awaiting p16 or levels"
    items: Items = Field(default_factory=dict)
    note: str = ""
    """Private."""
    automatic: Automatic | None = None

    @field_validator("diagnosis")
    @classmethod
    def _holds(cls, name: str) -> str:
        if name not in TERMS or TERMS[name].is_final:
            raise ValueError(f"{name!r} does not hold a case")
        return name

    @property
    def terms(self) -> Terms:
        return Terms.named([self.diagnosis])


class Note(_Event):
    kind: Literal["note"] = "note"
    scope: Scope = "case"
    note: str
    """Private."""


class CaseMargin(Stored):
    """One margin of a case, for one lesion."""

    margin: Margin
    lesion: Lesion
    status: MarginStatus
    slides: tuple[str, ...] = ()
    """Those that gave the status."""
    why: str = ""
    distance_um: float | None = None
    nearest_slide: str | None = None
    """Where the distance was measured."""
    is_stated: bool = False


class FoundLesion(Stored):
    """A lesion that the pathologist accepted, reclassified or added."""

    action: Literal["accepted", "reclassified", "added"]
    lesion: str
    place: int | None
    """In the list of findings. None for an added lesion that no finding touches."""
    x_um: float
    y_um: float


class SignedSlide(Stored):
    name: str
    image: str
    before_review: Automatic | None
    at_signing: Automatic | None
    lesions: tuple[FoundLesion, ...]


class Figures(Stored):
    """The case as it stood at a sign-out, whether or not the text says so."""

    slides: tuple[SignedSlide, ...]
    margins: tuple[CaseMargin, ...]
    measured: tuple[CaseMargin, ...] = ()
    """The margins before any statement."""
    longest_hsil_um: float | None
    gland_depth_um: float | None


class SignOut(_Event):
    """A signed report. It is an amendment if it replaces any."""

    kind: Literal["sign_out"] = "sign_out"
    scope: Literal["case"] = "case"
    form: Form
    case_slides: int = Field(ge=1, le=2**31)
    replaces: tuple[Id, ...] = ()
    knew: tuple[Id, ...] = ()
    """The diagnoses and holds that were in its author's logs."""
    reason: str = ""
    text: str | None = None
    figures: Figures | None = None
    """Format 2 stored neither."""
    answered: tuple[str, ...] = ()
    part: int = Field(default=0, ge=0)
    automatic: Automatic | None = None
    """These two are of the slide whose log holds this copy."""

    @field_validator("part")
    @classmethod
    def _is_on_the_form(cls, part: int, checked: Any) -> int:
        if "form" in checked.data and part >= len(checked.data["form"].parts):
            raise ValueError("the form has no such part")
        return part

    def overrules(self, said: Diagnosed | Hold) -> bool:
        """Returns whether its author had seen that. Format 2 had no merging, so there the time tells."""
        return said.id in self.knew or (self.text is None and said.when < self.when)

    @property
    def terms(self) -> Terms:
        """Returns the diagnosis of this slide's part."""
        return self.form.parts[self.part].terms

    @property
    def part_slides(self) -> int:
        return len(self.form.parts[self.part].slides) or self.case_slides

    @property
    def items(self) -> dict[str, str]:
        return self.form.items

    @property
    def comment(self) -> str:
        return self.form.comment


Event = Annotated[Opened | Mark | Diagnosed | Hold | Note | SignOut, Field(discriminator="kind")]


class Log(Stored):
    format_version: Literal[3] = 3
    events: tuple[Event, ...] = ()
