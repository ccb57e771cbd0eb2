"""Telling base from surface, by what lies outside each point of an epithelium's outline."""

from bisect import bisect
from dataclasses import dataclass
from functools import cache, cached_property

import cv2
import numpy as np

from cervipath.grading import raster
from cervipath.grading.compartments import BEYOND, EPITHELIUM, GLASS, LOOSE, STROMA
from cervipath.grading.raster import Blob, Frame, Image, Mask, Points
from cervipath.grading.thresholds import Rule

_RAY_STEPS = 24
_SPREAD = np.linspace(-1, 1, 5)[:, None]


class Side:
    """Plain integers, which NumPy compares faster than an enum."""

    BASE, PAPILLA, SURFACE, IMAGE_EDGE, CUT, UNDERSIDE = range(6)


@dataclass(frozen=True, eq=False)
class Border:
    """The closed outlines of one sheet of epithelium, end to end."""

    points: Points
    smooth: Points
    normals: Points
    """Pointing out of the epithelium."""
    sides: Image
    loops: list[slice]

    def stretches(self, flags: Mask, least_points: float = 1) -> list[Image]:
        counts = np.add.reduceat(flags, [loop.start for loop in self.loops], dtype=np.intp)
        loops = [self.loops[index] for index in np.flatnonzero(counts >= least_points)]
        return [
            run + loop.start for loop in loops for run in raster.runs(flags[loop]) if len(run) >= least_points
        ]

    @cached_property
    def is_tangential(self) -> bool:
        """The only stroma is papillae cut across. A single one is the core of a polyp."""
        return not (self.sides == Side.BASE).any() and len(self.stretches(self.sides == Side.PAPILLA)) > 1


def trace_border(sheet: Blob, ground: Image, frame: Frame, rule: Rule) -> Border:
    """Cut ends still count as surface here: `mark_cut_ends` needs the distance to the base."""
    chains = raster.outlines(sheet.mask)
    points = np.concatenate(chains)
    sizes = np.array([len(chain) for chain in chains])
    starts = sizes.cumsum() - sizes
    first, size = starts.repeat(sizes), sizes.repeat(sizes)
    place = np.arange(len(points)) - first

    @cache
    def neighbours(reach_um: float) -> Image:
        """Five points spread along each point's own loop, in a new first axis."""
        reach = np.minimum(max(1.0, reach_um / frame.pixel_um), size / 6)
        return first + (place + np.rint(_SPREAD * reach).astype(np.intp)) % size

    def prevails(flags: Mask, reach_um: float, share: float = 0.5) -> Mask:
        return flags[neighbours(reach_um)].sum(axis=0, dtype=np.uint8) >= share * len(_SPREAD)

    near = points.astype(np.float32).take(neighbours(rule.speckle_um), axis=0)
    tangents = near[3] + near[4] - near[0] - near[1]
    normals = tangents[:, ::-1] * np.array([-1, 1], np.float32)
    normals /= np.maximum(np.hypot(normals[:, :1], normals[:, 1:]), 1e-6)

    origins = (points + np.array(sheet.box[:2])).astype(np.float32)
    view = _look_outward(origins, normals, ground, frame, rule)
    thin = prevails(view.enclosed, rule.papilla_width_um / 2, rule.papilla_edge_share)
    firm = prevails(view.firm, rule.rim_um)
    base = view.firm | (view.doubtful & ~_faces_away(points, normals, firm & ~thin, view.doubtful, rule))
    base = prevails(base, rule.rim_um)
    # A short stretch amid free surface is a rim seen edge-on.
    base &= prevails(base, rule.focus_span_um / 2)
    sides = np.where(
        base, np.where(thin, Side.PAPILLA, Side.BASE), np.where(view.at_edge, Side.IMAGE_EDGE, Side.SURFACE)
    )
    loops = [slice(start, start + count) for start, count in zip(starts, sizes, strict=True)]
    border = Border(points, near.mean(axis=0), normals, sides, loops)
    _clear_false_bases(border, frame, rule)
    return border


def _clear_false_bases(border: Border, frame: Frame, rule: Rule) -> None:
    """A fleck of stroma in a notch of the surface would pass for a papilla, and lower the heights."""
    rings = {(loop.start, loop.stop - loop.start) for loop in border.loops}
    stretches = [
        each for each in border.stretches(border.sides <= Side.PAPILLA) if (each[0], len(each)) not in rings
    ]
    short = [each for each in stretches if len(each) * frame.pixel_um < rule.false_base_um]
    floor, doubted = border.sides == Side.BASE, np.zeros(len(border.sides), np.bool_)
    for stretch in short:
        floor[stretch], doubted[stretch] = False, True
    away = _faces_away(border.points, border.normals, floor, doubted, rule)
    for stretch in short:
        if away[stretch].any():
            border.sides[stretch] = Side.SURFACE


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
    stroma, loose, glass = ((clear & (seen == kind)).sum(axis=0) * step_um for kind in (STROMA, LOOSE, GLASS))
    touching = (seen[:3] == GLASS).sum(axis=0) < 2
    enclosed = (end == EPITHELIUM) & (length * step_um <= rule.papilla_width_um)
    bearing = stroma > rule.rim_um
    unbroken = (glass < rule.gap_share * (stroma + loose + glass)) & (
        enclosed | (bearing & (length < _RAY_STEPS))
    )
    firm = touching & ((stroma > rule.cover_um) | (unbroken & (stroma > 0)))
    return _View(firm, ~firm & (bearing | unbroken), enclosed, (end == BEYOND) & (glass == 0))


def _faces_away(points: Points, normals: Points, base: Mask, asked: Mask, rule: Rule) -> Mask:
    """Which of the points asked about have their back to the base."""
    away = np.zeros(len(points), np.bool_)
    if base.any() and asked.any():
        # Only the direction matters, so a coarse grid will do.
        cells = points // 3 + 1
        elsewhere = ~raster.marked(tuple(cells.max(axis=0)[::-1] + 2), cells[base])
        distance = cv2.distanceTransform(elsewhere.view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_5)
        away[asked] = (raster.gradient_at(distance, cells[asked]) * normals[asked]).sum(
            axis=1
        ) > rule.facing_cosine
    return away


def mark_cut_ends(border: Border, depth_um: Image, frame: Frame, rule: Rule) -> None:
    """A cut end, or the wall of a tear, climbs steeply from near the base; a surface runs level.

    `gain` is the climb in excess of the slope, so a cut ends where that peaks, however ragged it is.
    """
    longest = frame.window(rule.greatest_thickness_um)
    whole_loops = {(loop.start, loop.stop - loop.start) for loop in border.loops}
    for stretch in border.stretches(border.sides >= Side.SURFACE):
        is_ring = (stretch[0], len(stretch)) in whole_loops
        if is_ring and _is_blister(border, stretch, depth_um, frame, rule):
            border.sides[stretch] = Side.CUT
            continue
        for indices in (stretch, stretch[::-1]):
            depth = raster.sample(depth_um, border.points[indices])
            gain = depth - rule.cut_slope * frame.pixel_um * raster.arc_length(border.smooth[indices])
            if not is_ring:
                cut = indices[: gain[:longest].argmax() + 1]
                is_long = len(cut) * frame.pixel_um > rule.focus_span_um
                is_underside = is_long and _continues_base(border, cut, frame, rule)
                border.sides[cut] = Side.UNDERSIDE if is_underside else Side.CUT
            thin = depth < rule.torn_thickness_um
            for crossing in np.flatnonzero(thin[:-1] & ~thin[1:]).tolist():
                start = max(0, crossing - frame.window(rule.torn_thickness_um))
                foot = start + gain[start : crossing + 1].argmin()
                top = crossing + gain[crossing : crossing + longest].argmax()
                if gain[top] - gain[foot] > rule.speckle_um:
                    wall = indices[foot + 1 : top + 1]
                    border.sides[wall] = np.maximum(border.sides[wall], Side.CUT)


def _continues_base(border: Border, cut: Image, frame: Frame, rule: Rule) -> bool:
    """A cut end turns a corner from the base. The underside of a loose flap runs straight on."""
    loop = border.loops[bisect(border.loops, cut[0], key=lambda each: each.start) - 1]
    reach = frame.window(rule.focus_span_um)
    near = loop.start + (cut[0] - loop.start + np.arange(-reach, reach + 1)) % (loop.stop - loop.start)
    base = border.normals[near[border.sides[near] == Side.BASE]].sum(axis=0)
    edge = border.normals[cut].sum(axis=0)
    return bool(base @ edge > rule.underside_cosine * np.hypot(*base) * np.hypot(*edge))


def _is_blister(border: Border, ring: Image, depth_um: Image, frame: Frame, rule: Rule) -> bool:
    """A lumen has the base behind it all round. A hole within the epithelium has a roof that faces it."""
    points = border.points[ring]
    climb = (raster.gradient_at(depth_um, points) * border.normals[ring]).sum(axis=1) / frame.pixel_um
    return raster.is_hole(points) and bool(np.mean(climb < -rule.facing_cosine) > rule.blister_roof_share)
