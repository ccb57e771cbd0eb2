"""Telling base from surface, by what lies outside each point of an epithelium's outline."""

from dataclasses import dataclass

import cv2
import numpy as np

from cervipath.grading import raster
from cervipath.grading.compartments import BEYOND, BLOOD, EPITHELIUM, GLASS, STROMA
from cervipath.grading.raster import Blob, Frame, Image, Mask, Points
from cervipath.grading.thresholds import Rule

_RAY_STEPS = 24


class Side:
    """Plain integers, which NumPy compares faster than an enum."""

    BASE, PAPILLA, SURFACE, IMAGE_EDGE, CUT = range(5)


@dataclass(frozen=True, eq=False)
class Border:
    """The closed outlines of one sheet of epithelium, end to end."""

    points: Points
    smooth: Points
    normals: Points
    """Pointing out of the epithelium."""
    sides: Image
    loops: list[slice]

    def stretches(self, flags: Mask) -> list[Image]:
        return [
            run + loop.start for loop in self.loops if flags[loop].any() for run in raster.runs(flags[loop])
        ]


def trace_border(sheet: Blob, ground: Image, frame: Frame, rule: Rule) -> Border:
    """Cut ends still count as surface here: `mark_cut_ends` needs the distance to the base."""
    chains = raster.outlines(sheet.mask)
    points = np.concatenate(chains)
    sizes = np.array([len(chain) for chain in chains])
    starts = sizes.cumsum() - sizes
    first, size = starts.repeat(sizes), sizes.repeat(sizes)
    place = np.arange(len(points)) - first

    def along(values: Image, reach_um: float) -> Image:
        """Each point's neighbours on its own loop, in a new first axis."""
        reach = np.minimum(max(1.0, reach_um / frame.pixel_um), size / 6)
        offsets = np.rint(np.linspace(-1, 1, 5)[:, None] * reach).astype(np.intp)
        return values[first + (place + offsets) % size]

    near = along(points.astype(np.float32), rule.speckle_um)
    tangents = near[3] + near[4] - near[0] - near[1]
    normals = tangents[:, ::-1] * np.array([-1, 1], np.float32)
    normals /= np.maximum(np.hypot(normals[:, :1], normals[:, 1:]), 1e-6)

    origins = (points + np.array(sheet.box[:2])).astype(np.float32)
    view = _look_outward(origins, normals, ground, frame, rule)
    thin = along(view.enclosed, rule.papilla_width_um / 2).sum(axis=0) >= 2
    firm = along(view.firm, rule.rim_um).sum(axis=0) >= 3
    base = view.firm | (
        view.doubtful & ~_faces_away(points, normals, firm & ~thin, view.doubtful, sheet.mask)
    )
    base = along(base, rule.rim_um).sum(axis=0) >= 3
    sides = np.where(
        base, np.where(thin, Side.PAPILLA, Side.BASE), np.where(view.at_edge, Side.IMAGE_EDGE, Side.SURFACE)
    )
    loops = [slice(start, start + count) for start, count in zip(starts, sizes, strict=True)]
    return Border(points, near.mean(axis=0), normals, sides, loops)


@dataclass(frozen=True, eq=False)
class _View:
    firm: Mask
    """Rests on stroma."""
    doubtful: Mask
    """Faces a thin layer of stroma, or stroma across a gap: the base, unless the base is opposite."""
    enclosed: Mask
    """Meets epithelium again within the width of a papilla."""
    at_edge: Mask


def _look_outward(origins: Points, normals: Points, ground: Image, frame: Frame, rule: Rule) -> _View:
    step_um = rule.cleft_um / _RAY_STEPS
    reach = (1.5 + np.arange(_RAY_STEPS) * step_um / frame.pixel_um).astype(np.float32)
    seen = raster.sample(ground, origins + reach[:, None, None] * normals)
    stops = seen >= EPITHELIUM
    stops[0] &= seen[0] == BEYOND  # On a ragged outline the first step may not have left the epithelium.
    clear = ~np.logical_or.accumulate(stops)
    length = clear.sum(axis=0)
    end = seen[np.minimum(length, _RAY_STEPS - 1), np.arange(len(origins))]
    stroma, blood, glass = ((clear & (seen == kind)).sum(axis=0) * step_um for kind in (STROMA, BLOOD, GLASS))
    touching = (seen[:3] == GLASS).sum(axis=0) < 2
    enclosed = (end == EPITHELIUM) & (length * step_um <= rule.papilla_width_um)
    bearing = stroma > rule.rim_um
    unbroken = (stroma + blood > 2 * glass) & (enclosed | (bearing & (length < _RAY_STEPS)))
    firm = touching & ((stroma > rule.cover_um) | (unbroken & (stroma > 0)))
    return _View(firm, ~firm & (bearing | unbroken), enclosed, (end == BEYOND) & (glass == 0))


def _faces_away(points: Points, normals: Points, base: Mask, asked: Mask, sheet: Mask) -> Mask:
    """Which of the points asked about have their back to the base."""
    away = np.zeros(len(points), np.bool_)
    if base.any() and asked.any():
        elsewhere = ~raster.marked(sheet.shape, points[base])
        distance = cv2.distanceTransform(elsewhere.view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_5)
        away[asked] = (raster.gradient_at(distance, points[asked]) * normals[asked]).sum(axis=1) > 0.5
    return away


def mark_cut_ends(border: Border, depth_um: Image, frame: Frame, rule: Rule) -> None:
    """A cut end, or the wall of a tear, climbs steeply from near the base; a surface runs level."""
    whole_loops = {(loop.start, loop.stop - loop.start) for loop in border.loops}
    for stretch in border.stretches(border.sides >= Side.SURFACE):
        is_ring = (stretch[0], len(stretch)) in whole_loops
        for indices in (stretch, stretch[::-1]):
            depth = raster.sample(depth_um, border.points[indices])
            gain = depth - rule.cut_slope * frame.pixel_um * raster.arc_length(border.smooth[indices])
            if not is_ring:
                border.sides[indices[: gain.argmax() + 1]] = Side.CUT
            thin = depth < rule.torn_thickness_um
            for crossing in np.flatnonzero(thin[:-1] & ~thin[1:]):
                start = max(0, crossing - frame.window(rule.torn_thickness_um))
                foot = start + gain[start : crossing + 1].argmin()
                top = crossing + gain[crossing:].argmax()
                if gain[top] - gain[foot] > rule.speckle_um:
                    border.sides[indices[foot + 1 : top + 1]] = Side.CUT
