"""The lines and profiles that show what was measured."""

from collections.abc import Iterable, Sequence
from dataclasses import fields

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from cervipath.domain.assessment import Guides, Polyline, Profile
from cervipath.grading import raster
from cervipath.grading.borders import Border, Side
from cervipath.grading.heights import Heights
from cervipath.grading.raster import Frame, Image, Mask
from cervipath.grading.thresholds import LOWER_THIRD, Rule

PROFILE_STEP_UM = 25.0
_SOUNDING_STEPS = 48
_TOLERANCE_UM = 3.0
_FINELY_DRAWN_UM = 50_000


def trace_guides(sheet: Mask, border: Border, heights: Heights, frame: Frame, rule: Rule) -> Guides:
    shortest = rule.focus_span_um / 2 / frame.pixel_um
    known = sheet & ~heights.cropped

    def side(flags: Mask) -> tuple[Polyline, ...]:
        return tuple(frame.to_um(border.smooth[run]) for run in border.stretches(flags, shortest / 2))

    def level(height: float) -> tuple[Polyline, ...]:
        chains = [chain for chain in raster.outlines(heights.height <= height) if len(chain) > shortest]
        parts = [chain[run] for chain in chains for run in raster.runs(known[chain[:, 1], chain[:, 0]])]
        return tuple(frame.to_um(part) for part in parts if len(part) > shortest)

    base, surface = side(border.sides <= Side.PAPILLA), side(border.sides == Side.SURFACE)
    return Guides(base, level(LOWER_THIRD), level(2 * LOWER_THIRD), surface)


def join_guides(parts: Sequence[Guides], pixel_um: float) -> Guides:
    """All the lines, simplified just enough to stay light in a report."""
    kinds = [[line for part in parts for line in getattr(part, kind.name)] for kind in fields(Guides)]
    length_um = sum(len(line) for lines in kinds for line in lines) * pixel_um
    tolerance_um = max(_TOLERANCE_UM, pixel_um) * min(2.5, max(1, length_um / _FINELY_DRAWN_UM))
    return Guides(*(tuple(simplified(line, tolerance_um) for line in lines) for lines in kinds))


def simplified(line: Polyline, tolerance_um: float, *, closed: bool = False) -> Polyline:
    simple = cv2.approxPolyDP(line.astype(np.float32), float(tolerance_um), closed)[:, 0]
    return simple.astype(np.float64) if len(simple) >= 2 + closed else line


def sound_profiles(
    piece: int, border: Border, heights: Heights, owner: Image, measured: Image, frame: Frame, rule: Rule
) -> Iterable[tuple[Profile, Image]]:
    """Sound the epithelium from its surface down. `owner` numbers the foci that count, from 1.

    `measured` holds the involvement at each cell. Each profile comes with the topmost focus at each sample.
    """
    thickness = heights.thickness((border.points[:, 1], border.points[:, 0]))
    plausible = (thickness > rule.rim_um) & (thickness <= rule.greatest_thickness_um)
    for stretch in border.stretches(
        plausible & (border.sides == Side.SURFACE), rule.focus_span_um / 2 / frame.pixel_um
    ):
        along_um = raster.arc_length(border.smooth[stretch]) * frame.pixel_um
        if along_um[-1] < rule.focus_span_um:
            continue
        distance_um = np.arange(PROFILE_STEP_UM / 2, along_um[-1], PROFILE_STEP_UM)
        stations = stretch[np.searchsorted(along_um, distance_um)]
        tops = border.points[stations]
        thickness_um = thickness[stations].astype(np.float64)
        down = -raster.gradient_at(heights.to_floor, tops) * thickness_um[:, None] / frame.pixel_um**2
        rays = tops + np.linspace(0, 1, _SOUNDING_STEPS)[:, None, None] * down
        owners = raster.sample(owner, rays)
        height = (raster.sample(heights.height, rays) * (owners > 0)).astype(np.float64)
        topmost = owners[height.argmax(axis=0), np.arange(len(tops))]
        x_um, y_um = frame.to_um(border.smooth[stations]).T
        highest = raster.sample(measured, rays).max(axis=0).astype(np.float64)
        spanning = _spanning(highest, round(rule.focus_span_um / PROFILE_STEP_UM))
        yield Profile(piece, distance_um, x_um, y_um, thickness_um, spanning), topmost


def _spanning(heights: Image, samples: int) -> Image:
    """Returns at each sample the greatest height that a run of so many keeps, as involvement is defined."""
    samples = min(max(samples, 1), len(heights))
    kept = np.pad(sliding_window_view(heights, samples).min(axis=1), samples - 1)
    return sliding_window_view(kept, samples).max(axis=1)
