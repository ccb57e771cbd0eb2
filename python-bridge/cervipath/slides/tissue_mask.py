"""Where a slide holds tissue.

Stain has colour. Glass, shadow, dust and coverslip edges are grey, however dark, so the first test is
for colour and not for darkness. That also keeps very pale epithelium. `colourless` adds what it misses.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from cervipath.domain.region import Region
from cervipath.slides.colourless import add_colourless, amid_tissue, is_lit
from cervipath.slides.glass import Colour, glass_colour, scaled
from cervipath.slides.slide import Rgb, Slide

OVERVIEW_UM = 4.0
_LEAST_CHROMA = 7
_SMALLEST_FRAGMENT_UM2 = 150
_LARGEST_FILLED_HOLE_UM2 = 20_000
_CLOSING_UM = 12
_MARGIN_UM = 12
_BLACK = 20
_USUAL_GLASS = 245.0
_LEAST_CAST = 1.03
_ROWS_AT_ONCE = 256

Mask = NDArray[np.uint8]
"""1 inside and 0 outside."""


@dataclass(frozen=True, eq=False)
class TissueMask:
    """On the overview's grid."""

    tissue: Mask
    with_margin: Mask
    white: float = _USUAL_GLASS
    """The level of the glass or, with none in view, of the brightest tissue."""
    blank: Mask | None = None
    """Where the scan shows neither tissue nor glass: unscanned, in shadow or under opaque ink."""
    hidden: Mask | None = None
    """The part of that which lies amid tissue, and so probably covers some."""
    balance: Colour | None = None
    """The gain for each channel that makes the glass neutral. None if it is so already, or out of view."""

    def sample(self, region: Region, pixel_size_um: float, margin: bool = False) -> Mask:
        """The mask over a region in pixels of another size."""
        return resampled(self.with_margin if margin else self.tissue, region, pixel_size_um)

    def points_um(self) -> NDArray[np.float64]:
        """Evenly spread over the tissue, as (x, y)."""
        stride = max(1, min(self.tissue.shape) // 256)
        return (np.argwhere(self.tissue[::stride, ::stride])[:, ::-1] * stride + 0.5) * OVERVIEW_UM


def resampled(plane: NDArray, region: Region, pixel_size_um: float) -> NDArray:
    """The nearest values of a plane on the overview's grid."""
    scale = pixel_size_um / OVERVIEW_UM
    rows = ((np.arange(region.y, region.bottom) + 0.5) * scale).astype(np.intp)
    columns = ((np.arange(region.x, region.right) + 0.5) * scale).astype(np.intp)
    return plane.take(rows, axis=0, mode="clip").take(columns, axis=1, mode="clip")


def find_tissue(slide: Slide) -> TissueMask:
    rgb = slide.overview(OVERVIEW_UM)
    glass, balance = glass_colour(rgb), None
    if glass is not None and glass.max() > _LEAST_CAST * glass.min():
        balance, glass = glass.max() / glass, np.full(3, glass.max())
        rgb = _balanced(rgb, balance)
    white = _white(rgb)
    stained = _stained(rgb, np.full(3, _USUAL_GLASS) if glass is None else glass)
    blank = add_colourless(rgb, stained, white, glass)
    hidden = None if blank is None else amid_tissue(blank, stained, OVERVIEW_UM)
    _erase_small(stained, _SMALLEST_FRAGMENT_UM2)
    # In place, since each copy of a large slide's mask takes hundreds of megabytes.
    cv2.morphologyEx(stained, cv2.MORPH_CLOSE, _disc(_CLOSING_UM), dst=stained)
    gaps = np.subtract(1, stained, out=stained)
    _erase_small(gaps, _LARGEST_FILLED_HOLE_UM2, keep_at_border=True)
    tissue = np.subtract(1, gaps, out=gaps)
    with_margin = np.asarray(cv2.dilate(tissue, _disc(_MARGIN_UM)), np.uint8)
    return TissueMask(tissue, with_margin, white, blank, hidden, balance)


def _balanced(rgb: Rgb, gains: Colour) -> Rgb:
    """A copy under a white lamp. The grey that fills unscanned fields never saw the lamp, and stays grey."""
    balanced = scaled(rgb, gains)
    for top in range(0, len(rgb), _ROWS_AT_ONCE):
        rows = slice(top, top + _ROWS_AT_ONCE)
        red, green, blue = cv2.split(rgb[rows])
        cv2.copyTo(rgb[rows], ((red == green) & (green == blue)).view(np.uint8), balanced[rows])
    return balanced


def _white(rgb: Rgb) -> float:
    """Not the very brightest, since a scale bar may outshine a dim scan."""
    stride = max(1, round((rgb.size / 100_000) ** 0.5))
    pixels = rgb[::stride, ::stride].reshape(-1, 3)
    pixels = pixels[is_lit(pixels[None])[0]]
    return float(np.percentile(pixels.max(axis=1), 99)) if len(pixels) else _USUAL_GLASS


def _stained(rgb: Rgb, glass: Colour) -> Mask:
    brightest, chroma = np.empty((2, *rgb.shape[:2]), np.uint8)
    has_colour = False
    for top in range(0, len(rgb), _ROWS_AT_ONCE):
        rows = slice(top, top + _ROWS_AT_ONCE)
        red, green, blue = cv2.split(cv2.transform(rgb[rows], np.diag(glass.max() / glass)))
        brightest[rows] = cv2.max(cv2.max(red, green), blue)
        darkest = cv2.min(cv2.min(red, green), blue)
        spread = brightest[rows] - darkest
        has_colour = has_colour or bool(spread.any())
        # A lens shifts red and blue opposite ways, which gives a grey edge as much colour as it has slope.
        slope = cv2.morphologyEx(green, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
        chroma[rows] = spread * ((green == darkest) | (green == brightest[rows]) | (spread > slope))
    if not has_colour:
        # A greyscale image leaves only darkness to go by.
        return ((brightest > _BLACK) & (brightest < glass.max() - 2 * _LEAST_CHROMA)).view(np.uint8)
    return ((cv2.blur(chroma, (3, 3)) >= _LEAST_CHROMA) & (brightest > _BLACK)).view(np.uint8)


def _erase_small(mask: Mask, area_um2: float, keep_at_border: bool = False) -> None:
    _, blobs, stats, _ = cv2.connectedComponentsWithStats(mask, connectivity=4)
    small = stats[1:, cv2.CC_STAT_AREA] * OVERVIEW_UM**2 < area_um2
    whole = Region(0, 0, mask.shape[1], mask.shape[0])
    for blob in np.flatnonzero(small) + 1:
        box = Region(*stats[blob, :4].tolist())
        if not keep_at_border or box.padded(1).intersection(whole) == box.padded(1):
            mask[box.slices][blobs[box.slices] == blob] = 0


def _disc(radius_um: float) -> NDArray:
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * round(radius_um / OVERVIEW_UM) + 1,) * 2)
