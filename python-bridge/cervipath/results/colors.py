"""The colours that the report, the label map and QuPath's objects share."""

import numpy as np

from cervipath.domain.assessment import Grade
from cervipath.domain.tissue import Tissue

Color = tuple[int, int, int]

GRADE_COLORS: dict[Grade, Color] = {
    Grade.HSIL: Tissue.HSIL.color,
    Grade.REVIEW: (240, 160, 0),
    Grade.LSIL: Tissue.LSIL.color,
    Grade.NO_SIL: Tissue.EXOCERVIX.color,
    Grade.INSUFFICIENT: (150, 150, 150),
}

GUIDES: dict[str, tuple[str, Color]] = {
    "base": ("Base", (255, 221, 0)),
    "one_third": ("One third", (60, 255, 90)),
    "two_thirds": ("Two thirds", (255, 255, 255)),
    "surface": ("Surface", (40, 150, 255)),
}
"""A name and a colour for each field of `Guides`. All stand out against H&E."""

MAP_PALETTE = np.full((256, 3), 255, np.uint8)
"""Indexed by label. Glass is white, whether it was classified or skipped."""
MAP_PALETTE[: Tissue.GLASS] = [tissue.color for tissue in Tissue if tissue != Tissue.GLASS]
