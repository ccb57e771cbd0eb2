"""What a tissue model knows of its own training. People edit this by hand, so it is checked on loading."""

from typing import Annotated, Any, Literal, NotRequired

from pydantic import ConfigDict, Field, TypeAdapter, ValidationError, with_config
from typing_extensions import TypedDict

from cervipath.support.errors import CervipathError

FORMAT_VERSION = 3

_CONFIG = ConfigDict(strict=True, extra="allow", allow_inf_nan=False)
Share = Annotated[float, Field(gt=0, lt=1)]
Ranges = dict[str, Annotated[list[float], Field(min_length=2, max_length=2)]]
"""The lowest and highest value of each `Appearance` field."""


@with_config(_CONFIG)
class LearntClass(TypedDict, total=False):
    slides: int
    samples: int
    held_out_accuracy: float | None


@with_config(_CONFIG)
class CalibrationNotes(TypedDict):
    """With `operating_point`, the fields of a `Calibration`."""

    slope: Annotated[float, Field(gt=0)]
    offset: float
    firm_point: Share
    low_grade_point: Share
    size_allowance: NotRequired[Annotated[float, Field(ge=0, le=2)]]
    firm_probability: NotRequired[Annotated[float, Field(ge=0, lt=1)]]
    least_high_grade: Share
    least_endocervix: Annotated[float, Field(ge=0, lt=1)]


@with_config(_CONFIG)
class HeldOutNotes(TypedDict):
    """One patient's scores, from a model that had not learnt from them."""

    diagnosis: Literal["Invasive", "HSIL", "LSIL", "Normal"]
    high_grade: float
    low_grade: float
    firmness: float
    is_whole: NotRequired[bool]


@with_config(_CONFIG)
class Notes(TypedDict, total=False):
    """A file that QuPath saved has none of these."""

    format_version: int
    version: str
    recipe: str | None
    seed: int
    synthetic: bool
    icc: bool
    training_slides: list[str]
    """Their names, in a file from before format 3."""
    training_prints: list[str]
    """The fingerprints of their names."""
    training_contents: list[Annotated[str, Field(pattern=r"^(\d+x\d+:([0-9a-f]{2})+)?$")]]
    lessons: dict[str, Annotated[str, Field(pattern="^[0-9a-f]+$")]]
    """A digest of what each image has taught a network, and that image's own."""
    taught_from: list[str]
    """The SHA-256 of the latest networks that it descends from, which have its calibration."""
    compared: Annotated[list[int], Field(min_length=3, max_length=3)]
    """For a taught network, the fields of its `Sensitivity` beside the one that it was taught from."""
    appearance: Ranges
    unused_annotations: dict[str, int]
    classes: dict[str, LearntClass]
    operating_point: Share
    calibration: CalibrationNotes
    held_out: list[HeldOutNotes]


_NOTES = TypeAdapter(Notes)


def check_notes(notes: Any, name: str) -> None:
    """An operating point typed as 50, or "false" in quotes, would change grades without a word."""
    if notes.get("format_version", FORMAT_VERSION) > FORMAT_VERSION:
        raise CervipathError(f"{name} was written by a later Cervipath. Upgrade Cervipath to use it.")
    try:
        _NOTES.validate_python(notes)
    except ValidationError as error:
        fault = error.errors()[0]
        raise ValueError(f"its {fault['loc'][0]} is not valid: {fault['msg']}") from None
