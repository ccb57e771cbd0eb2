"""Where the model is least sure, and so where one more annotation would teach it most."""

import cv2
import numpy as np

from cervipath.domain.assessment import UncertainRegion
from cervipath.domain.tissue import SQUAMOUS, Tissue
from cervipath.grading.raster import Image

_MOST_REGIONS = 10
_SIZE_UM = 100
_SPACING = 4
_LEAST_TISSUE = 0.8
_WIDEST_MARGIN = 0.3


def least_sure(probabilities: Image, pixel_um: float) -> tuple[UncertainRegion, ...]:
    """Squares, well apart, whose two leading classes are closest and include epithelium.

    `probabilities` has shape (`Tissue`, height, width), with shares from 0 to 255.
    """
    cell = max(1, round(_SIZE_UM / pixel_um))
    rows, columns = probabilities.shape[1] // cell, probabilities.shape[2] // cell
    if not rows or not columns:
        return ()

    def averaged(plane: Image) -> Image:
        return cv2.resize(
            plane[: rows * cell, : columns * cell], (columns, rows), interpolation=cv2.INTER_AREA
        )

    shares = np.stack([averaged(plane) for plane in probabilities[: Tissue.GLASS]]) / 255
    first, second = np.argsort(-shares, axis=0, kind="stable")[:2]
    # Averaged pixel by pixel, since a clean border between two classes also splits a square's share.
    margin = averaged(probabilities.max(axis=0)) * (2 / 255) - np.sort(shares, axis=0)[-2:].sum(axis=0)
    margin[(shares.sum(axis=0) < _LEAST_TISSUE) | ~(np.isin(first, SQUAMOUS) | np.isin(second, SQUAMOUS))] = 1
    regions: list[UncertainRegion] = []
    while len(regions) < _MOST_REGIONS and margin.min() < _WIDEST_MARGIN:
        y, x = divmod(int(margin.argmin()), columns)
        size_um, rivals = cell * pixel_um, (Tissue(first[y, x]), Tissue(second[y, x]))
        regions.append(
            UncertainRegion((x + 0.5) * size_um, (y + 0.5) * size_um, size_um, rivals, float(margin[y, x]))
        )
        margin[max(0, y - _SPACING) : y + _SPACING + 1, max(0, x - _SPACING) : x + _SPACING + 1] = 1
    return tuple(regions)
