"""A stored result as the pathologist has left it: findings with their marks, added lesions and margins."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import orjson
import shapely
import shapely.geometry

from cervipath.domain.assessment import UNREAD, Grade
from cervipath.domain.margins import Margin, MeasuredMargin, is_missed_hsil, margin_named
from cervipath.domain.result import Method
from cervipath.domain.tissue import Tissue, tissue_named
from cervipath.grading.margins import Section, measure_margin
from cervipath.reports.review import Mark, Review, is_overtaken
from cervipath.results.objects import OBJECTS_FILE
from cervipath.results.record import Record, method_of
from cervipath.slides.annotations import Annotation, read_annotations
from cervipath.support.errors import CervipathError

DRAWN_FILE = "drawn.geojson"
"""The pathologist's margins and added lesions."""
_GREEN = 0, 166, 81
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


@dataclass(frozen=True)
class Reviewed:
    review: Review | None = None
    findings: Sequence[MarkedFinding] = ()
    added_um: Sequence[shapely.Geometry] = ()
    lines_um: Sequence[tuple[Margin, shapely.Geometry]] = ()
    middle_x_um: float = 0
    """Of the slide."""
    section: Section = field(default_factory=Section)

    @cached_property
    def _is_overruled(self) -> bool:
        """The diagnosis is of no HSIL, and no later run has found worse than the pathologist saw."""
        if not (self.review and (last := self.review.latest)) or self.review.rescanned:
            return False
        term = (self.review.own or last).term
        worst = min((each.automatic_grade for each in self.findings), key=lambda g: g.rank, default=None)
        return term.grade in (Grade.LSIL, Grade.NO_SIL) and not is_overtaken(
            worst, last.automatic_grade, term.grade
        )

    def _standing(self, grade: Grade) -> list[MarkedFinding]:
        return [] if self._is_overruled else [each for each in self.findings if each.grade == grade]

    @property
    def _hsil(self) -> list[MarkedFinding]:
        """With what the pathologist outlined as HSIL, even if it could not be measured."""
        return self._standing(Grade.HSIL) + [
            each for each in self._standing(Grade.REVIEW) if each.is_outlined
        ]

    @cached_property
    def margins(self) -> list[MeasuredMargin]:
        hsil, doubtful = (
            [each.shape_um for each in some] for some in (self._hsil, self._standing(Grade.REVIEW))
        )
        section = replace(self.section, outlined=None) if self._is_overruled else self.section
        measured = (
            measure_margin(*each, [*hsil, *self.added_um], doubtful, section) for each in self.lines_um
        )
        return sorted(measured, key=lambda each: (list(Margin).index(each.margin), each.distance_um or 0))

    @property
    def longest_hsil_um(self) -> float | None:
        added = (round(2 * shapely.minimum_bounding_radius(each), 1) for each in self.added_um)
        return max([*(each.length_um for each in self._hsil), *added], default=None)

    @property
    def gland_depth_um(self) -> float | None:
        """A gland can only ever be Review, so it counts on a slide with HSIL, or once it is accepted."""
        counted = self._standing(Grade.HSIL) + [
            each
            for each in self._standing(Grade.REVIEW)
            if self.longest_hsil_um or (each.mark and each.mark.action == "accepted")
        ]
        return max(filter(None, (each.gland_depth_um for each in counted)), default=None)


def read_reviewed(folder: Path, record: Record, review: Review | None, with_shapes: bool = False) -> Reviewed:
    if "error" in record:
        return Reviewed(review)
    drawn = read_annotations(folder / DRAWN_FILE) if (folder / DRAWN_FILE).is_file() else []
    if not (drawn or with_shapes or (review and review.marks)):
        return reviewed_result(record, None, drawn, review)
    try:
        return reviewed_result(record, orjson.loads((folder / OBJECTS_FILE).read_bytes()), drawn, review)
    except (
        OSError,
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        shapely.errors.ShapelyError,
    ) as error:
        raise CervipathError(
            f"Cannot read {folder / OBJECTS_FILE} ({error!r}). Grade the slide again."
        ) from error


def reviewed_result(
    record: Record, objects: dict[str, Any] | None, drawn: Sequence[Annotation], review: Review | None
) -> Reviewed:
    def in_um(shape: shapely.Geometry) -> shapely.Geometry:
        pixel_um = np.array([record["image"]["pixel_width_um"], record["image"]["pixel_height_um"]])
        return shapely.transform(shape, lambda xy: xy * pixel_um)

    shapes = {
        int(each["properties"]["measurements"]["Finding"]): in_um(shapely.geometry.shape(each["geometry"]))
        for each in (objects["features"] if objects else ())
        if each["properties"]["metadata"]["cervipath"] == "finding"
    }
    findings = []
    for each in record["findings"]:
        shape = shapes[each["number"]] if objects else None
        mark = next((m for m in reversed(review.marks if review else ()) if _covers(m, each, shape)), None)
        sizes = each["length_um"], each.get("gland_depth_um")
        is_outlined = method_of(record) == Method.MEASUREMENT and each["reason"] not in UNREAD
        findings.append(MarkedFinding(each["number"], Grade(each["grade"]), *sizes, shape, is_outlined, mark))
    drawn = [each for each in drawn if not each.geometry.is_empty]
    added = [in_um(each.geometry) for each in drawn if is_missed_hsil(each.class_name)]
    lines = [(margin, in_um(each.geometry)) for each in drawn if (margin := margin_named(each.class_name))]
    image = in_um(shapely.box(0, 0, record["image"]["width"], record["image"]["height"]))
    tissue, outlined = (
        in_um(shapely.geometry.shape(objects[name])) if objects and lines and objects.get(name) else None
        for name in ("tissue", "outlined")
    )
    section = Section(image, tissue, outlined, is_graded=record["grade"] is not None)
    return Reviewed(review, findings, added, lines, image.bounds[2] / 2, section)


def drawn_objects(drawn: Sequence[Annotation]) -> bytes:
    features = [
        {
            "type": "Feature",
            "geometry": shapely.geometry.mapping(each.geometry),
            "properties": {
                "objectType": "annotation",
                "classification": {"name": each.class_name, "color": _GREEN},
            },
        }
        for each in drawn
    ]
    return orjson.dumps({"type": "FeatureCollection", "features": features})


def _covers(mark: Mark, finding: Record, shape_um: shapely.Geometry) -> bool:
    """A later run's finding keeps its mark only if it is plainly the same one."""
    return (
        mark.reason == finding["reason"]
        and finding["length_um"] <= _MOST_GROWTH * mark.length_um
        and math.dist(shape_um.centroid.coords[0], (mark.x_um, mark.y_um)) <= _SAME_WITHIN_UM
    )
