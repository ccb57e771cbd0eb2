"""The thickness rule: HSIL if, anywhere, high-grade change passes the lower third of the epithelium."""

import math
from collections.abc import Sequence
from dataclasses import replace

from numpy.typing import ArrayLike

from cervipath.domain.assessment import Assessment, Grade
from cervipath.domain.tissue import SQUAMOUS, Tissue
from cervipath.grading.label_maps import checked_pixel_size, tissue_map
from cervipath.grading.lesions import merge_findings
from cervipath.grading.raster import Image
from cervipath.grading.survey import Survey
from cervipath.grading.thresholds import DEFAULT_RULE, Rule

__all__ = ["Rule", "grade_label_map"]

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
    rule: Rule = DEFAULT_RULE,
    unread: Image | None = None,
) -> Assessment:
    """Grade a 2D map of class indices. The map is taken as certain, so geometry decides alone.

    By default 0 to 7 are the values of `Tissue`; otherwise `classes` gives a `Tissue` or a class
    name for each value. 255 is glass that was skipped. `unread` marks tissue whose labels cannot be
    trusted, with the reasons in `UNREAD` numbered from 1.
    """
    pixel_um = checked_pixel_size(pixel_size_um)
    survey = Survey(tissue_map(labels, classes), pixel_um, rule, unread)
    return ranked(survey.assessment([f for piece in survey.pieces for f in merge_findings(piece.findings)]))


def ranked(found: Assessment) -> Assessment:
    """Returns a certain map's assessment with its score, which follows the grade and then the amount."""
    hsil_share = found.area_mm2[Tissue.HSIL] / (sum(found.area_mm2[tissue] for tissue in SQUAMOUS) or 1)
    longest_um = max((each.length_um for each in found.findings if each.is_flagged), default=0)
    # The length keeps a real lesion in a large cone from ranking last.
    amount = 0.7 * math.sqrt(hsil_share) + 0.3 * longest_um / (longest_um + 1000)
    low, high = _SCORE_BANDS[found.grade]
    return replace(found, score=low + (high - low) * amount)
