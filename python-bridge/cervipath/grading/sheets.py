"""Assessing one connected sheet of squamous epithelium."""

from collections import Counter
from dataclasses import dataclass, field, replace

import numpy as np

from cervipath.domain.assessment import Guides, Profile, Reason
from cervipath.grading import raster
from cervipath.grading.borders import Side, trace_border
from cervipath.grading.compartments import Compartments
from cervipath.grading.foci import Focus, Gauge, unmeasured
from cervipath.grading.heights import measure_depths, measure_heights
from cervipath.grading.raster import Blob, Frame, Mask
from cervipath.grading.thresholds import LOWER_THIRD, Rule
from cervipath.grading.tracing import PROFILE_STEP_UM, simplified, sound_profiles, trace_guides


@dataclass(frozen=True, eq=False)
class Sheet:
    foci: list[Focus]
    settled: Mask
    """Where high-grade pixels are harmless or already reported, and so do not count as scatter."""
    profiles: list[Profile] = field(default_factory=list)
    guides: Guides = field(default_factory=Guides)
    lower_third: Mask | None = None
    """Where a height was measured, and is too low to matter."""


def assess_sheet(piece: int, sheet: Blob, compartments: Compartments, frame: Frame, rule: Rule) -> Sheet:
    """`frame` is that of the sheet's box."""
    high_grade = compartments.high_grade[sheet.box.slices] & sheet.mask
    border = trace_border(sheet, compartments.ground, frame, rule)
    cropped = Reason.AT_IMAGE_EDGE if (border.sides == Side.IMAGE_EDGE).any() else None
    if np.count_nonzero(border.sides <= Side.PAPILLA) * frame.pixel_um < rule.narrow_span_um:
        return _unmeasurable(high_grade, np.zeros_like(high_grade), cropped or Reason.DETACHED, frame, rule)

    if not (high_grade.any() or (border.sides == Side.SURFACE).any()):
        return Sheet([], high_grade)

    to_base, to_floor = measure_depths(sheet.mask, border, frame)
    heights = measure_heights(sheet.mask, border, to_base, to_floor, frame, rule)
    if heights is None:
        is_filled = np.count_nonzero(high_grade) > rule.filled_share * np.count_nonzero(sheet.mask)
        basal = sheet.mask & (to_base <= (0 if is_filled else rule.cuff_um))
        return _unmeasurable(high_grade, basal, cropped or Reason.IN_GLAND, frame, rule)

    gauge = Gauge(sheet.mask, high_grade, border, heights, frame, rule)
    settled = sheet.mask & (heights.height <= LOWER_THIRD)
    foci = _judge_foci(gauge, settled) if high_grade.any() else []
    # The last number goes to the basal band, which a profile shows even where it is no finding.
    owner = (high_grade & (heights.height <= LOWER_THIRD)) * np.uint16(len(foci) + 1)
    measured = heights.height * (owner > 0)
    for number, focus in reversed(list(enumerate(foci, 1))):
        focus.blob.paint(owner, number)
        if focus.spanned is not None:
            crop = measured[focus.blob.box.slices]
            np.maximum(crop, focus.spanned, out=crop)
    soundings = list(sound_profiles(piece, border, heights, owner, measured, frame, rule))
    # A span is straight, so it falls short of a long focus that follows a curve.
    samples = Counter(number for _, topmost in soundings for number in topmost.tolist())
    foci = [_along_curve(focus, samples[number], frame, rule) for number, focus in enumerate(foci, 1)]
    guides = trace_guides(sheet.mask, border, heights, frame, rule) if soundings or foci else Guides()
    profiles = [each for each, _ in soundings]
    lower_third = sheet.mask & heights.upright & (heights.height <= LOWER_THIRD)
    return Sheet(list(map(gauge.with_roots, foci)), settled, profiles, guides, lower_third)


def _along_curve(focus: Focus, samples: int, frame: Frame, rule: Rule) -> Focus:
    """A ragged surface is far longer than what lies under it, so the focus's own outline sets a limit."""
    focus = replace(focus, surface_um=samples * PROFILE_STEP_UM)
    if focus.length_um < rule.straight_focus_um:
        return focus
    edge = simplified(frame.to_um(focus.blob.outline), PROFILE_STEP_UM, closed=True)
    around_um = float(raster.arc_length(np.vstack([edge, edge[:1]]))[-1])
    return replace(focus, length_um=max(focus.length_um, min(focus.surface_um - PROFILE_STEP_UM, around_um)))


def _unmeasurable(high_grade: Mask, settled: Mask, reason: Reason, frame: Frame, rule: Rule) -> Sheet:
    blobs = list(raster.blobs(high_grade & ~settled, rule.focus_area_um2 / frame.pixel_um**2))
    for blob in blobs:
        blob.paint(settled, True)
    return Sheet([unmeasured(blob, reason, frame) for blob in blobs], settled)


def _judge_foci(gauge: Gauge, settled: Mask) -> list[Focus]:
    """Marks in `settled` what it has dealt with."""
    frame, rule = gauge.frame, gauge.rule
    foci = []
    raised = gauge.raised()
    reported, measured = np.zeros((2, *raised.shape), np.bool_)
    for blob in raster.blobs(raised, rule.papilla_area_um2 / frame.pixel_um**2):
        if gauge.is_basal(blob) or gauge.is_film(blob):
            blob.paint(settled, True)
        elif focus := gauge.judge(blob):
            foci.append(focus)
            focus.blob.paint(reported, True)
            blob.paint(measured, focus.reason == Reason.ABOVE_LOWER_THIRD)
    if gauge.heights.has_papillae:
        foci += _merged_cuffs(gauge, reported)
    settled |= reported

    low = measured | (gauge.high_grade & ~raised & ~reported)
    for blob in raster.blobs(low, rule.focus_span_um / frame.pixel_um):
        if not blob.of(measured).any() and (focus := gauge.judge_low(blob)):
            foci.append(focus)
    return foci


def _merged_cuffs(gauge: Gauge, reported: Mask) -> list[Focus]:
    """Among crowded papillae, or inflammation taken for them, every point is near a base.

    No height then passes a third, but high-grade tissue still fills the epithelium round its middle.
    """
    heights, frame, rule = gauge.heights, gauge.frame, gauge.rule
    filled = raster.denser(
        gauge.high_grade, gauge.sheet, frame.window(2 * rule.focus_span_um), rule.crowded_share
    )
    filled &= gauge.sheet
    filled[filled] = heights.to_floor[filled] > rule.merged_cuffs_height * (
        heights.to_floor[filled] + heights.to_surface[filled]
    )
    filled = raster.closed(filled, frame.window(rule.papilla_width_um))
    blobs = raster.blobs(filled, rule.focus_area_um2 / frame.pixel_um**2)
    wider_than_a_cuff = (blob for blob in blobs if gauge.span_um(blob.outline) >= rule.merged_cuffs_um)
    foci = [
        unmeasured(blob, Reason.PATCHY, frame) for blob in wider_than_a_cuff if not blob.of(reported).any()
    ]
    for focus in foci:
        focus.blob.paint(reported, True)
    return foci
