"""Training pixels as another lab might have stained and scanned them."""

import cv2
import numpy as np

from cervipath.slides.slide import Rgb

# Optical densities of haematoxylin, eosin and what neither explains (Ruifrok and Johnston, 2001).
_STAINS = np.array([[0.651, 0.701, 0.290], [0.216, 0.801, 0.558], [0.316, -0.598, 0.737]])
_DENSITY = -np.log(np.maximum(np.arange(256), 1) / 255).astype(np.float32)
_HUE_SPREAD = 0.06
_STAIN_SPREAD = 0.35
_THICKNESS_SPREAD = 0.2


def restain(rgb: Rgb, random: np.random.Generator) -> Rgb:
    """Vary each stain's hue and strength, the section's thickness, and the scan's sharpness."""
    is_stain = np.array([1, 1, 0])
    hues = _STAINS + random.normal(0, _HUE_SPREAD, (3, 3)) * is_stain[:, None]
    strengths = np.exp(random.normal(0, _STAIN_SPREAD, 3) * is_stain + random.normal(0, _THICKNESS_SPREAD))
    mixing = np.linalg.inv(_STAINS) @ np.diag(strengths) @ hues
    light = cv2.exp(cv2.transform(cv2.LUT(rgb, _DENSITY), -mixing.T))
    sharpening = random.uniform(-1, 1)
    blurred = cv2.GaussianBlur(light, (0, 0), 1)
    varied = cv2.addWeighted(light, 255 * (1 + sharpening), blurred, -255 * sharpening, 0, dtype=cv2.CV_8U)
    return np.asarray(varied, np.uint8)
