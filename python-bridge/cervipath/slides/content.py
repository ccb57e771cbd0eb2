"""Knowing a slide again by what it shows, whatever its name and whichever reader opens it.

A print is the slide's size and a few sums over its thumbnail, from which no picture can be made.
"""

from collections.abc import Iterable
from functools import cache, lru_cache
from hashlib import shake_128

import cv2
import numpy as np
from numpy.typing import NDArray

from cervipath.slides.slide import Slide
from cervipath.slides.tissue_mask import OVERVIEW_UM

_SIDE, _SUMS = 48, 24
_LEAST_CONTRAST = 0.5
_MOST_DIFFERENCE = 0.04
"""Readers decode and resample a little differently."""


def content_print(slide: Slide) -> str:
    """Returns the slide's print, or nothing if it is blank."""
    green = cv2.extractChannel(slide.overview(OVERVIEW_UM), 1).astype(np.float32)
    thumbnail = cv2.resize(green, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA).ravel()
    if thumbnail.std() < _LEAST_CONTRAST:
        return ""
    sums = _patterns() @ (thumbnail - thumbnail.mean())
    rounded = np.rint(sums * 127 / np.abs(sums).max()).astype(np.int8)
    return f"{slide.width}x{slide.height}:{rounded.tobytes().hex()}"


def matching_print(own: str, known: Iterable[str]) -> str | None:
    """Returns the known print that is of the same slide, if one is."""
    size, _, sums = own.partition(":")
    for other in known:
        if own and other.startswith(f"{size}:") and len(other) == len(own):
            one, two = (_direction(each) for each in (sums, other.partition(":")[2]))
            if np.linalg.norm(one - two) <= _MOST_DIFFERENCE:
                return other
    return None


@lru_cache(maxsize=20_000)
def _direction(sums: str) -> NDArray[np.float64]:
    values = np.frombuffer(bytes.fromhex(sums), np.int8).astype(np.float64)
    return values / (np.linalg.norm(values) or 1)


@cache
def _patterns() -> NDArray[np.float32]:
    """Returns the signs of each sum. They come from a hash, since prints outlive NumPy's generators."""
    bits = np.unpackbits(np.frombuffer(shake_128(b"cervipath").digest(_SUMS * _SIDE**2 // 8), np.uint8))
    return 2 * bits.reshape(_SUMS, -1).astype(np.float32) - 1
