"""How far HSIL lies from the margins of an excision. All shapes are in micrometres."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import shapely

from cervipath.domain.assessment import Polyline
from cervipath.domain.margins import Margin, MarginStatus, MeasuredMargin
from cervipath.domain.tissue import Tissue
from cervipath.grading import raster
from cervipath.grading.raster import Blob, Frame, Image, Mask
from cervipath.grading.thresholds import Rule

INVOLVED_WITHIN_UM = 50
_STEP_UM, _MOST_STEPS = 10, 5000
_LEAST_PIECE_UM2 = 50_000


@dataclass(frozen=True)
class Section:
    """What is known of a slide beyond its findings."""

    image: shapely.Geometry | None = None
    tissue: shapely.Geometry | None = None
    outlined: shapely.Geometry | None = None
    """The tissue that a pathologist outlined as HSIL, of which the findings may hold only part."""
    is_graded: bool = True


_UNKNOWN = Section()


def measure_margin(
    margin: Margin,
    line: shapely.Geometry,
    hsil: Sequence[shapely.Geometry],
    to_review: Sequence[shapely.Geometry],
    section: Section = _UNKNOWN,
) -> MeasuredMargin:
    """Returns a margin's status, and the distance to HSIL from the tissue's edge at its line."""
    is_off_image = section.image is not None and line.disjoint(section.image)
    if section.tissue and not is_off_image:
        line = _with_tissue_edge(line, shapely.GeometryCollection([section.tissue, *hsil]))
    nearest = min(hsil, key=line.distance, default=None)
    distance_um = math.inf if nearest is None else line.distance(nearest)
    is_outlined = section.outlined and line.distance(section.outlined) <= INVOLVED_WITHIN_UM
    if distance_um <= INVOLVED_WITHIN_UM:
        status = MarginStatus.INVOLVED
    elif is_off_image or not section.is_graded:
        status, nearest = MarginStatus.NOT_ASSESSED, None
    elif is_outlined or any(line.distance(each) < distance_um for each in to_review):
        status = MarginStatus.UNCERTAIN
    else:
        status = MarginStatus.CLEAR
    if nearest is None:
        return MeasuredMargin(margin, status, None, [])
    ends = shapely.get_coordinates(shapely.shortest_line(line, nearest))
    return MeasuredMargin(margin, status, round(distance_um, 1), ends.round(1).tolist())


def tissue_outlines_um(tissues: Image, cell_um: float) -> list[Polyline]:
    """Returns the edges that a margin can be of. A crumb beside a larger piece is none."""
    frame = Frame(cell_um, 0, 0)
    solid = raster.closed(tissues < Tissue.GLASS.value, frame.window(2 * _STEP_UM))
    edges = raster.outlines(solid, cv2.RETR_EXTERNAL)
    least = min(_LEAST_PIECE_UM2 / cell_um**2, max(map(cv2.contourArea, edges), default=0))
    kept = (cv2.approxPolyDP(each, 1, True)[:, 0] for each in edges if cv2.contourArea(each) >= least)
    return [frame.to_um(each) for each in kept]


def _with_tissue_edge(line: shapely.Geometry, tissue: shapely.Geometry) -> shapely.Geometry:
    """Returns the line with the edge of the tissue that faces it, since glass is no clearance."""
    step_um = max(_STEP_UM, line.length / _MOST_STEPS)
    found = [line, shapely.get_point(shapely.shortest_line(line, tissue), 1)]
    for part in shapely.get_parts(shapely.segmentize(line, step_um)):
        if len(points := shapely.get_coordinates(part)) > 1:
            edge = shapely.get_coordinates(shapely.shortest_line(shapely.points(points), tissue))[1::2]
            turn = ((edge - points) @ (1, 1j)) * (np.gradient(points, axis=0) @ (1, -1j))
            # An end that overshoots the tissue points away from it, and faces nothing.
            found += list(shapely.points(edge[np.abs(turn.imag) > np.abs(turn.real)]))
    return shapely.GeometryCollection(found)


def gland_depths_um(
    glands: Sequence[Blob], tissues: Image, piece: Mask, frame: Frame, rule: Rule
) -> list[float | None]:
    """From the mucosal surface to each one's deepest point. A cut edge of stroma is no surface."""
    if not glands:
        return []
    window = frame.window(2 * rule.rim_um)
    edge = piece & (cv2.erode(piece.view(np.uint8), np.ones((3, 3), np.uint8)) == 0)
    surface = edge & raster.dilated(raster.majority(tissues <= Tissue.ENDOCERVIX.value, window), window)
    if not surface.any():
        return [None] * len(glands)
    depths = raster.distance_to(surface)
    return [float(each.of(depths).max()) * frame.pixel_um for each in glands]
