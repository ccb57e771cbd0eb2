"""A stored result's findings, profiles and lines, back in micrometres for drawing."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import shapely
import shapely.geometry

from cervipath.domain.assessment import Finding, Grade, Polyline, Profile, Reason
from cervipath.results.record import PROFILE_DIGITS, Record

Json = dict[str, Any]


@dataclass(frozen=True, eq=False)
class StoredFinding(Finding):
    """It keeps the words and the grade that its own release gave it."""

    stored_grade: Grade = Grade.REVIEW
    stored_pattern: str | None = None
    explanation: str = ""

    @property
    def grade(self) -> Grade:
        return self.stored_grade

    @property
    def pattern(self) -> str | None:
        return self.stored_pattern

    @property
    def sentence(self) -> str:
        return self.explanation or self.reason.sentence


def stored_findings(record: Record, objects: Json) -> list[Finding]:
    features = {int(f["properties"]["measurements"]["Finding"]): f for f in _features(objects, "finding")}
    return [_finding(each, features[each["number"]], record) for each in record["findings"]]


def stored_profiles(record: Record) -> list[Profile]:
    return [
        Profile(each["piece"], *(np.array(each[name], float) for name in PROFILE_DIGITS))
        for each in record["profiles"]
    ]


def stored_lines(record: Record, objects: Json, kind: str) -> list[Polyline]:
    """Returns the lines of a guide, or the edges of an area."""
    return [line for each in _features(objects, kind) for line in _lines(each, record)]


def _features(objects: Json, kind: str) -> list[Json]:
    return [each for each in objects["features"] if each["properties"]["metadata"]["cervipath"] == kind]


def _lines(feature: Json, record: Record) -> list[Polyline]:
    pixel_um = np.array([record["image"]["pixel_width_um"], record["image"]["pixel_height_um"]])
    parts = shapely.get_parts(shapely.geometry.shape(feature["geometry"]))
    return [shapely.get_coordinates(getattr(each, "exterior", each)) * pixel_um for each in parts]


def _finding(stored: Record, feature: Json, record: Record) -> Finding:
    first, *others = _lines(feature, record)
    names = "number", "piece", "x_um", "y_um", "length_um", "thickness_um", "involvement"
    is_known = stored["reason"] in list(Reason)
    return StoredFinding(
        **{name: stored[name] for name in names},
        reason=Reason(stored["reason"]) if is_known else Reason.UNCONVINCING,
        outline_um=first,
        other_outlines_um=tuple(others),
        suspicion=stored.get("suspicion"),
        gland_depth_um=stored.get("gland_depth_um"),
        is_repeat=stored.get("is_repeat", False),
        stored_grade=Grade(stored["grade"]),
        stored_pattern=stored.get("pattern"),
        explanation=feature["properties"]["metadata"].get("explanation", ""),
    )
