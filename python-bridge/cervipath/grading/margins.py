"""How far HSIL lies from the margins of an excision. All shapes are in micrometres."""

import math
from collections.abc import Sequence

import cv2
import numpy as np
import shapely

from cervipath.domain.margins import Margin, MarginStatus, MeasuredMargin
from cervipath.domain.tissue import Tissue
from cervipath.grading import raster
from cervipath.grading.raster import Blob, Frame, Image, Mask
from cervipath.grading.thresholds import Rule

INVOLVED_WITHIN_UM = 50


def measure_margin(
    margin: Margin,
    line: shapely.Geometry,
    hsil: Sequence[shapely.Geometry],
    to_review: Sequence[shapely.Geometry],
) -> MeasuredMargin:
    nearest = min(hsil, key=line.distance, default=None)
    distance_um = math.inf if nearest is None else line.distance(nearest)
    if distance_um <= INVOLVED_WITHIN_UM:
        status = MarginStatus.INVOLVED
    elif any(line.distance(each) < distance_um for each in to_review):
        status = MarginStatus.UNCERTAIN
    else:
        status = MarginStatus.CLEAR
    if nearest is None:
        return MeasuredMargin(margin, status, None, [])
    ends = shapely.get_coordinates(shapely.shortest_line(line, nearest))
    return MeasuredMargin(margin, status, round(distance_um, 1), ends.round(1).tolist())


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
