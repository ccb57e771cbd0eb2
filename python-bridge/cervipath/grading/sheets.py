"""Assessing one connected sheet of squamous epithelium."""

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
from cervipath.grading.tracing import PROFILE_STEP_UM, sound_profiles, trace_guides


@dataclass(frozen=True, eq=False)
class Sheet:
    foci: list[Focus]
    settled: Mask
    """Where high-grade pixels are harmless or already reported, and so do not count as scatter."""
    profiles: list[Profile] = field(default_factory=list)
    guides: Guides = field(default_factory=Guides)


def assess_sheet(piece: int, sheet: Blob, compartments: Compartments, frame: Frame, rule: Rule) -> Sheet:
    """`frame` is that of the sheet's box."""
    high_grade = compartments.high_grade[sheet.box.slices] & sheet.mask
    border = trace_border(sheet, compartments.ground, frame, rule)
    loose = Reason.AT_IMAGE_EDGE if (border.sides == Side.IMAGE_EDGE).any() else None
    if np.count_nonzero(border.sides <= Side.PAPILLA) * frame.pixel_um < rule.narrow_span_um:
        return _unmeasurable(high_grade, np.zeros_like(high_grade), loose or Reason.DETACHED, frame, rule)

    to_base, to_floor = measure_depths(sheet.mask, border, frame)
    heights = measure_heights(sheet.mask, border, to_base, to_floor, frame, rule)
    if heights is None:
        is_filled = 2 * np.count_nonzero(high_grade) > np.count_nonzero(sheet.mask)
        basal = sheet.mask & (to_base <= (0 if is_filled else rule.cuff_um))
        return _unmeasurable(high_grade, basal, loose or Reason.IN_GLAND, frame, rule)

    gauge = Gauge(heights, frame, rule)
    settled = sheet.mask & (heights.height <= LOWER_THIRD)
    foci = _judge_foci(gauge, sheet.mask, high_grade, settled) if high_grade.any() else []
    owner = np.zeros(sheet.mask.shape, np.uint16)
    for number, focus in reversed(list(enumerate(foci, 1))):
        focus.blob.paint(owner, number)
    soundings = list(sound_profiles(piece, border, heights, owner, frame, rule))
    # A span is straight, so it falls short of a long focus that follows a curve.
    samples = sum(
        (np.bincount(top, minlength=len(foci) + 1) for _, top in soundings), np.zeros(len(foci) + 1)
    )
    foci = [
        replace(focus, length_um=max(focus.length_um, float(count - 1) * PROFILE_STEP_UM))
        for focus, count in zip(foci, samples[1:], strict=True)
    ]
    guides = trace_guides(sheet.mask, border, heights, frame, rule) if soundings else Guides()
    return Sheet(foci, settled, [profile for profile, _ in soundings], guides)


def _unmeasurable(high_grade: Mask, settled: Mask, reason: Reason, frame: Frame, rule: Rule) -> Sheet:
    blobs = list(raster.blobs(high_grade & ~settled, rule.focus_area_um2 / frame.pixel_um**2))
    for blob in blobs:
        blob.paint(settled, True)
    return Sheet([unmeasured(blob, reason, frame) for blob in blobs], settled)


def _judge_foci(gauge: Gauge, sheet: Mask, high_grade: Mask, settled: Mask) -> list[Focus]:
    """Marks in `settled` what it has dealt with."""
    frame, rule = gauge.frame, gauge.rule
    foci = []
    raised, reported = gauge.raised(high_grade), np.zeros_like(sheet)
    for blob in raster.blobs(raised, rule.papilla_area_um2 / frame.pixel_um**2):
        if gauge.is_basal(blob) or gauge.is_film(blob):
            blob.paint(settled, True)
        elif focus := gauge.judge(blob):
            foci.append(focus)
            blob.paint(reported, True)
    if gauge.heights.to_floor is not gauge.heights.to_base:
        foci += _merged_cuffs(gauge, sheet, high_grade, reported)
    settled |= reported

    for blob in raster.blobs(high_grade & (reported | ~raised), 2 * rule.focus_span_um / frame.pixel_um):
        if not blob.of(reported).any() and (focus := gauge.judge_low(blob)):
            foci.append(focus)
    return foci


def _merged_cuffs(gauge: Gauge, sheet: Mask, high_grade: Mask, reported: Mask) -> list[Focus]:
    """Between crowded papillae every point is near a base, though no maturing epithelium is left."""
    heights, frame, rule = gauge.heights, gauge.frame, gauge.rule
    upper = sheet & (2 * heights.to_floor > heights.to_surface)
    window = frame.window(2 * rule.focus_span_um)
    filled = raster.share(high_grade & upper, window) > np.float32(rule.crowded_share) * raster.share(
        upper, window
    )
    blobs = raster.blobs(
        filled & upper & (heights.to_floor > rule.cuff_um), rule.focus_area_um2 / frame.pixel_um**2
    )
    foci = [unmeasured(blob, Reason.TANGENTIAL, frame) for blob in blobs if not blob.of(reported).any()]
    for focus in foci:
        focus.blob.paint(reported, True)
    return foci
