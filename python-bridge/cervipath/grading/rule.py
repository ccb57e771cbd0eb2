"""The thickness rule: HSIL if, anywhere, high-grade change passes the lower third of the epithelium."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from cervipath.domain.assessment import Assessment, Finding, Grade, Profile
from cervipath.domain.tissue import SQUAMOUS, Tissue
from cervipath.grading.calibration import Calibration
from cervipath.grading.compartments import BEYOND
from cervipath.grading.label_maps import areas_mm2, checked_pixel_size, tissue_map
from cervipath.grading.lesions import in_order
from cervipath.grading.pieces import Maps, assess_piece, find_pieces
from cervipath.grading.raster import Frame, Image
from cervipath.grading.thresholds import Rule
from cervipath.grading.tracing import join_guides
from cervipath.grading.uncertainty import least_sure
from cervipath.support.threads import map_in_threads

__all__ = ["Rule", "grade_label_map"]

_DEFAULT_RULE, _DEFAULT_CALIBRATION = Rule(), Calibration()
_FINE_ENOUGH_UM = 3.6
_MARGIN = 3
_SCORE_BANDS = {
    Grade.HSIL: (0.75, 1.0),
    Grade.REVIEW: (0.5, 0.74),
    Grade.LSIL: (0.25, 0.49),
    Grade.NO_SIL: (0.01, 0.24),
    Grade.INSUFFICIENT: (0.0, 0.0),
}


def grade_label_map(
    labels: ArrayLike,
    pixel_size_um: float,
    classes: Sequence[Tissue | str] | None = None,
    *,
    rule: Rule = _DEFAULT_RULE,
    probabilities: Image | None = None,
    calibration: Calibration = _DEFAULT_CALIBRATION,
    unread: Image | None = None,
) -> Assessment:
    """Grade a 2D map of class indices.

    By default 0 to 7 are the values of `Tissue`; otherwise `classes` gives a `Tissue` or a class
    name for each value. 255 is glass that was skipped.

    `probabilities` holds a plane for each `Tissue`, from 0 to 255, which `calibration` reads. `unread`
    marks tissue whose labels cannot be trusted, with the reasons in `UNREAD` numbered from 1.
    """
    pixel_um = checked_pixel_size(pixel_size_um)
    tissues = tissue_map(labels, classes)
    areas = areas_mm2(tissues, pixel_um)

    # Taking every nth pixel, unlike a vote, keeps the share of scattered classes.
    step = max(1, min(int(_FINE_ENOUGH_UM / pixel_um), *tissues.shape))
    sampled = (..., *(slice(step // 2, None, step),) * 2)
    shares, lost = (None if each is None else each[sampled] for each in (probabilities, unread))
    benign_windows = 1e6 * (areas[Tissue.LSIL] + areas[Tissue.EXOCERVIX]) / rule.suspicion_window_um**2
    is_mostly_unread = unread is not None and bool(
        np.count_nonzero(unread) >= rule.unread_slide_share * np.count_nonzero(tissues < Tissue.GLASS.value)
    )
    padded = np.pad(tissues[sampled], _MARGIN, constant_values=BEYOND)
    maps = Maps(padded, _MARGIN, shares, lost, benign_windows, is_mostly_unread)
    frame = Frame(pixel_um * step, -_MARGIN, -_MARGIN)
    outlines = enumerate(find_pieces(maps, frame, rule), 1)
    assessed = list(
        map_in_threads(lambda each: assess_piece(*each, maps, calibration, frame, rule), outlines)
    )
    pieces, evidence = [piece for piece, _ in assessed], [found for _, found in assessed]
    findings = in_order([finding for found in evidence for finding in found.findings])

    grade = min((piece.grade for piece in pieces), key=lambda each: each.rank, default=Grade.INSUFFICIENT)
    length_um, area_mm2 = (
        math.fsum(getattr(each, name) for each in pieces) for name in ("assessed_length_um", "area_mm2")
    )
    involvement = _involvement(findings, length_um)
    assessment = Assessment(
        grade=grade,
        measured_involvement=involvement,
        score=_in_band(grade, _extent(findings, areas)),
        findings=tuple(findings),
        pieces=tuple(pieces),
        profiles=tuple(_capped(profile, involvement) for found in evidence for profile in found.profiles),
        guides=join_guides([guides for found in evidence for guides in found.guides], frame.pixel_um),
        assessed_length_um=length_um,
        hsil_length_um=math.fsum(finding.length_um for finding in findings if finding.grade == Grade.HSIL),
        area_mm2=areas,
        endocervix_present=any(found.has_endocervix for found in evidence),
        settings={name: float(value) for name, value in vars(rule).items()},
        assessed_share=1 - math.fsum(each.unread_mm2 for each in evidence) / area_mm2 if area_mm2 else None,
    )
    if probabilities is None:
        return assessment
    probability = max((found.probability for found in evidence), default=0.0)
    return replace(
        assessment,
        score=_in_band(grade, probability),
        settings=assessment.settings | vars(calibration),
        suspicion=1.0 if any(found.always_flagged for found in evidence) else probability,
        probability=probability,
        firmness=max((found.firmness for found in evidence), default=0.0),
        low_grade_score=max((found.low_grade for found in evidence), default=0.0),
        uncertain=least_sure(probabilities, pixel_um),
    )


def _involvement(findings: Sequence[Finding], assessed_length_um: float) -> float | None:
    if findings and findings[0].is_flagged:
        return findings[0].involvement
    measured = (each.involvement for each in findings if each.involvement is not None)
    return max(measured, default=0.0 if assessed_length_um else None)


def _capped(profile: Profile, involvement: float | None) -> Profile:
    """A focus that was too unsure to set the slide's involvement may not top its chart either."""
    return replace(profile, height=np.minimum(profile.height, involvement)) if involvement else profile


def _extent(findings: Sequence[Finding], areas: dict[Tissue, float]) -> float:
    """From 0 to 1. The length keeps a real lesion in a large cone from ranking last."""
    hsil_share = areas[Tissue.HSIL] / (sum(areas[tissue] for tissue in SQUAMOUS) or 1)
    longest_um = max((each.length_um for each in findings if each.is_flagged), default=0)
    return 0.7 * math.sqrt(hsil_share) + 0.3 * longest_um / (longest_um + 1000)


def _in_band(grade: Grade, place: float) -> float:
    low, high = _SCORE_BANDS[grade]
    return low + (high - low) * place
