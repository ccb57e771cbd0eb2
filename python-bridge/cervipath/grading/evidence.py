"""Pooling a model's evidence in windows, which gives the one score of each place.

Evidence lies on a grid of blocks about 19 µm wide. Scores are log odds.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import cv2
import numpy as np

from cervipath.domain.region import Region
from cervipath.domain.tissue import Tissue
from cervipath.grading.calibration import log_odds
from cervipath.grading.raster import Image, Mask

BLOCK_UM = 18.75
NO_EVIDENCE = -20.0
BENIGN_LOG_ODDS = -4.0
_LEAST_PRESENT = 0.3
_LEAST_FULLNESS, _NEAR_BLOCKS = 0.8, 9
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

    def centres(self, weights: Image, tissue: Image) -> Mask:
        """Returns the blocks on which one may be centred: on tissue, and nearly as full as any nearby.

        A window that caught only the basal edge of normal epithelium would look high-grade.
        """
        amount = self.mean(weights)
        fullest = cv2.dilate(amount, np.ones((_NEAR_BLOCKS, _NEAR_BLOCKS), np.uint8))
        return is_present(tissue) & (amount >= _LEAST_FULLNESS * fullest) & (amount > 0)


def is_present(tissue: Image) -> Mask:
    """Returns the blocks that hold enough of a tissue to count."""
    return tissue >= _LEAST_PRESENT


LESION = Window(17, 0.03)
FOCUS = Window(7, 0.15)
"""For a lesion too small to fill the other."""
_SHARE_LESION = LESION._replace(benign_share=0.08)


@dataclass(frozen=True, eq=False)
class Detector:
    """One kind of evidence, and the tissue over which it is pooled."""

    values: Image
    weights: Image
    """From 0 to 1: how much of each block is that tissue."""
    tissue: Image
    """Likewise, of the tissue on which a window may be centred."""
    window: Window
    are_shares: bool = False
    """The values are shares of the tissue, and not log odds."""
    doubt: float = 0
    """Taken from every score."""

    def pooled(self, window: Window) -> Image:
        """Returns the score of a window round every block."""
        amount = np.maximum(window.mean(self.weights), 1e-6)
        mean, trust = window.mean(self.values * self.weights) / amount, window.trust(amount)
        pooled = log_odds(trust * mean) if self.are_shares else trust * mean + (1 - trust) * BENIGN_LOG_ODDS
        return (pooled - self.doubt).astype(np.float32)

    def scores(self) -> Image:
        """Returns the score of each window that may be used, at its centre."""
        return np.where(self.window.centres(self.weights, self.tissue), self.pooled(self.window), NO_EVIDENCE)

    def within(self, box: Region) -> "Detector":
        return replace(
            self, **{name: getattr(self, name)[box.slices] for name in ("values", "weights", "tissue")}
        )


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


def evidence_from_shares(shares: Image, harmless: Mask, epithelium: Mask, cell_um: float) -> Evidence:
    """Returns the evidence of a model that gives only class probabilities.

    High-grade cells that are `harmless` count as benign. Low-grade change counts only within `epithelium`.
    """
    cells = max(1, round(BLOCK_UM / cell_um))
    high, low, normal = (in_blocks(shares[tissue], cells) for tissue in range(Tissue.ENDOCERVIX))
    squamous = high + low + normal
    share = in_blocks(shares[Tissue.HSIL] * ~harmless, cells) / np.maximum(squamous, 1e-6)
    changed, unchanged = (
        in_blocks(shares[tissue] * epithelium, cells) for tissue in (Tissue.LSIL, Tissue.EXOCERVIX)
    )
    benign = changed + unchanged
    return Evidence(
        (
            Detector(share, squamous, squamous, _SHARE_LESION, True),
            Detector(share, squamous, squamous, FOCUS, True, _SHARE_FOCUS_DOUBT),
        ),
        Detector(changed / np.maximum(benign, 1e-6), benign, benign, _SHARE_LESION, True),
        cells,
    )
