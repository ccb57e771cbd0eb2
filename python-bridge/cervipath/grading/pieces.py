"""Finding the pieces of tissue, and assessing each on a crop of its own."""

from dataclasses import dataclass, field

import cv2
import numpy as np

from cervipath.domain.assessment import Finding, Grade, Guides, Piece, Profile, Reason
from cervipath.domain.tissue import Tissue
from cervipath.grading import raster
from cervipath.grading.compartments import find_compartments, is_squamous, is_tissue
from cervipath.grading.foci import Focus, unmeasured
from cervipath.grading.raster import Blob, Frame, Image, Mask, Points
from cervipath.grading.sheets import assess_sheet
from cervipath.grading.thresholds import Rule
from cervipath.grading.tracing import PROFILE_STEP_UM, simplified

_ROW_UM = 1000


@dataclass(eq=False)
class Evidence:
    findings: list[Finding] = field(default_factory=list)
    """Not yet numbered."""
    profiles: list[Profile] = field(default_factory=list)
    guides: list[Guides] = field(default_factory=list)
    has_epithelium: bool = False
    has_endocervix: bool = False

    @property
    def grade(self) -> Grade:
        clear = Grade.NO_SIL if self.has_epithelium else Grade.INSUFFICIENT
        return min((finding.grade for finding in self.findings), key=lambda grade: grade.rank, default=clear)


def find_pieces(tissues: Image, frame: Frame, rule: Rule) -> list[Points]:
    """Their outlines, in reading order."""
    tissue = is_tissue(tissues)
    # A low bar keeps frayed and speckled tissue in one piece.
    solid = raster.share(tissue, frame.window(rule.speckle_um)) > 255 // 4
    least_pixels = min(rule.focus_area_um2 / frame.pixel_um**2, np.count_nonzero(tissue) / 2)
    outlines = [
        each for each in raster.outlines(solid, cv2.RETR_EXTERNAL) if cv2.contourArea(each) >= least_pixels
    ]
    return sorted(outlines, key=lambda each: (each[0, 1] * frame.pixel_um // _ROW_UM, each[:, 0].min()))


def assess_piece(
    number: int, outline: Points, tissues: Image, frame: Frame, rule: Rule
) -> tuple[Piece, Evidence]:
    box = raster.box_round(outline, round(rule.cleft_um / frame.pixel_um) + 2, tissues.shape)
    tissues, frame = tissues[box.slices], frame.within(box)
    inside = raster.enclosed(outline, box)
    own = inside & is_tissue(tissues)
    evidence = Evidence()
    if (own & is_squamous(tissues)).any():
        evidence = _examine(number, tissues, inside, own, frame, rule)
    glands = raster.majority(own & (tissues == Tissue.ENDOCERVIX.value), frame.window(rule.speckle_um))
    evidence.has_endocervix = any(raster.blobs(glands, rule.epithelium_area_um2 / frame.pixel_um**2))
    x_um, y_um = frame.to_um(_anchor(inside)).tolist()
    length_um = sum(len(profile.height) for profile in evidence.profiles) * PROFILE_STEP_UM
    return Piece(number, evidence.grade, x_um, y_um, frame.area_um2(own) / 1e6, length_um), evidence


def _examine(number: int, tissues: Image, inside: Mask, own: Mask, frame: Frame, rule: Rule) -> Evidence:
    compartments = find_compartments(tissues, frame, rule)
    epithelium, unsettled = compartments.epithelium & inside, own.copy()
    evidence = Evidence()
    for blob in raster.blobs(epithelium, rule.focus_area_um2 / frame.pixel_um**2, margin=2):
        area_um2, local = frame.area_um2(blob.mask), frame.within(blob.box)
        evidence.has_epithelium |= area_um2 >= rule.epithelium_area_um2
        is_short = len(blob.outline) * frame.pixel_um < 4 * rule.focus_span_um
        if is_short and not blob.of(compartments.high_grade).any():
            continue
        sheet = assess_sheet(number, blob, compartments, local, rule)
        unsettled[blob.box.slices] &= ~sheet.settled
        evidence.findings += [_finding(number, focus, local) for focus in sheet.foci]
        evidence.profiles += sheet.profiles
        evidence.guides.append(sheet.guides)
    diffuse = _patchy(tissues, unsettled, frame, rule) + _low_grade(tissues, epithelium, frame, rule)
    high_grade = own & (tissues == Tissue.HSIL.value)
    is_lower = evidence.grade.rank > Grade.REVIEW.rank and not any(
        each.reason == Reason.PATCHY for each in diffuse
    )
    if is_lower and 2 * np.count_nonzero(high_grade) > np.count_nonzero(own):
        # Whatever its shape, a piece that is mostly high-grade is never cleared.
        diffuse += [unmeasured(blob, Reason.DETACHED, frame) for blob in raster.blobs(inside, 0)]
    evidence.findings += [_finding(number, focus, frame) for focus in diffuse]
    return evidence


def _patchy(tissues: Image, unsettled: Mask, frame: Frame, rule: Rule) -> list[Focus]:
    """High-grade pixels that form no focus but are too dense to be noise."""
    scattered = unsettled & (tissues == Tissue.HSIL.value)
    window, least_pixels = frame.window(rule.focus_span_um), rule.focus_area_um2 / frame.pixel_um**2
    room = np.maximum(raster.share(unsettled, window), 127)
    dense = raster.share(scattered, window) > cv2.convertScaleAbs(room, alpha=rule.patchy_share)
    return [
        unmeasured(blob, Reason.PATCHY, frame)
        for blob in raster.blobs(dense & unsettled, least_pixels)
        if np.count_nonzero(blob.of(scattered)) >= least_pixels
    ]


def _low_grade(tissues: Image, epithelium: Mask, frame: Frame, rule: Rule) -> list[Focus]:
    window = frame.window(rule.focus_span_um / 2)
    low = raster.share(epithelium & (tissues == Tissue.LSIL.value), window)
    dense = epithelium & (
        low > cv2.convertScaleAbs(raster.share(epithelium, window), alpha=rule.low_grade_share)
    )
    blobs = raster.blobs(dense, rule.epithelium_area_um2 / frame.pixel_um**2)
    return [unmeasured(blob, Reason.LOW_GRADE, frame) for blob in blobs]


def _finding(piece: int, focus: Focus, frame: Frame) -> Finding:
    blob: Blob = focus.blob
    x_um, y_um = frame.within(blob.box).to_um(_anchor(blob.mask)).tolist()
    outline_um = simplified(frame.to_um(blob.outline), frame.pixel_um, closed=True)
    return Finding(
        0, piece, focus.reason, x_um, y_um, focus.length_um, focus.thickness_um, focus.involvement, outline_um
    )


def _anchor(mask: Mask) -> Points:
    """A point near the middle that lies in the mask, even if that is a ring."""
    step = max(1, min(mask.shape) // 64)
    y, x = np.nonzero(mask[::step, ::step])
    if not len(x):
        step, (y, x) = 1, np.nonzero(mask)
    nearest = np.hypot(x - x.mean(), y - y.mean()).argmin()
    return np.array([x[nearest], y[nearest]]) * step
