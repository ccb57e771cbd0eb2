"""Random changes to training pixels that leave their labels true."""

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

Rgb = NDArray[np.uint8]

_DENSITY = -np.log(np.maximum(np.arange(256), 1) / 255).astype(np.float32)


def remixed(rgb: Rgb, mixing: NDArray, sharpening: float, white: float = 255) -> Rgb:
    """Optical densities through a matrix, as rows. A sharpening of -1 is a blur of one pixel."""
    light = cv2.exp(cv2.transform(cv2.LUT(rgb, _DENSITY), -mixing.T))
    blurred = cv2.GaussianBlur(light, (0, 0), 1)
    varied = cv2.addWeighted(
        light, white * (1 + sharpening), blurred, -white * sharpening, 0, dtype=cv2.CV_8U
    )
    return np.asarray(varied, np.uint8)


def as_another_lab(rgb: Rgb, random: Generator) -> Rgb:
    """Other hues, saturation, stain strength, lamp and focus."""
    saturation, strength = np.exp(random.uniform(-0.4, 0.4, 2))
    mixing = (saturation * np.eye(3) + (1 - saturation) / 3) @ (
        np.eye(3) + random.uniform(-0.15, 0.15, (3, 3))
    )
    return remixed(rgb, strength * mixing, random.uniform(-1, 1.2), 255 * random.uniform(0.75, 1.05))


def turning(source_side: int, side: int, random: Generator) -> NDArray[np.float64]:
    """An affine map from one square to another, which turns, scales, shifts and perhaps mirrors it."""
    angle = random.uniform(0, 360) if random.random() < 0.6 else 90.0 * random.integers(4)
    scale = np.exp(random.uniform(-0.2, 0.15))
    move = np.asarray(cv2.getRotationMatrix2D(((source_side - 1) / 2,) * 2, angle, scale), np.float64)
    move[:, 2] += (side - source_side) / 2 + random.integers(-(source_side // 16), source_side // 16 + 1, 2)
    if random.random() < 0.5:
        move[0] = (0, 0, side - 1) - move[0]
    return move
