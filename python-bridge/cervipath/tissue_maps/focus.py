"""How sharp the nuclei are, in the direction in which they are least so.

It is measured in red light, which haematoxylin absorbs and eosin hardly does. Nuclei are crisp in every
direction, whereas collagen may be smooth and fibres run one way.
"""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.typing import NDArray

from cervipath.slides.slide import Rgb

PLANES = 10
"""Detail of about 2 µm in four directions, of 5 µm in the same four, then of 10 µm and of 20 µm."""
_FINEST, _FINE, _COARSE, _COARSEST = slice(0, 4), slice(4, 8), 8, 9
_FLOOR = 0.05
_SHADE = (255 * np.log1p(np.arange(256) / 40) / np.log1p(255 / 40)).astype(np.float32)
_BEND = np.array([0.5, -1, 0.5], np.float32)
_BENDS = _BEND[None], _BEND[:, None], np.diag(_BEND), np.diag(_BEND)[::-1].copy()

Pooling = Callable[[NDArray], NDArray[np.floating]]
"""Averages a plane of blocks in windows."""


def detail_in(rgb: Rgb, size: tuple[int, int]) -> list[NDArray]:
    """The root mean square of second differences by block, as `PLANES` planes of that width and height."""
    shade: NDArray = cv2.LUT(_halved(cv2.extractChannel(rgb, 0)), _SHADE)
    planes: list[NDArray] = []
    for is_fine in True, True, False, False:
        bends = (cv2.filter2D(shade, -1, kernel) for kernel in _BENDS)
        energy = [cv2.resize(np.square(each, out=each), size, interpolation=cv2.INTER_AREA) for each in bends]
        planes += energy if is_fine else [np.mean(energy, axis=0)]
        if len(planes) < PLANES:
            shade = _halved(shade)
    return [np.sqrt(each) for each in planes]


def sharpness(planes: NDArray, pooled: Pooling) -> NDArray[np.floating]:
    """The log ratio of the weakest direction's fine detail to detail four times its size."""

    def weakest(directions: NDArray) -> NDArray[np.floating]:
        return np.min([pooled(each) for each in directions], axis=0) + _FLOOR

    # Noise passes for the finest detail, so a heavy blur shows only in the second ratio.
    pairs = (_FINEST, _COARSE), (_FINE, _COARSEST)
    return np.log(
        np.min([weakest(planes[fine]) / weakest(planes[None, coarse]) for fine, coarse in pairs], axis=0)
    )


def crispness(planes: NDArray, pooled: Pooling) -> tuple[NDArray[np.floating], NDArray[np.floating]]:
    """How strong the finest detail is, and how evenly it is spread, from 0 to 1."""
    finest = planes[_FINEST].astype(np.float32).min(axis=0)
    strength = np.sqrt(pooled(finest**2).clip(0))
    return strength, (pooled(finest) + _FLOOR) / (strength + _FLOOR)


def _halved(plane: NDArray) -> NDArray:
    return cv2.resize(plane, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
