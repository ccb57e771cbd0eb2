"""What the bridge's clients send and receive."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator

from cervipath.domain.assessment import Grade
from cervipath.domain.diagnosis import Diagnosis
from cervipath.review.folder import Scan
from cervipath.slides.slide import MOST_PIXELS_ACROSS
from cervipath.support.documents import check_nesting

PROTOCOL = 1

Sha256 = Annotated[str, Field(pattern="^[0-9a-f]{64}$", description="Of an uploaded classifier file.")]
Length = Annotated[int, Field(ge=1, le=MOST_PIXELS_ACROSS)]
Position = Annotated[int, Field(ge=0, le=MOST_PIXELS_ACROSS)]


def _within_limits(content: Any) -> Any:
    """Checks a field that is free in shape."""
    check_nesting(content)
    return content


class _Request(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Level(_Request):
    width: Length
    height: Length
    downsample: float = Field(ge=1, le=MOST_PIXELS_ACROSS)


class Image(_Request):
    """An 8-bit RGB image that the client can read."""

    name: str = Field(max_length=1000, description="For messages and reports. It is never opened.")
    levels: list[Level] = Field(min_length=1, max_length=32, description="Full resolution first.")
    pixel_width_um: float
    pixel_height_um: float
    icc_applied: bool = Field(
        default=False, description="The client converts the pixels with an ICC profile."
    )


class FoundPlace(BaseModel):
    """A finding of `result.json`, of which only these fields are read."""

    grade: Grade
    x_um: float = Field(ge=-1e4, le=1e7)
    y_um: float = Field(ge=-1e4, le=1e7)
    length_um: float = Field(ge=0, le=1e9)
    suspicion: float | None = None


class AnnotatedImage(_Request):
    image: Image
    annotations: list[dict[str, Any]] = Field(description="GeoJSON features, as QuPath exports them.")
    diagnosis: Diagnosis | None = None
    patient: str = Field(default="", max_length=1000, description="A patient's images are held out together.")
    review: dict[str, Any] | None = Field(default=None, description="Its `review.json`, which teaches too.")
    scan: Scan = Field(default=Scan(), description="Its `scan.json`.")
    assessed_share: float | None = Field(default=None, description="From its `result.json`.")
    findings: list[FoundPlace] | None = Field(default=None, description="Likewise. They shorten teaching.")

    _within_limits = field_validator("annotations", "review")(_within_limits)


class CellRectangle(_Request):
    """A rectangle of the grid whose spacing is the classifier's `cell_size_um`."""

    x: Position
    y: Position
    width: int = Field(ge=1, le=1024)
    height: int = Field(ge=1, le=1024)


class GradeRequest(_Request):
    classifier: Sha256
    image: Image


class MeasureRequest(_Request):
    image: Image
    annotations: list[dict[str, Any]] = Field(
        default=[], description="Outlines and margins: GeoJSON features, as QuPath exports them."
    )

    _within_limits = field_validator("annotations")(_within_limits)


class ClassifyRequest(GradeRequest):
    cells: CellRectangle


class TrainRequest(_Request):
    images: list[AnnotatedImage]
    classes: Literal[3, 8] = 8
    recipe: str = Field(default="texture", description="A forest's `texture` or `paper`, or `network`.")
    start: Sha256 | None = None
    steps: int | None = Field(default=None, ge=1, le=10**6, description="How long a network trains.")
    seed: int = Field(default=0, ge=0, lt=2**63)


class TeachRequest(TrainRequest):
    trust_diagnoses: bool = Field(default=False, description="Learn even what `start` contradicts.")
    current: Sha256 | None = Field(default=None, description="The model in use, to compare the new one with.")


class NamedImage(_Request):
    name: str = Field(max_length=1000)
    path: str = Field(default="", max_length=5000, description="For a pattern with `/`. It is never opened.")
    metadata: dict[str, str] = {}


class CasesRequest(_Request):
    images: list[NamedImage] = Field(min_length=1)
    key: str | None = None
    pattern: str | None = Field(default=None, max_length=1000)


class NotesRequest(_Request):
    classifier: Sha256
    images: list[AnnotatedImage] = Field(min_length=1, description="Those that it was trained on.")


class Version(BaseModel):
    version: str
    protocol: int
    trains_networks: bool = Field(description="Always true: a tissue network needs no extra.")


class TissueClass(BaseModel):
    name: str
    color: tuple[int, int, int]
    held_out_accuracy: float | None


class HeldOut(BaseModel):
    """The patients that set the operating point, and how they fare at it."""

    is_remembered: bool = Field(description="They are a taught network's own training cases, scored by it.")
    high_grade: int
    high_grade_flagged: int
    benign: int
    benign_cleared: int


class ClassifierFacts(BaseModel):
    sha256: str
    classes: list[TissueClass]
    cell_size_um: float = Field(description="The spacing at which `classify` and `grade` label pixels.")
    training_slides: list[str] | None = Field(description="Their names, if the file has them in the clear.")
    training_slide_count: int | None
    needs_notes: bool = Field(description="It cannot tell an unfamiliar slide until `notes` has run on it.")
    cannot_grade: str | None = Field(description="Why its classes are unfit for grading, if they are.")
    recipe: str | None
    synthetic: bool
    operating_point: float = Field(description="The probability of HSIL from which tissue is flagged.")
    held_out: HeldOut


class WantedRegion(BaseModel):
    """In the pixels of that level. `image` indexes the request's images, and is 0 if there is just one."""

    id: int
    image: int
    level: int
    x: int
    y: int
    width: int
    height: int


class JobState(BaseModel):
    id: str
    state: Literal["running", "done", "failed"] = "running"
    stage: str = ""
    done: int = 0
    total: int = 0
    wanted: list[WantedRegion] = Field(default=[], description="Each region is announced once.")
    warnings: list[str] = []
    error: str | None = None
