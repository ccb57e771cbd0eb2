"""A pixel classifier's tile, resampled exactly as QuPath resamples it.

QuPath starts each tile on a whole full-resolution pixel, so its grid shifts from tile to tile, and it
draws each stored tile on its own. Forests on fine features notice both.
"""

import numpy as np
from numpy.typing import NDArray

from cervipath.domain.region import Region
from cervipath.slides.resampling import Taps, interpolate, taps_between
from cervipath.slides.slide import Rgb, Slide

_JAVA2D_STEPS = 256
_SQUARE_ENOUGH = 0.01


def read_as_qupath(slide: Slide, tile: Region, padding: int, pixel_size_um: float) -> Rgb:
    """`tile` is in pixels of `pixel_size_um`. Rounding can leave the result a pixel larger or smaller."""
    index = slide.level_for(pixel_size_um)
    level, sides_um = slide.levels[index], (slide.pixel_width_um, slide.pixel_height_um)
    if abs(sides_um[0] / sides_um[1] - 1) < _SQUARE_ENOUGH:
        sides_um = (slide.pixel_size_um,) * 2
    (columns, past_right), (rows, past_bottom) = (
        _axis(
            tile[i],
            tile[i + 2],
            padding,
            pixel_size_um / sides_um[i],
            full,
            level[:2][i],
            level.downsample,
            stored,
        )
        for i, (full, stored) in enumerate(zip((slide.width, slide.height), slide.qupath_tile, strict=True))
    )
    rgb = interpolate(
        slide.read_level(index, Region(columns.start, rows.start, columns.span, rows.span)), columns, rows
    )
    # QuPath leaves a last half pixel undrawn.
    rgb[past_bottom], rgb[:, past_right] = 0, 0
    return rgb


def _round(value: float) -> int:
    """Halves go up, as in Java."""
    return int(np.floor(value + 0.5))


def _axis(
    first: int, count: int, padding: int, scale: float, full: int, length: int, factor: float, stored: int
) -> tuple[Taps, NDArray[np.bool_]]:
    """With which of its pixels lie past the slide's end."""
    start = _round(_round(first * scale) - padding * scale)
    end = _round(_round((first + count) * scale) + padding * scale)
    repeats = _round(max(0, -start) / scale), _round(max(0, end - full) / scale)
    start, end = min(max(0, start), full - 1), min(end, full)
    centres = start + (np.arange(max(1, _round((end - start) / scale))) + 0.5) * scale

    edges = np.append(np.arange(0, length, stored), length)
    drawn_at = np.floor(edges * factor + 0.5)
    tile = np.clip(np.searchsorted(drawn_at, centres, "right") - 1, 0, len(edges) - 2)
    within = (centres - drawn_at[tile]) * np.diff(edges)[tile] / np.diff(drawn_at)[tile]
    # QuPath interpolates only when it shrinks.
    within = np.floor((within - 0.5) * _JAVA2D_STEPS) / _JAVA2D_STEPS if scale > 1 else np.floor(within)
    positions = np.clip(edges[tile] + within, edges[tile], edges[tile + 1] - 1)
    return taps_between(np.pad(positions, repeats, "edge")), np.pad(centres >= drawn_at[-1], repeats, "edge")
