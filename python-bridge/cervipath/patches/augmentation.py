"""Random changes to a prepared patch that leave its label true."""

import cv2
import numpy as np
from numpy.random import Generator

from cervipath.networks.augmentation import as_another_lab, turning
from cervipath.slides.slide import Rgb


def paper_augmentation(rgb: Rgb, rng: Generator) -> Rgb:
    """A crop of 80 to 100 % of the area, flips, a turn of up to 15 degrees, and colour jitter."""
    side = len(rgb)
    scale, angle = np.sqrt(rng.uniform(0.8, 1)), np.radians(rng.uniform(-15, 15))
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    linear = scale * turn * rng.choice([-1, 1], 2)
    middle = np.full(2, (side - 1) / 2)
    offset = middle + rng.uniform(-1, 1, 2) * (1 - scale) * side / 2 - linear @ middle
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    moved = cv2.warpAffine(
        rgb, np.column_stack([linear, offset]), (side, side), flags=flags, borderMode=cv2.BORDER_REFLECT
    )
    brightness, contrast, saturation = 1 + rng.uniform(-1, 1, 3) * (0.2, 0.2, 0.1)
    colour = moved.astype(np.float32) * np.float32(brightness / 255)
    colour = np.clip(colour.mean() + np.float32(contrast) * (colour - colour.mean()), 0, 1)
    hsv = cv2.cvtColor(colour, cv2.COLOR_RGB2HSV)
    hsv[..., 0] = (hsv[..., 0] + 360 * rng.uniform(-0.05, 0.05)) % 360
    hsv[..., 1] = np.minimum(hsv[..., 1] * saturation, 1)
    return np.asarray(cv2.convertScaleAbs(cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB), alpha=255), np.uint8)


def fine_tuning_augmentation(rgb: Rgb, rng: Generator) -> Rgb:
    """As for the tissue network."""
    move = turning(len(rgb), len(rgb), rng)
    return as_another_lab(
        np.asarray(cv2.warpAffine(rgb, move, rgb.shape[:2], borderMode=cv2.BORDER_REFLECT)), rng
    )
