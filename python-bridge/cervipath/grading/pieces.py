"""Finding the pieces of tissue, and assessing each on a crop of its own."""

import math
from dataclasses import dataclass, field, replace

import cv2
import numpy as np

from cervipath.domain.assessment import Finding, Grade, Guides, Piece, Profile, Reason
from cervipath.domain.region import Region
from cervipath.domain.tissue import Tissue
from cervipath.grading import raster
from cervipath.grading.calibration import Calibration
from cervipath.grading.compartments import find_compartments, is_squamous, is_tissue
from cervipath.grading.foci import Focus, unmeasured
from cervipath.grading.lesions import merge_findings
from cervipath.grading.margins import gland_depths_um
from cervipath.grading.probabilities import Suspicion
from cervipath.grading.raster import Frame, Image, Mask, Points
from cervipath.grading.sheets import assess_sheet
from cervipath.grading.thresholds import Rule
from cervipath.grading.tracing import PROFILE_STEP_UM, simplified
from cervipath.grading.unread import unread_foci

_ROW_UM = 1000


@dataclass(frozen=True, eq=False)
class Maps:
    """A slide's maps on one grid. Only `tissues` has a margin, which lies beyond the image."""

    tissues: Image
    margin: int
    shares: Image | None
    unread: Image | None
    benign_windows: float
    """How many windows its normal and low-grade epithelium would fill."""
    is_mostly_unread: bool

    def crop(self, planes: Image, box: Region) -> Image:
        """The part of one of the others that lies under a box of `tissues`."""
        wanted = box._replace(x=box.x - self.margin, y=box.y - self.margin)
        there = wanted.intersection(Region(0, 0, planes.shape[-1], planes.shape[-2]))
        part = np.zeros((*planes.shape[:-2], box.height, box.width), planes.dtype)
        part[..., *there.relative_to(wanted).slices] = planes[..., *there.slices]
        return part


@dataclass(eq=False)
class PieceFindings:
    findings: list[Finding] = field(default_factory=list)
    """Not yet numbered."""
    profiles: list[Profile] = field(default_factory=list)
    guides: list[Guides] = field(default_factory=list)
    has_epithelium: bool = False
    has_endocervix: bool = False
    probability: float = 0
    """The highest of HSIL anywhere in the piece."""
    low_grade: float = 0
    firmness: float = 0
    always_flagged: bool = False
    """No operating point would clear it."""
    unread_mm2: float = 0

    @property
    def grade(self) -> Grade:
        clear = Grade.NO_SIL if self.has_epithelium else Grade.INSUFFICIENT
        return min((finding.grade for finding in self.findings), key=lambda grade: grade.rank, default=clear)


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


def assess_piece(
    number: int, outline: Points, maps: Maps, calibration: Calibration, frame: Frame, rule: Rule
) -> tuple[Piece, PieceFindings]:
    box = raster.box_round(outline, round(rule.cleft_um / frame.pixel_um) + 2, maps.tissues.shape)
    tissues, frame = maps.tissues[box.slices], frame.within(box)
    inside = raster.enclosed(outline, box)
    unread = np.zeros_like(tissues) if maps.unread is None else maps.crop(maps.unread, box) * inside
    own, lost = inside & is_tissue(tissues), unread > 0
    evidence, lower_third = PieceFindings(), np.zeros_like(own)
    foci = (
        _examine(number, tissues, inside, evidence, lower_third, frame, rule)
        if (own & is_squamous(tissues)).any()
        else []
    )
    gaps = unread_foci(unread, tissues, inside, maps.is_mostly_unread, frame, rule)
    evidence.always_flagged = bool(gaps) or any(each.reason.grade.rank <= Grade.REVIEW.rank for each in foci)
    suspicion = None
    if maps.shares is not None and own.any():
        suspicion = Suspicion(
            maps.crop(maps.shares[: Tissue.ENDOCERVIX], box), own, lower_third, frame, calibration, rule
        )
        evidence.probability, evidence.low_grade = suspicion.highest, suspicion.low_grade
        measured = (each.blob for each in foci if each.reason.grade == Grade.HSIL)
        evidence.firmness = max(
            (suspicion.firmness(each, maps.benign_windows) for each in measured), default=0
        )
        foci = [each for each in foci if each.reason != Reason.LOW_GRADE]
        foci += [unmeasured(area, Reason.NOT_BENIGN, frame) for area in suspicion.flagged_areas()]
        foci += [unmeasured(area, Reason.LOW_GRADE, frame) for area in suspicion.low_grade_areas()]
    # What a model makes of unread tissue is no evidence, and the finding on that tissue covers it.
    covered = np.zeros_like(own)
    for gap in gaps:
        gap.blob.paint(covered, True)
    foci = [focus for focus in foci if not focus.blob.of(covered).all()]
    in_glands = [focus for focus in foci if focus.reason == Reason.IN_GLAND]
    depths = gland_depths_um([each.blob for each in in_glands], tissues, inside, frame, rule)
    depth_of = dict(zip(in_glands, depths, strict=True))
    findings = [
        replace(
            _finding(number, each, frame, suspicion, maps.benign_windows), gland_depth_um=depth_of.get(each)
        )
        for each in foci
    ]
    evidence.findings = merge_findings(findings, rule) + [_finding(number, gap, frame) for gap in gaps]
    evidence.unread_mm2 = frame.area_um2(lost) / 1e6

    glands = own & (tissues == Tissue.ENDOCERVIX.value)
    if frame.area_um2(glands) >= rule.epithelium_area_um2:
        glands = raster.majority(glands, frame.window(rule.speckle_um))
        evidence.has_endocervix = any(raster.blobs(glands, rule.epithelium_area_um2 / frame.pixel_um**2))
    x_um, y_um = frame.to_um(_anchor(inside)).tolist()
    area_mm2 = frame.area_um2(own | lost) / 1e6
    return Piece(number, evidence.grade, x_um, y_um, area_mm2, _assessed_um(evidence)), evidence


def _assessed_um(evidence: PieceFindings) -> float:
    """A focus can be measured under a surface too broken for a profile."""
    measured = [each for each in evidence.findings if each.involvement is not None]
    return max(
        sum(len(profile.height) for profile in evidence.profiles) * PROFILE_STEP_UM,
        math.fsum(each.length_um for each in measured if each.grade == Grade.HSIL),
        *(each.length_um for each in measured if not evidence.profiles),
    )


def _examine(
    number: int,
    tissues: Image,
    inside: Mask,
    evidence: PieceFindings,
    lower_third: Mask,
    frame: Frame,
    rule: Rule,
) -> list[Focus]:
    """Adds what it measures to `evidence`, and marks `lower_third`."""
    compartments, own = find_compartments(tissues, frame, rule), inside & is_tissue(tissues)
    epithelium, unsettled = compartments.epithelium & inside, own.copy()
    foci = []
    for blob in raster.blobs(epithelium, rule.focus_area_um2 / frame.pixel_um**2, margin=2):
        evidence.has_epithelium |= frame.area_um2(blob.mask) >= rule.epithelium_area_um2
        is_short = len(blob.outline) * frame.pixel_um < rule.shortest_sheet_um
        if is_short and not blob.of(compartments.high_grade).any():
            continue
        sheet = assess_sheet(number, blob, compartments, frame.within(blob.box), rule)
        unsettled[blob.box.slices] &= ~sheet.settled
        if sheet.lower_third is not None:
            lower_third[blob.box.slices] |= sheet.lower_third
        foci += [focus.within(blob.box) for focus in sheet.foci]
        evidence.profiles += sheet.profiles
        evidence.guides.append(sheet.guides)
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


def _finding(
    piece: int, focus: Focus, frame: Frame, suspicion: Suspicion | None = None, benign_windows: float = 0
) -> Finding:
    """Doubt can lower a measured focus to Review, and nothing lowers a finding further."""
    blob, reason, probability = focus.blob, focus.reason, None
    if suspicion and reason.grade != Grade.LSIL:
        probability = suspicion.within(blob)
        if (
            reason.grade == Grade.HSIL
            and suspicion.firmness(blob, benign_windows) < suspicion.calibration.firm_point
        ):
            reason = Reason.UNCONVINCING
    x_um, y_um = frame.within(blob.box).to_um(_anchor(blob.mask)).tolist()
    outline_um = simplified(frame.to_um((focus.whole or blob).outline), frame.pixel_um, closed=True)
    sizes = focus.length_um, focus.thickness_um, focus.involvement
    return Finding(0, piece, reason, x_um, y_um, *sizes, outline_um, probability)


def _anchor(mask: Mask) -> Points:
    """A point near the middle that lies in the mask, even if that is a ring."""
    step = max(1, min(mask.shape) // 64)
    y, x = np.nonzero(mask[::step, ::step])
    if not len(x):
        step, (y, x) = 1, np.nonzero(mask)
    nearest = np.hypot(x - x.mean(), y - y.mean()).argmin()
    return np.array([x[nearest], y[nearest]]) * step
