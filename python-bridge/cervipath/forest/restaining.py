"""Training pixels as another lab might have stained and scanned them."""

import numpy as np

from cervipath.networks.augmentation import remixed
from cervipath.slides.slide import Rgb

# Optical densities of haematoxylin, eosin and what neither explains (Ruifrok and Johnston, 2001).
_STAINS = np.array([[0.651, 0.701, 0.290], [0.216, 0.801, 0.558], [0.316, -0.598, 0.737]])
_HUE_SPREAD = 0.06
_STAIN_SPREAD = 0.35
_THICKNESS_SPREAD = 0.2


def restain(rgb: Rgb, random: np.random.Generator) -> Rgb:
    """Vary each stain's hue and strength, the section's thickness, and the scan's sharpness."""
    is_stain = np.array([1, 1, 0])
    hues = _STAINS + random.normal(0, _HUE_SPREAD, (3, 3)) * is_stain[:, None]
    strengths = np.exp(random.normal(0, _STAIN_SPREAD, 3) * is_stain + random.normal(0, _THICKNESS_SPREAD))
    mixing = np.linalg.inv(_STAINS) @ np.diag(strengths) @ hues
    return remixed(rgb, mixing, random.uniform(-1, 1))
