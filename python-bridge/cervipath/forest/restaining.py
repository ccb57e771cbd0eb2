"""Training pixels as another lab might have stained and scanned them."""

import cv2
import numpy as np

from cervipath.networks.augmentation import remixed
from cervipath.slides.glass import scaled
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


def rescan(rgb: Rgb, random: np.random.Generator) -> Rgb:
    """Vary the lamp's colour, and often compress the picture as a scanner would."""
    lamp = np.exp(
        random.normal(0, _SETTINGS["lamp_spread"]) * np.array([1, 0, -1])
        + random.normal(0, _SETTINGS["lamp_spread"] / 4, 3)
    )
    rgb = scaled(rgb, lamp / lamp.max())
    if random.random() >= _SETTINGS["jpeg_share"]:
        return rgb
    worst, best = _SETTINGS["jpeg_quality"]
    quality = int(random.integers(worst, best + 1))
    _, file = cv2.imencode(".jpg", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, quality])
    return np.asarray(cv2.imdecode(file, cv2.IMREAD_COLOR_RGB), np.uint8)
