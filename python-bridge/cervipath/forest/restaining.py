"""Training pixels as another lab might have stained and scanned them."""

import numpy as np

from cervipath.networks.augmentation import remixed
from cervipath.slides.slide import Rgb
from cervipath.support.resources import read_model_data

# The stains are haematoxylin, eosin and what neither explains (Ruifrok and Johnston, 2001).
_SETTINGS = read_model_data("restaining.json")
_STAINS = np.array(_SETTINGS["stains"])
_HUE_SPREAD, _STAIN_SPREAD, _THICKNESS_SPREAD = (
    _SETTINGS[f"{each}_spread"] for each in ("hue", "stain", "thickness")
)


def restain(rgb: Rgb, random: np.random.Generator) -> Rgb:
    """Vary each stain's hue and strength, the section's thickness, and the scan's sharpness."""
    is_stain = np.array([1, 1, 0])
    hues = _STAINS + random.normal(0, _HUE_SPREAD, (3, 3)) * is_stain[:, None]
    strengths = np.exp(random.normal(0, _STAIN_SPREAD, 3) * is_stain + random.normal(0, _THICKNESS_SPREAD))
    mixing = np.linalg.inv(_STAINS) @ np.diag(strengths) @ hues
    return remixed(rgb, mixing, random.uniform(-1, 1))
