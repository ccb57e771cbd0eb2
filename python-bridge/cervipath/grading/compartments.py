"""From noisy classes to epithelium and what lies round it."""

from dataclasses import dataclass
from itertools import compress

import cv2
import numpy as np

from cervipath.domain.tissue import Tissue
from cervipath.grading import raster
from cervipath.grading.raster import Frame, Image, Mask
from cervipath.grading.thresholds import Rule

GLASS, STROMA, LOOSE, EPITHELIUM = range(4)
BEYOND = 8
"""Outside the image, both among tissues and among compartments."""


@dataclass(frozen=True, eq=False)
class Compartments:
    ground: Image
    """Inflammation counts as stroma. Blood and glands are loose: they lie on either side of epithelium."""
    epithelium: Mask
    high_grade: Mask
    """Solid high-grade epithelium."""


def is_squamous(tissues: Image) -> Mask:
    return tissues <= Tissue.EXOCERVIX.value


def is_tissue(tissues: Image) -> Mask:
    return tissues < Tissue.GLASS.value


def find_compartments(tissues: Image, frame: Frame, rule: Rule) -> Compartments:
    window = frame.window(rule.speckle_um)
    squamous, beyond = is_squamous(tissues), tissues == BEYOND
    epithelium = raster.majority(squamous, window)
    surrounded = raster.closed(epithelium, frame.window(rule.papilla_width_um / 2))
    epithelium |= surrounded & raster.majority(squamous | (tissues == Tissue.IMMUNE.value), window)
    epithelium &= ~beyond
    _fill_false_holes(epithelium, tissues, frame, rule)

    ground = raster.majority(is_tissue(tissues), window).view(np.uint8)
    loose = (tissues == Tissue.ERYTHROCYTES.value) | (tissues == Tissue.ENDOCERVIX.value)
    ground[raster.majority(loose, window)] = LOOSE
    ground = np.maximum(ground, epithelium * np.uint8(EPITHELIUM))
    ground[beyond] = BEYOND

    high = tissues == Tissue.HSIL.value
    votes = (2 * high.view(np.int8) - squamous.view(np.int8)) * np.int16(1000)
    # The wide vote settles ties, and so gives filled holes the class of the epithelium round them.
    wide = frame.window(rule.papilla_width_um)
    lead = cv2.addWeighted(cv2.blur(votes, (window, window)), 1, cv2.blur(votes, (wide, wide)), 0.05, 0)
    return Compartments(ground, epithelium, epithelium & (lead > 0))


def _fill_false_holes(epithelium: Mask, tissues: Image, frame: Frame, rule: Rule) -> None:
    """Keep lumina and papillae. Vacuoles, splits, inflammation and speckle are part of the epithelium."""
    false: list[raster.Points] = []
    islands: list[raster.Points] = []
    for outline in raster.outlines(epithelium):
        area = cv2.contourArea(outline, oriented=True)
        if area <= 0 or 4 * area / len(outline) * frame.pixel_um > rule.papilla_width_um:
            continue
        inner_um2 = (area - len(outline) / 2 + 1) * frame.pixel_um**2
        is_island = (
            inner_um2 >= rule.papilla_area_um2
            and (inner_um2 >= rule.focus_area_um2 or _is_cuffed(outline, tissues, rule))
            and _holds_stroma(outline, epithelium, tissues, rule)
        )
        (islands if is_island else false).append(outline)
    if islands:
        cell_um = rule.papilla_spacing_um / 4.5
        cells = (np.array([each.mean(axis=0) for each in islands]) * frame.pixel_um / cell_um).astype(int)
        taken = raster.marked(tuple(cells.max(axis=0)[::-1] + 1), cells).view(np.uint8)
        near = cv2.boxFilter(taken, -1, (9, 9), normalize=False, borderType=cv2.BORDER_CONSTANT)
        crowded = raster.sample(near, cells) >= rule.crowded_papillae_count
        false += compress(islands, crowded)
    for outline in false:
        cv2.fillPoly(epithelium.view(np.uint8), [outline], (1,))


def _is_cuffed(outline: raster.Points, tissues: Image, rule: Rule) -> bool:
    """A small island with no cuff to explain could only lower the heights beneath it."""
    rim = tissues[outline[:, 1], outline[:, 0]]
    return bool(np.count_nonzero(rim == Tissue.HSIL.value) >= rule.papilla_cuff_share * len(rim))


def _holds_stroma(outline: raster.Points, epithelium: Mask, tissues: Image, rule: Rule) -> bool:
    box = raster.box_round(outline, 0, tissues.shape)
    inside = tissues[box.slices][raster.enclosed(outline, box) & ~epithelium[box.slices]]
    core = (inside == Tissue.STROMA.value) | (inside == Tissue.ERYTHROCYTES.value)
    return bool(np.count_nonzero(core) >= rule.papilla_core_share * len(inside))
