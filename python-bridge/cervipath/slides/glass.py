"""The colour of bare glass, which is the colour of the lamp."""

import cv2
import numpy as np
from numpy.typing import NDArray

from cervipath.slides.slide import Rgb

Colour = NDArray[np.float64]

_SAMPLES = 30_000
_REACH = 2
_ROUGHEST, _ROUGHEST_PINK = 6, 2.5
_SPREAD = 5
_LEAST_SHARE, _LEAST_PINK_SHARE, _LEAST_SHARE_BESIDE_WHITE = 0.02, 0.1, 0.15
_LEAST_PINK, _MOST_PINK = 6, 20
_STRONGEST_CAST = 1.5
_DARKEST, _CLIPPED = 40, 253
_OUTSHONE = 0.93


def glass_colour(overview: Rgb) -> Colour | None:
    """The commonest smooth colour that nothing much outshines. None if no glass is in view."""
    pixels, roughness = _sample(overview)
    is_white = pixels.min(axis=1) >= _CLIPPED
    # Unscanned fields are filled with a pure colour or an exact grey, and say nothing of the lamp.
    is_seen = ~is_white & (pixels.max(axis=1) > _DARKEST) & (pixels.min(axis=1) > 5)
    is_fill = (np.ptp(pixels, axis=1) == 0) & (roughness == 0)
    neutral, chosen = is_white | (is_seen & is_fill), is_seen & ~is_fill
    has_neutral = bool(neutral.sum() > _LEAST_SHARE * (neutral | chosen).sum())
    if chosen.any():
        least_share = _LEAST_SHARE_BESIDE_WHITE if has_neutral else _LEAST_SHARE
        colour = _lamp(pixels[chosen], roughness[chosen], least_share, may_be_pink=not has_neutral)
        if colour is not None:
            return colour
    return np.full(3, float(np.percentile(pixels[neutral, 1], 90))) if has_neutral else None


def scaled(rgb: Rgb, gains: Colour) -> Rgb:
    """A copy with each channel multiplied by its gain."""
    table = np.rint(np.arange(256)[:, None, None] * gains).clip(0, 255).astype(np.uint8)
    return np.asarray(cv2.LUT(rgb, table), np.uint8)


def _sample(rgb: Rgb) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """Evenly spread pixels, and how far the green of each is from its neighbours'."""
    stride = max(1, round((rgb[..., 0].size / _SAMPLES) ** 0.5))
    rows, columns = np.ogrid[: rgb.shape[0] : stride, : rgb.shape[1] : stride]
    pixels = rgb[rows, columns].astype(np.int32)
    neighbours = [
        rgb[(rows + down).clip(0, rgb.shape[0] - 1), (columns + across).clip(0, rgb.shape[1] - 1), 1]
        for down, across in ((0, _REACH), (0, -_REACH), (_REACH, 0), (-_REACH, 0))
    ]
    return pixels.reshape(-1, 3), np.abs(neighbours - pixels[..., 1]).max(axis=0).ravel()


def _lamp(
    pixels: NDArray[np.int32], roughness: NDArray[np.int32], least_share: float, may_be_pink: bool
) -> Colour | None:
    # Tissue only absorbs, so glass is the brightest thing in every channel.
    is_bright = (pixels >= _OUTSHONE * np.percentile(pixels, 98, axis=0)).all(axis=1)
    is_smooth = is_bright & (roughness <= _ROUGHEST)
    is_pink = _pinkness(pixels) >= _LEAST_PINK
    for candidates in is_smooth & ~is_pink, is_smooth & may_be_pink:
        if not candidates.any():
            continue
        cells = (pixels[candidates] >> 3) @ (1024, 32, 1)
        commonest = pixels[candidates][cells == np.bincount(cells).argmax()].mean(axis=0)
        is_alike = np.abs(pixels - commonest).max(axis=1) <= _SPREAD
        colour, share = pixels[is_alike & is_smooth].mean(axis=0), (is_alike & is_smooth).mean()
        if share < least_share or colour.max() > _STRONGEST_CAST * colour.min():
            continue
        if _pinkness(colour) < _LEAST_PINK:
            return colour
        # Pale tissue is pink too, so pink glass must be wide, even, and have tissue on it.
        is_even = share >= _LEAST_PINK_SHARE and np.percentile(roughness[is_alike], 70) <= _ROUGHEST_PINK
        if (
            may_be_pink
            and is_even
            and _pinkness(colour) < _MOST_PINK
            and pixels[:, 1].min() < 0.8 * colour[1]
        ):
            return colour
    return None


def _pinkness(rgb: NDArray) -> NDArray:
    return (rgb[..., 0] + rgb[..., 2]) / 2 - rgb[..., 1]
