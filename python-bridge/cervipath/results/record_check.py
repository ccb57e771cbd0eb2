"""What a stored `result.json` must hold for tables and pages to be made from it."""

from typing import Any, Literal, NotRequired

from pydantic import ConfigDict, TypeAdapter, ValidationError, with_config
from typing_extensions import TypedDict

from cervipath.results.record import method_of

_STRICT = ConfigDict(strict=True, allow_inf_nan=False)
_Grade = Literal["HSIL", "Review", "LSIL", "No SIL", "Insufficient"]


@with_config(_STRICT)
class _Provenance(TypedDict):
    classifier_name: str
    classifier_sha256: str
    recipe: str | None
    synthetic: bool
    classes: list[str]
    classifier_pixel_size_um: float
    step: int
    version: str
    method: NotRequired[Literal["model", "outlines", "measurement"]]
    is_training_slide: NotRequired[bool]
    training_slides: NotRequired[list[str] | None]


@with_config(_STRICT)
class _Image(TypedDict):
    width: int
    height: int
    label_size_um: float
    pixel_width_um: float
    pixel_height_um: float


@with_config(_STRICT)
class _Finding(TypedDict):
    number: int
    piece: int
    grade: _Grade
    reason: str
    pattern: NotRequired[str | None]
    involvement: float | None
    suspicion: NotRequired[float | None]
    length_um: float
    thickness_um: float | None
    gland_depth_um: NotRequired[float | None]
    x_um: float
    y_um: float
    surface_um: NotRequired[float]
    parts: NotRequired[int]
    is_repeat: NotRequired[bool]


@with_config(_STRICT)
class _Piece(TypedDict):
    number: int
    grade: _Grade | None
    area_mm2: float
    assessed_length_um: float
    x_um: float
    y_um: float


@with_config(_STRICT)
class _Profile(TypedDict):
    piece: int
    distance_um: list[float]
    x_um: list[float]
    y_um: list[float]
    thickness_um: list[float]
    height: list[float]


@with_config(_STRICT)
class _Result(TypedDict):
    image: _Image
    deciding_finding: NotRequired[int | None]
    grade: _Grade | None
    score: float | None
    involvement: float | None
    suspicion: NotRequired[float | None]
    low_grade_score: NotRequired[float | None]
    assessed_share: NotRequired[float | None]
    probability: NotRequired[float | None]
    low_grade_length_um: NotRequired[float | None]
    pattern: str | None
    assessed_length_um: float
    hsil_length_um: float | None
    thickness_median_um: NotRequired[float | None]
    thickness_min_um: NotRequired[float | None]
    thickness_max_um: NotRequired[float | None]
    squamous_present: NotRequired[bool]
    endocervix_present: bool | None
    warnings: NotRequired[list[str]]
    area_mm2: dict[str, float]
    settings: dict[str, float]
    provenance: _Provenance
    findings: list[_Finding]
    pieces: list[_Piece]
    profiles: list[_Profile]


_RESULT = TypeAdapter(_Result)


def completed(record: dict[str, Any]) -> dict[str, Any]:
    """Returns it with each field that its release did not write."""
    made = record["provenance"] | {"method": method_of(record)}
    return dict.fromkeys(_Result.__annotations__) | {"warnings": []} | record | {"provenance": made}


def damage_in(record: dict[str, Any]) -> str | None:
    try:
        _RESULT.validate_python(record)
    except ValidationError as error:
        fault = error.errors()[0]
        return f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}"
    if None in (record["grade"], record["score"]) and (
        record["grade"] or record["provenance"].get("method") != "measurement"
    ):
        return "its grade or score is missing"
    if any(
        len({len(each) for each in profile.values() if isinstance(each, list)}) > 1
        for profile in record["profiles"]
    ):
        return "a profile is cut short"
    return None
