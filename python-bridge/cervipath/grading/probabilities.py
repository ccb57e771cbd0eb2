"""From a model's class probabilities to labels.

Probabilities run from 0 to 255, with shape (`Tissue`, height, width), and are all 0 on skipped glass.
"""

import numpy as np

from cervipath.domain.region import Region
from cervipath.domain.tissue import SKIPPED, Tissue
from cervipath.grading.calibration import Calibration
from cervipath.grading.raster import Image

_TILE = 1024


def decide_labels(shares: Image, calibration: Calibration) -> Image:
    """Anatomy comes first, so that epithelium split between its grades does not lose to stroma."""
    labels = np.full(shares.shape[1:], SKIPPED, np.uint8)
    for tile in Region(0, 0, shares.shape[2], shares.shape[1]).tiles(_TILE):
        if (part := shares[:, *tile.slices]).any():
            labels[tile.slices] = _decide(part, calibration)
    return labels


def _decide(shares: Image, calibration: Calibration) -> Image:
    high, low, normal = shares[: Tissue.ENDOCERVIX]
    best = squamous = high + low + normal
    labels = np.where(shares.any(axis=0), np.uint8(Tissue.EXOCERVIX), np.uint8(SKIPPED))
    labels[low > np.float32(calibration.low_grade_point) * (low + normal)] = Tissue.LSIL
    labels[high > np.float32(calibration.least_high_grade) * squamous] = Tissue.HSIL
    for tissue in list(Tissue)[Tissue.ENDOCERVIX :]:
        wins = shares[tissue] > best
        if tissue == Tissue.ENDOCERVIX:
            wins &= shares[tissue] >= 255 * calibration.least_endocervix
        labels[wins] = tissue
        best = np.where(wins, shares[tissue], best)
    return labels
