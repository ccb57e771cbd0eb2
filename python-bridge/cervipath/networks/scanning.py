"""Random changes that imitate other stains, lamps, lenses and files. They leave labels true."""

import cv2
import numpy as np
from numpy.random import Generator

from cervipath.networks.augmentation import Rgb, remixed

_STAINS = np.array([[0.651, 0.701, 0.290], [0.216, 0.801, 0.558], [0.316, -0.598, 0.737]])
_UNMIXING = np.linalg.inv(_STAINS)
_GLASS = 243


def restained(rgb: Rgb, random: Generator) -> Rgb:
    """Returns it with each dye stronger or weaker and of another hue, under another lamp and focus."""
    dyes = (_STAINS + random.normal(0, 0.09, (3, 3))) * np.exp(random.normal(0, 0.25, (3, 1)))
    saturation, strength = np.exp(random.uniform(-0.5, 0.35)), np.exp(random.uniform(-0.55, 0.6))
    mixing = strength * _UNMIXING @ dyes @ (saturation * np.eye(3) + (1 - saturation) / 3)
    lamp = random.uniform(0.85, 1.05) * np.exp(random.normal(0, 0.07 if random.random() < 0.4 else 0.01, 3))
    # Glass holds no dye, so it is taken out first and lit afterwards.
    dyed = remixed(
        np.asarray(cv2.convertScaleAbs(rgb, alpha=255 / _GLASS)), mixing, random.uniform(-0.9, 1.3)
    )
    return np.asarray(cv2.transform(dyed, np.diag(lamp * _GLASS / 255)))


def as_jpeg(rgb: Rgb, quality: int) -> Rgb:
    """Returns it as it would be read back from a JPEG file."""
    content = cv2.imencode(".jpg", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, quality])
    return np.asarray(cv2.imdecode(content[1], cv2.IMREAD_COLOR_RGB))


def smeared(rgb: Rgb, length_px: int, upright: bool) -> Rgb:
    """Returns it blurred along one axis, as by a stage that moved."""
    return np.asarray(cv2.blur(rgb, (1, length_px) if upright else (length_px, 1)))


def as_another_scan(rgb: Rgb, random: Generator) -> Rgb:
    """Returns it restained, and now and then a little smeared, or compressed hard."""
    rgb = restained(rgb, random)
    if random.random() < 0.1:
        rgb = smeared(rgb, int(random.choice([3, 5])), random.random() < 0.5)
    return as_jpeg(rgb, int(random.integers(22, 90))) if random.random() < 0.5 else rgb
