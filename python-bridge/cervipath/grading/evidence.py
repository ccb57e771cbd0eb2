"""Pooling a model's evidence in windows, which gives the one score of each place.

Evidence lies on a grid of blocks about 19 µm wide. Scores are log odds.
"""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from cervipath.domain.tissue import Tissue
from cervipath.grading.calibration import log_odds
from cervipath.grading.raster import Image, Mask

BLOCK_UM = 18.75
NO_EVIDENCE = -20.0
BENIGN_LOG_ODDS = -4.0
LEAST_CENTRE_WEIGHT = 0.3
_SHARE_FOCUS_DOUBT = 1.5


class Window(NamedTuple):
    """How evidence is pooled."""

    blocks: int
    """Its width, which is odd."""
    benign_share: float
    """It counts as holding this much benign tissue besides its own, so that a speck weighs little."""

    def trust(self, amount: Image) -> Image:
        """Returns how much of the score is the tissue's own, given the share of the window that it fills."""
        return amount / (amount + self.benign_share)

    def mean(self, plane: Image) -> Image:
        """Returns the mean round each block. Beyond the image there is glass."""
        return cv2.blur(plane, (self.blocks, self.blocks), borderType=cv2.BORDER_CONSTANT)


LESION = Window(17, 0.08)
FOCUS = Window(7, 0.25)
"""For a lesion too small to fill the other."""


@dataclass(frozen=True, eq=False)
class Detector:
    """One kind of evidence, and the tissue over which it is pooled."""

    values: Image
    weights: Image
    """From 0 to 1: how much of each block is that tissue."""
    window: Window
    are_shares: bool = False
    """The values are shares of the tissue, and not log odds."""
    doubt: float = 0
    """Taken from every score."""

    def scores(self, window: Window | None = None) -> Image:
        """Returns the score of the window round each block. None is centred off the tissue."""
        window = window or self.window
        amount = np.maximum(window.mean(self.weights), 1e-6)
        mean, trust = window.mean(self.values * self.weights) / amount, window.trust(amount)
        pooled = log_odds(trust * mean) if self.are_shares else trust * mean + (1 - trust) * BENIGN_LOG_ODDS
        return np.where(self.weights >= LEAST_CENTRE_WEIGHT, pooled - self.doubt, NO_EVIDENCE).astype("f4")


class Evidence(NamedTuple):
    """All that a model has found on a slide."""

    high_grade: tuple[Detector, ...]
    """A place scores as the highest of these."""
    low_grade: Detector
    block_cells: int
    """The width of a block, in cells of the map."""


def in_blocks(plane: Image, block_cells: int) -> Image:
    """Returns the mean of each block of a plane of bytes, from 0 to 1."""
    below, beside = (-side % block_cells for side in plane.shape)
    whole = cv2.copyMakeBorder(plane, 0, below, 0, beside, cv2.BORDER_CONSTANT)
    size = whole.shape[1] // block_cells, whole.shape[0] // block_cells
    return cv2.resize(whole, size, interpolation=cv2.INTER_AREA) / np.float32(255)


def in_cells(plane: Image, block_cells: int, shape: tuple[int, ...]) -> Image:
    """Returns a plane of blocks on the grid of the map."""
    return plane.repeat(block_cells, axis=0).repeat(block_cells, axis=1)[: shape[0], : shape[1]]


def evidence_from_shares(shares: Image, harmless: Mask, cell_um: float) -> Evidence:
    """Returns the evidence of a model that gives only class probabilities.

    High-grade cells that are `harmless` count as benign.
    """
    cells = max(1, round(BLOCK_UM / cell_um))
    high, low, normal = (in_blocks(shares[tissue], cells) for tissue in range(Tissue.ENDOCERVIX))
    squamous, benign = high + low + normal, low + normal
    share = in_blocks(shares[Tissue.HSIL] * ~harmless, cells) / np.maximum(squamous, 1e-6)
    return Evidence(
        (Detector(share, squamous, LESION, True), Detector(share, squamous, FOCUS, True, _SHARE_FOCUS_DOUBT)),
        Detector(low / np.maximum(benign, 1e-6), benign, LESION, True),
        cells,
    )
