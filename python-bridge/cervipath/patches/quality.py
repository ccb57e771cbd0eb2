"""The paper's two filters for training patches: tissue by saturation, and focus."""

import cv2
import numpy as np

from cervipath.slides.slide import Rgb, Slide
from cervipath.slides.tissue_mask import OVERVIEW_UM, Mask, TissueMask

LEAST_TISSUE = 0.1
"""The paper keeps 0.75, which drops the surface epithelium of a biopsy."""
LEAST_SHARPNESS = 100.0

_GLASS_SATURATION = 20
_BLACK = 20


def otsu_tissue(slide: Slide) -> TissueMask:
    _, saturation, value = cv2.split(cv2.cvtColor(slide.overview(OVERVIEW_UM), cv2.COLOR_RGB2HSV))
    saturation[value <= _BLACK] = 0
    threshold, _ = cv2.threshold(saturation, 0, 1, cv2.THRESH_OTSU)
    below = saturation[saturation <= threshold]
    # Otsu always finds two classes, even in an image that is all tissue or all glass.
    if not below.size or below.mean() > _GLASS_SATURATION:
        threshold = _GLASS_SATURATION
    tissue = (saturation > max(threshold, _GLASS_SATURATION / 2)).view(np.uint8)
    return TissueMask(tissue, tissue)


def sharpness(rgb: Rgb, within: Mask | None = None) -> float:
    """The variance of the grey image's Laplacian."""
    edges = cv2.Laplacian(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), cv2.CV_16S)
    return float(cv2.meanStdDev(edges, mask=within)[1][0, 0] ** 2)
