"""The stored records of a failure, of patch scores, of detected cells and of an evaluation."""

from typing import Any

import orjson
from pydantic import BaseModel

from cervipath.domain.assessment import Grade
from cervipath.domain.diagnosis import Diagnosis
from cervipath.results.record import FORMAT_VERSION


class SmallRecord(BaseModel):
    format_version: int = FORMAT_VERSION

    def to_bytes(self) -> bytes:
        return orjson.dumps(self.model_dump(), option=orjson.OPT_INDENT_2 | orjson.OPT_NON_STR_KEYS)


class FailureRecord(SmallRecord):
    """`failure.json`."""

    slide: str
    error: str


class PatchRecord(SmallRecord):
    """`scores.json`."""

    slide: str
    scores: dict[str, float] | None
    """None for a slide with no tissue."""
    stains: Any
    warnings: list[str] = []
    model_sha256: str
    threshold: float
    synthetic: bool


class CellRecord(SmallRecord):
    """`cells.json`."""

    slide: str
    score: float
    cells: int
    abnormal: int
    counts: dict[str, int]
    pixel_size_um: float
    warnings: list[str] = []
    model_sha256: str


class EvaluationRecord(SmallRecord):
    """`evaluation.json`. It gains `outdated` once a slide is graded again."""

    models: tuple[str, ...]
    grades: str
    """A digest of those that it judged."""
    counts: dict[str, tuple[int, int]]
    slides: int
    patients: int
    confusion: dict[Diagnosis, dict[Grade, int]]
    figures: dict[str, dict[str, float | None]]
    reliability: list[dict[str, int | float]]
    misses: list[str]
    overcalls: list[str]
    left_out: dict[str, list[str]]
    cautions: list[str]
