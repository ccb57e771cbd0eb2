"""A stored result as the pathologist has left it: findings with their marks, and what was drawn."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import shapely
import shapely.geometry

from cervipath.domain.assessment import UNREAD, Grade
from cervipath.domain.margins import Lesion, Margin, margin_named
from cervipath.domain.result import Method
from cervipath.domain.tissue import Tissue, tissue_named
from cervipath.grading.margins import Section
from cervipath.results.record import Record, method_of
from cervipath.review.drawn import added_lesion, lesion_named, may_be_lesion, may_be_margin
from cervipath.review.events import Automatic, Mark
from cervipath.slides.annotations import Annotation

_SAME_WITHIN_UM, _MOST_GROWTH = 25, 1.25


class MarkedFinding(NamedTuple):
    number: int
    automatic_grade: Grade
    length_um: float
    gland_depth_um: float | None
    shape_um: shapely.Geometry | None
    """Read only where something needs it."""
    is_outlined: bool = False
    """It lies in an outline of the pathologist's, in a measurement."""
    mark: Mark | None = None

    @property
    def grade(self) -> Grade | None:
        """None once it is dismissed, or reclassified as no lesion. An unknown class clears nothing."""
        if self.mark and self.mark.is_dismissal:
            return None
        tissue = tissue_named(self.mark.class_name) if self.mark and self.mark.class_name else None
        if tissue is None:
            return self.automatic_grade
        return {Tissue.HSIL: Grade.HSIL, Tissue.LSIL: Grade.LSIL}.get(tissue)

    @property
    def is_hsil(self) -> bool:
        """With what the pathologist outlined as HSIL, even if it could not be measured."""
        return self.grade == Grade.HSIL or (self.grade == Grade.REVIEW and self.is_outlined)

    @property
    def is_affirmed(self) -> bool:
        return bool(self.grade and self.mark and self.mark.action in ("accepted", "reclassified"))


@dataclass(frozen=True)
class Evidence:
    """All shapes are in micrometres."""

    findings: Sequence[MarkedFinding] = ()
    added: Sequence[tuple[Lesion, shapely.Geometry]] = ()
    lines: Sequence[tuple[Margin, shapely.Geometry]] = ()
    unclassed: Sequence[shapely.Geometry] = ()
    """What could be a further margin."""
    low_grade: shapely.Geometry | None = None
    """All such change, of which the findings may be only examples."""
    section: Section = field(default_factory=Section)
    ungraded: Sequence[shapely.Geometry] = ()
    """What is drawn and may mark HSIL, but had no part in the grade."""

    def added_as(self, lesion: Lesion) -> list[shapely.Geometry]:
        return [shape for kind, shape in self.added if kind == lesion]


def affirmed_by(mark: Mark) -> Lesion | None:
    """Returns the high-grade lesion that a mark says is there."""
    if mark.action == "reclassified":
        is_hsil = tissue_named(mark.class_name or "") == Tissue.HSIL
        return Lesion.HSIL if is_hsil else lesion_named(mark.class_name)
    is_lesion = mark.action == "accepted" and mark.grade != Grade.LSIL and mark.reason not in UNREAD
    return Lesion.HSIL if is_lesion else None


def automatic_of(record: Record) -> Automatic | None:
    """Returns None for a slide that failed."""
    if "error" in record:
        return None
    return Automatic(
        grade=record["grade"],
        score=record["score"],
        probability=record.get("probability"),
        method=method_of(record),
        model=record["provenance"]["classifier_name"],
        model_sha256=record["provenance"]["classifier_sha256"],
        pixel_size_um=record["image"]["pixel_width_um"],
    )


def gather_evidence(
    record: Record, objects: dict[str, Any] | None, drawn: Sequence[Annotation], marks: Sequence[Mark]
) -> Evidence:
    """`objects` may be left out where nothing is drawn or marked."""

    def in_um(shape: shapely.Geometry) -> shapely.Geometry:
        pixel_um = np.array([record["image"]["pixel_width_um"], record["image"]["pixel_height_um"]])
        return shapely.transform(shape, lambda xy: xy * pixel_um)

    def area(geometry: dict[str, Any] | None) -> shapely.Geometry | None:
        return in_um(shapely.geometry.shape(geometry)) if geometry else None

    def features(kind: str) -> list[dict[str, Any]]:
        every = () if objects is None else objects["features"]
        return [each for each in every if each["properties"]["metadata"]["cervipath"] == kind]

    shapes = {
        int(f["properties"]["measurements"]["Finding"]): area(f["geometry"]) for f in features("finding")
    }
    findings, latest_first = [], sorted(marks, key=lambda each: each.when, reverse=True)
    for each in record["findings"]:
        shape = shapes[each["number"]] if objects else None
        mark = next((mark for mark in latest_first if _covers(mark, each, shape)), None)
        sizes = each["length_um"], each.get("gland_depth_um")
        is_outlined = method_of(record) == Method.MEASUREMENT and each["reason"] not in UNREAD
        findings.append(MarkedFinding(each["number"], Grade(each["grade"]), *sizes, shape, is_outlined, mark))
    drawn = [each for each in drawn if not each.geometry.is_empty]
    lines = [(margin, in_um(each.geometry)) for each in drawn if (margin := margin_named(each.class_name))]
    # These three are large, and only margins need them.
    tissue, outlined = (
        area(objects.get(name)) if objects and lines else None for name in ("tissue", "outlined")
    )
    low_grade = next((area(each["geometry"]) for each in features("low_grade") if lines), None)
    image = in_um(shapely.box(0, 0, record["image"]["width"], record["image"]["height"]))
    return Evidence(
        findings,
        [(lesion, in_um(each.geometry)) for each in drawn if (lesion := added_lesion(each))]
        + [(lesion, f.shape_um) for f in findings if f.mark and (lesion := lesion_named(f.mark.class_name))],
        lines,
        [in_um(each.geometry) for each in drawn if may_be_margin(each)],
        low_grade,
        Section(image, tissue, outlined, is_graded=record["grade"] is not None),
        [in_um(each.geometry) for each in drawn if _is_ungraded(each, method_of(record))],
    )


def _is_ungraded(drawn: Annotation, method: Method) -> bool:
    """A model uses no annotation, and beside one an unclassed area is a frame and no outline."""
    if method == Method.MODEL:
        return drawn.tissue == Tissue.HSIL
    return may_be_lesion(drawn) and not (drawn.tissue == Tissue.HSIL and drawn.geometry.area)


def _covers(mark: Mark, finding: Record, shape_um: shapely.Geometry) -> bool:
    """A later run's finding keeps its mark only if it is plainly the same one."""
    return (
        mark.reason == finding["reason"]
        and (mark.length_um is None or finding["length_um"] <= _MOST_GROWTH * mark.length_um)
        and math.dist(shape_um.centroid.coords[0], (mark.x_um, mark.y_um)) <= _SAME_WITHIN_UM
    )
