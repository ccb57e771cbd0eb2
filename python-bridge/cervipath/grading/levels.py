"""Recognising the same place on several levels of one block."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache

import cv2
import numpy as np

from cervipath.domain.assessment import Finding
from cervipath.grading import raster
from cervipath.grading.compartments import is_squamous
from cervipath.grading.raster import Frame, Image, Points

_GRID_UM = 40
_LEAST_PIECE_UM2, _MOST_AREA_RATIO = 200_000, 1.35
_LEAST_TISSUE_OVERLAP, _LEAST_EPITHELIUM_OVERLAP = 0.8, 0.7
_SAME_PLACE_UM = 250
_ANGLES = range(0, 360, 10)


class _Silhouette:
    """A piece's tissue and epithelium on a coarse square, centred on the piece."""

    def __init__(self, outline: Points, tissues: Image, frame: Frame) -> None:
        box = raster.box_round(outline, 0, tissues.shape)
        inside = raster.enclosed(outline, box)
        planes = np.dstack([inside, inside & is_squamous(tissues[box.slices])]).astype(np.float32)
        scale = frame.pixel_um / _GRID_UM
        self._planes = cv2.resize(planes, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        moments = cv2.moments(self._planes[..., 0])
        self._middle = moments["m10"] / moments["m00"], moments["m01"] / moments["m00"]
        self.middle_um = frame.within(box).to_um(np.array(self._middle) / scale)
        self.side = int(1.5 * max(self._planes.shape[:2]))

    def turned(self, angle: float, side: int) -> Image:
        move = cv2.getRotationMatrix2D(self._middle, angle, 1)
        move[:, 2] += side / 2 - np.array(self._middle)
        return cv2.warpAffine(self._planes, move, (side, side))


def mark_repeats(
    findings: Sequence[Finding], outlines: Sequence[Points], tissues: Image, frame: Frame
) -> list[Finding]:
    """Returns the findings, with each suspect marked that a more suspect one shows on a like piece."""
    areas_um2 = [cv2.contourArea(each) * frame.pixel_um**2 for each in outlines]
    silhouette = cache(lambda piece: _Silhouette(outlines[piece - 1], tissues, frame))

    @cache
    def carry(piece: int, other: int) -> Callable[[Points], Points] | None:
        small, large = sorted([areas_um2[piece - 1], areas_um2[other - 1]])
        if piece == other or small < _LEAST_PIECE_UM2 or large > _MOST_AREA_RATIO * small:
            return None
        return _alignment(silhouette(piece), silhouette(other))

    def shows(shown: Finding, finding: Finding) -> bool:
        move = carry(finding.piece, shown.piece)
        if move is None:
            return False
        there = move(np.array([finding.x_um, finding.y_um]))
        return bool(np.hypot(*(there - (shown.x_um, shown.y_um))) <= _SAME_PLACE_UM)

    marked: list[Finding] = []
    for each in sorted(findings, key=lambda each: (each.grade.rank, -(each.suspicion or 0))):
        is_repeat = each.is_flagged and any(shows(shown, each) for shown in marked if not shown.is_repeat)
        marked.append(replace(each, is_repeat=is_repeat))
    return marked


def _alignment(one: _Silhouette, other: _Silhouette) -> Callable[[Points], Points] | None:
    """Returns what carries a point of one piece to the other, if a turn makes them coincide."""
    side = max(one.side, other.side)
    fixed = other.turned(0, side)

    def overlaps(angle: float) -> Image:
        moved = one.turned(angle, side)
        return 2 * np.minimum(moved, fixed).sum(axis=(0, 1)) / ((moved + fixed).sum(axis=(0, 1)) + 1e-6)

    angle = max(_ANGLES, key=lambda each: overlaps(each).sum())
    angle = max(range(angle - 6, angle + 7, 2), key=lambda each: overlaps(each).sum())
    if (overlaps(angle) < (_LEAST_TISSUE_OVERLAP, _LEAST_EPITHELIUM_OVERLAP)).any():
        return None
    turn = cv2.getRotationMatrix2D((0, 0), angle, 1)[:, :2]
    return lambda point_um: turn @ (point_um - one.middle_um) + other.middle_um
