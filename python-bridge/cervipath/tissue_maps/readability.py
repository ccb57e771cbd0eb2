"""Which tissue a model has reason to trust, judged place by place on the pixels and not on its labels."""

import math
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from cervipath.domain.assessment import UNREAD, Reason
from cervipath.domain.region import Region
from cervipath.domain.tissue import Tissue
from cervipath.slides.appearance import PIXEL_SIZE_UM
from cervipath.slides.colourless import is_ink
from cervipath.slides.restored import DIMMEST_USUAL_WHITE, gain_for
from cervipath.slides.slide import Slide
from cervipath.slides.tissue_mask import OVERVIEW_UM, TissueMask, resampled
from cervipath.support.resources import read_model_data
from cervipath.tissue_maps.familiarity import limits_for
from cervipath.tissue_maps.model import View
from cervipath.tissue_maps.notes import Ranges

BLOCK_PX = 16
_BLOCK_UM = BLOCK_PX * PIXEL_SIZE_UM
_WINDOW_BLOCKS = 7
_OCTAVES = 4
_SOFTENING = 0.7
# Coarse detail is scarcer in sound tissue, and its ratio only has to catch a blur that noise hides.
_COARSE_ALLOWANCE = 1.35
_SHADE = np.rint(255 * np.log1p(np.arange(256) / 40) / np.log1p(255 / 40)).astype(np.uint8)
_DENSITY: Any = -np.log10(np.maximum(np.arange(256), 1) / 255).astype(np.float32)

Plane = NDArray[np.floating]


class Limits(NamedTuple):
    """From `models/readability.json`. Each is passed by under 1 in 100 sound fields of H&E."""

    least_sharpness: float
    least_brightness: float
    """The brightest part of a window, as a share of the glass."""
    least_density: float
    """Of the darkest part of a window."""
    greatest_density: float
    stain_margin: float
    least_stained_density: float
    """Paler tissue that is called glass may well be mucus or a gap."""


class Detail:
    """How much detail of each size every block of a slide has. Tiles may be added from any thread."""

    def __init__(self, slide: Slide) -> None:
        extent = slide.extent(PIXEL_SIZE_UM)
        self.blocks = Region(0, 0, -(-extent.width // BLOCK_PX), -(-extent.height // BLOCK_PX))
        self.octaves = np.zeros((_OCTAVES, self.blocks.height, self.blocks.width), np.float32)

    def add(self, slide: Slide, view: View, pixel_size_um: float) -> None:
        """The blocks whose middles lie in the view's cells."""
        scale, region = pixel_size_um / _BLOCK_UM, view.cells.scaled(view.step)
        left, top, right, bottom = (
            round(edge * scale) for edge in (*region[:2], region.right, region.bottom)
        )
        blocks = Region(left, top, right - left, bottom - top).intersection(self.blocks)
        if not (blocks.width and blocks.height):
            return
        wanted, held = blocks.scaled(BLOCK_PX), view.region
        if pixel_size_um == PIXEL_SIZE_UM and wanted.intersection(held) == wanted:
            rgb = view.rgb[wanted.relative_to(held).slices]
        else:
            rgb = slide.read(wanted, PIXEL_SIZE_UM)
        shade = cv2.LUT(cv2.extractChannel(rgb, 1), _SHADE)
        for plane in self.octaves:
            shade = cv2.resize(shade, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
            fine = cv2.absdiff(shade, cv2.blur(shade, (3, 3))).astype(np.float32)
            plane[blocks.slices] = cv2.resize(
                fine, (blocks.width, blocks.height), interpolation=cv2.INTER_AREA
            )


def find_unread(
    slide: Slide, mask: TissueMask, detail: Detail, labels: NDArray[np.uint8], cell_um: float, trained: Ranges
) -> NDArray[np.uint8]:
    """On the labels' grid, with the reasons in `UNREAD` numbered from 1."""
    limits, cells = Limits(**read_model_data("readability.json")), Region(0, 0, *labels.shape[::-1])
    overview, gain = slide.overview(OVERVIEW_UM), gain_for(mask)
    if mask.blank is not None:
        overview = np.where(mask.blank[..., None] > 0, np.uint8(mask.white), overview)
    size = detail.blocks.width, detail.blocks.height

    def in_blocks(plane: NDArray) -> NDArray:
        return cv2.resize(plane, size, interpolation=cv2.INTER_AREA)

    def in_cells(plane: NDArray) -> NDArray:
        return resampled(plane, cells, cell_um * OVERVIEW_UM / _BLOCK_UM)

    tissue = in_blocks(mask.tissue * np.uint8(255)) > 127
    colour = cv2.convertScaleAbs(in_blocks(overview), alpha=gain)
    darkest = _DENSITY[
        cv2.convertScaleAbs(in_blocks(cv2.erode(cv2.extractChannel(overview, 1), _square(5))), alpha=gain)
    ]
    white = gain * mask.white
    # Coarse pixels are no fault of the focus.
    softer = _SOFTENING * math.log(max(1, slide.pixel_size_um / PIXEL_SIZE_UM))
    limits = limits._replace(least_sharpness=limits.least_sharpness - softer)
    spoilt = _spoilt(
        tissue, colour, darkest - _DENSITY[min(255, round(white))], detail, white, limits, trained
    )
    reasons = np.select(list(spoilt.values()), [np.uint8(_number(each)) for each in spoilt], np.uint8(0))
    stained = mask.sample(cells, cell_um) > 0
    unread = in_cells(reasons) * stained

    is_dense = in_cells(
        _DENSITY[colour[..., 1]] - _DENSITY[min(255, round(white))] > limits.least_stained_density
    )
    called_glass = (stained & is_dense & (labels == Tissue.GLASS.value)).view(np.uint8)
    called_glass = cv2.morphologyEx(called_glass, cv2.MORPH_OPEN, _square(round(2 * _BLOCK_UM / cell_um) | 1))
    unread[(called_glass > 0) & (unread == 0)] = _number(Reason.CALLED_GLASS)
    if mask.hidden is not None:
        unread[resampled(mask.hidden, cells, cell_um) > 0] = _number(Reason.UNDER_INK)
    return unread


def _spoilt(
    tissue: NDArray[np.bool_],
    colour: NDArray,
    darkest: Plane,
    detail: Detail,
    white: float,
    limits: Limits,
    trained: Ranges,
) -> dict[Reason, NDArray[np.bool_]]:
    """Where several reasons hold, the first is given."""
    window = _square(_WINDOW_BLOCKS)

    def mean(plane: NDArray, over: NDArray[np.bool_] = tissue) -> Plane:
        sums = [cv2.blur(each.astype(np.float32), window.shape) for each in (plane * over, over)]
        return sums[0] / np.maximum(sums[1], 1e-3)

    def greatest(plane: NDArray) -> NDArray:
        return cv2.dilate(plane * tissue, window)

    def with_rim(core: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """A test of a window's extreme holds only where all of it is spoilt."""
        return cv2.dilate((core & inner).view(np.uint8), window) > 0

    # The edge of the tissue has detail of every size, however blurred the rest is.
    inner = cv2.erode(tissue.view(np.uint8), _square(3)) > 0
    is_judged = cv2.blur(inner.astype(np.float32), window.shape) > 0.2
    octaves = [mean(plane, inner) + 0.02 for plane in detail.octaves]
    sharpness = np.log(np.minimum(octaves[0] / octaves[2], octaves[1] / octaves[3] * _COARSE_ALLOWANCE))
    red, green, blue = (
        mean(np.maximum(_DENSITY[plane] - _DENSITY[min(255, round(white))], 0)) + 0.02
        for plane in cv2.split(colour)
    )
    ranges = limits_for(trained)
    is_odd = np.log(red / green) > ranges["red_to_green"][1] + limits.stain_margin
    is_odd |= (np.abs(np.log(red / green)) < 0.08) & (np.abs(np.log(blue / green)) < 0.08)
    is_dark = with_rim(greatest(colour.max(axis=2)) < limits.least_brightness * white) | (
        white < DIMMEST_USUAL_WHITE - 1
    )
    return {
        Reason.UNDER_INK: mean(is_ink(colour)) > 0.5,
        Reason.FOLDED: (green > limits.greatest_density) & (green > 1.3 * np.minimum(red, blue)),
        Reason.TOO_DARK: is_dark,
        Reason.OUT_OF_FOCUS: is_judged & (sharpness < limits.least_sharpness),
        Reason.TOO_FAINT: with_rim(greatest(darkest) < limits.least_density),
        Reason.UNFAMILIAR_STAIN: is_odd & is_judged & (green > limits.least_stained_density),
    }


def _number(reason: Reason) -> int:
    return UNREAD.index(reason) + 1


def _square(side: int) -> NDArray[np.uint8]:
    return np.ones((side, side), np.uint8)
