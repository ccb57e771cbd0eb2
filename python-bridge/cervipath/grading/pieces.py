"""Finding the pieces of tissue, and measuring each on a crop of its own."""

import math
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import cv2
import numpy as np

from cervipath.domain.assessment import Finding, Grade, Guides, Profile, Reason
from cervipath.domain.region import Region
from cervipath.domain.tissue import Tissue
from cervipath.grading import raster
from cervipath.grading.calibration import Calibration, from_log_odds, log_odds
from cervipath.grading.compartments import find_compartments, is_squamous, is_tissue
from cervipath.grading.foci import Focus, unmeasured
from cervipath.grading.margins import gland_depths_um
from cervipath.grading.raster import Frame, Image, Mask, Points
from cervipath.grading.sheets import assess_sheet
from cervipath.grading.thresholds import Rule
from cervipath.grading.tracing import PROFILE_STEP_UM, simplified
from cervipath.grading.unread import unread_foci

_ROW_UM = 1000


class Firmness(NamedTuple):
    """What tells how sure a model is of a focus's own cells."""

    shares: Image
    """The probabilities of the three squamous classes."""
    calibration: Calibration
    windows: float
    """How many the slide's epithelium would fill. Each is a chance of a false focus."""

    def of(self, squamous: Image) -> float:
        """Returns the high-grade share of some cells, whose probabilities have shape (3, cells)."""
        share = int(squamous[Tissue.HSIL].sum()) / max(1, int(squamous.sum()))
        return float(
            from_log_odds(log_odds(share) - self.calibration.doubt_with_size * math.log(self.windows))
        )


@dataclass(frozen=True, eq=False)
class Maps:
    """A slide's maps on one grid. Only `tissues` has a margin, which lies beyond the image."""

    tissues: Image
    margin: int
    unread: Image | None
    is_mostly_unread: bool
    firmness: Firmness | None

    def crop(self, planes: Image, box: Region) -> Image:
        """The part of one of the others that lies under a box of `tissues`."""
        wanted = box._replace(x=box.x - self.margin, y=box.y - self.margin)
        there = wanted.intersection(Region(0, 0, planes.shape[-1], planes.shape[-2]))
        part = np.zeros((*planes.shape[:-2], box.height, box.width), planes.dtype)
        part[..., *there.relative_to(wanted).slices] = planes[..., *there.slices]
        return part


@dataclass(eq=False)
class MeasuredPiece:
    """All that geometry says of one piece of tissue."""

    number: int
    box: Region
    harmless: Mask
    """Within `box`: where a height was measured within the lower third, under no higher focus."""
    x_um: float
    y_um: float
    area_mm2: float
    unread_mm2: float
    findings: list[Finding] = field(default_factory=list)
    """One for each focus, not yet numbered."""
    gaps: list[Finding] = field(default_factory=list)
    """Unread tissue that could hold a lesion."""
    profiles: list[Profile] = field(default_factory=list)
    guides: list[Guides] = field(default_factory=list)
    has_epithelium: bool = False
    has_endocervix: bool = False
    firmness: float = 0
    """The highest of any measured focus."""

    @property
    def assessed_length_um(self) -> float:
        return sum(len(profile.height) for profile in self.profiles) * PROFILE_STEP_UM


def find_pieces(maps: Maps, frame: Frame, rule: Rule) -> list[Points]:
    """Their outlines, in reading order."""
    tissue = is_tissue(maps.tissues)
    if maps.unread is not None:
        tissue |= np.pad(maps.unread > 0, maps.margin)
    solid = raster.share(tissue, frame.window(rule.speckle_um)) > 255 * rule.piece_share
    least_pixels = min(rule.focus_area_um2 / frame.pixel_um**2, np.count_nonzero(tissue) / 2)
    outlines = [
        each
        for each in raster.outlines(solid, cv2.RETR_EXTERNAL)
        if raster.pixels_within(each) >= least_pixels
    ]
    return sorted(outlines, key=lambda each: (each[0, 1] * frame.pixel_um // _ROW_UM, each[:, 0].min()))


def measure_piece(number: int, outline: Points, maps: Maps, frame: Frame, rule: Rule) -> MeasuredPiece:
    """Returns the foci, profiles and unread tissue within one outline."""
    box = raster.box_round(outline, round(rule.cleft_um / frame.pixel_um) + 2, maps.tissues.shape)
    tissues, frame = maps.tissues[box.slices], frame.within(box)
    inside = raster.enclosed(outline, box)
    unread = np.zeros_like(tissues) if maps.unread is None else maps.crop(maps.unread, box) * inside
    own, lost = inside & is_tissue(tissues), unread > 0
    x_um, y_um = frame.to_um(_anchor(inside)).tolist()
    areas_mm2 = frame.area_um2(own | lost) / 1e6, frame.area_um2(lost) / 1e6
    piece = MeasuredPiece(number, box, np.zeros_like(own), x_um, y_um, *areas_mm2)
    foci = _examine(piece, tissues, inside, frame, rule) if (own & is_squamous(tissues)).any() else []

    # What a model makes of unread tissue is no evidence, and the finding on that tissue covers it.
    covered = np.zeros_like(own)
    for gap in unread_foci(unread, tissues, inside, maps.is_mostly_unread, frame, rule):
        gap.blob.paint(covered, True)
        piece.gaps.append(_finding(number, gap, frame))
    foci = [focus for focus in foci if not focus.blob.of(covered).all()]
    in_glands = [focus for focus in foci if focus.reason == Reason.IN_GLAND]
    depths = gland_depths_um([each.blob for each in in_glands], tissues, inside, frame, rule)
    depth_of = dict(zip(in_glands, depths, strict=True))
    for focus in foci:
        finding = replace(_finding(number, focus, frame), gland_depth_um=depth_of.get(focus))
        if maps.firmness and finding.grade == Grade.HSIL:
            blob = focus.blob.within(box)
            firmness = maps.firmness.of(maps.crop(maps.firmness.shares, blob.box)[:, blob.mask])
            piece.firmness = max(piece.firmness, firmness)
            if firmness < maps.firmness.calibration.firm_point:
                finding = replace(finding, reason=Reason.UNCONVINCING)
        piece.findings.append(finding)

    glands = own & (tissues == Tissue.ENDOCERVIX.value)
    if frame.area_um2(glands) >= rule.epithelium_area_um2:
        glands = raster.majority(glands, frame.window(rule.speckle_um))
        piece.has_endocervix = any(raster.blobs(glands, rule.epithelium_area_um2 / frame.pixel_um**2))
    return piece


def _examine(piece: MeasuredPiece, tissues: Image, inside: Mask, frame: Frame, rule: Rule) -> list[Focus]:
    """Returns the foci of every sheet of epithelium, and adds the rest that it measures to the piece."""
    compartments, own = find_compartments(tissues, frame, rule), inside & is_tissue(tissues)
    epithelium, unsettled = compartments.epithelium & inside, own.copy()
    foci = []
    for blob in raster.blobs(epithelium, rule.focus_area_um2 / frame.pixel_um**2, margin=2):
        piece.has_epithelium |= frame.area_um2(blob.mask) >= rule.epithelium_area_um2
        is_short = len(blob.outline) * frame.pixel_um < rule.shortest_sheet_um
        if is_short and not blob.of(compartments.high_grade).any():
            continue
        sheet = assess_sheet(piece.number, blob, compartments, frame.within(blob.box), rule)
        unsettled[blob.box.slices] &= ~sheet.settled
        if sheet.lower_third is not None:
            piece.harmless[blob.box.slices] |= sheet.lower_third
        foci += [focus.within(blob.box) for focus in sheet.foci]
        piece.profiles += sheet.profiles
        piece.guides.append(sheet.guides)
    for focus in foci:
        if focus.whole:
            focus.whole.paint(piece.harmless, False)
    foci += _patchy(tissues, unsettled, frame, rule) + _low_grade(tissues, epithelium, frame, rule)
    if all(focus.reason.grade == Grade.LSIL for focus in foci):
        foci += _leftover(compartments.high_grade & unsettled, epithelium, own, frame, rule)
    return foci


def _leftover(high_grade: Mask, epithelium: Mask, tissue: Mask, frame: Frame, rule: Rule) -> list[Focus]:
    """Foci that are each too small, but together make up much of a piece's epithelium."""
    enough_um2 = min(rule.focus_area_um2, frame.area_um2(tissue) / 2)
    if frame.area_um2(high_grade) < max(enough_um2, rule.patchy_share * frame.area_um2(epithelium)):
        return []
    largest = max(raster.blobs(high_grade, 0), key=lambda blob: np.count_nonzero(blob.mask))
    return [unmeasured(largest, Reason.PATCHY, frame)]


def _patchy(tissues: Image, unsettled: Mask, frame: Frame, rule: Rule) -> list[Focus]:
    """High-grade pixels that form no focus but are too dense to be noise."""
    scattered = unsettled & (tissues == Tissue.HSIL.value)
    window, least_pixels = frame.window(rule.focus_span_um), rule.focus_area_um2 / frame.pixel_um**2
    dense = raster.denser(scattered, unsettled, window, rule.patchy_share, least_room=rule.scatter_room_share)
    return [
        unmeasured(blob, Reason.PATCHY, frame)
        for blob in raster.blobs(dense & unsettled, least_pixels)
        if np.count_nonzero(blob.of(scattered)) >= least_pixels
    ]


def _low_grade(tissues: Image, epithelium: Mask, frame: Frame, rule: Rule) -> list[Focus]:
    low = epithelium & (tissues == Tissue.LSIL.value)
    dense = epithelium & raster.denser(
        low, epithelium, frame.window(rule.focus_span_um / 2), rule.low_grade_share
    )
    blobs = raster.blobs(dense, rule.epithelium_area_um2 / frame.pixel_um**2)
    return [unmeasured(blob, Reason.LOW_GRADE, frame) for blob in blobs]


def _finding(piece: int, focus: Focus, frame: Frame) -> Finding:
    x_um, y_um = frame.within(focus.blob.box).to_um(_anchor(focus.blob.mask)).tolist()
    outline_um = simplified(frame.to_um((focus.whole or focus.blob).outline), frame.pixel_um, closed=True)
    sizes = focus.length_um, focus.thickness_um, focus.involvement
    return Finding(0, piece, focus.reason, x_um, y_um, *sizes, outline_um, surface_um=focus.surface_um)


def _anchor(mask: Mask) -> Points:
    """A point near the middle that lies in the mask, even if that is a ring."""
    step = max(1, min(mask.shape) // 64)
    y, x = np.nonzero(mask[::step, ::step])
    if not len(x):
        step, (y, x) = 1, np.nonzero(mask)
    nearest = np.hypot(x - x.mean(), y - y.mean()).argmin()
    return np.array([x[nearest], y[nearest]]) * step
