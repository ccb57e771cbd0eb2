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
from cervipath.slides.restored import DIMMEST_USUAL_WHITE, gain_for, restored
from cervipath.slides.slide import Slide
from cervipath.slides.tissue_mask import OVERVIEW_UM, TissueMask, resampled
from cervipath.support.resources import read_model_data
from cervipath.tissue_maps import focus
from cervipath.tissue_maps.familiarity import limits_for
from cervipath.tissue_maps.model import View
from cervipath.tissue_maps.notes import Ranges

BLOCK_PX = 16
_BLOCK_UM = BLOCK_PX * PIXEL_SIZE_UM
_FOCUS_WINDOW_BLOCKS, _WINDOW_BLOCKS, _FADING_WINDOW_BLOCKS = 5, 7, 11
_SOFTENING = 0.7
_LEAST_CONTRAST, _LEAST_EVENNESS, _LEGIBLE_DETAIL = 2, 0.85, 1.8
_LEAST_SOLID_DENSITY = 0.08
_LEAST_RED_INK, _LEAST_NUCLEAR_DENSITY = 0.35, 0.1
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


class _Colours(NamedTuple):
    """Of each block, channel by channel."""

    mean: NDArray
    lightest: NDArray
    darkest: NDArray


class Detail:
    """How much detail of each size every block of a slide has. Tiles may be added from any thread."""

    def __init__(self, slide: Slide) -> None:
        extent = slide.extent(PIXEL_SIZE_UM)
        self.blocks = Region(0, 0, -(-extent.width // BLOCK_PX), -(-extent.height // BLOCK_PX))
        self.planes = np.zeros((focus.PLANES, self.blocks.height, self.blocks.width), np.float16)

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
        self.planes[(slice(None), *blocks.slices)] = focus.detail_in(rgb, (blocks.width, blocks.height))


def find_unread(
    slide: Slide, mask: TissueMask, detail: Detail, labels: NDArray[np.uint8], cell_um: float, trained: Ranges
) -> NDArray[np.uint8]:
    """On the labels' grid, with the reasons in `UNREAD` numbered from 1."""
    limits, cells = Limits(**read_model_data("readability.json")), Region(0, 0, *labels.shape[::-1])
    overview, white = restored(slide, mask).overview(OVERVIEW_UM), gain_for(mask) * mask.white
    size = detail.blocks.width, detail.blocks.height

    def in_blocks(plane: NDArray) -> NDArray:
        return cv2.resize(plane, size, interpolation=cv2.INTER_AREA)

    def in_cells(plane: NDArray) -> NDArray:
        return resampled(plane, cells, cell_um * OVERVIEW_UM / _BLOCK_UM)

    tissue = in_blocks(mask.tissue * np.uint8(255)) > 127
    colour = in_blocks(overview)
    lightest, darkest = (
        cv2.resize(extreme(overview, _square(5)), size, interpolation=cv2.INTER_NEAREST_EXACT)
        for extreme in (cv2.dilate, cv2.erode)
    )
    # Coarse pixels are no fault of the focus.
    softer = _SOFTENING * math.log(max(1, slide.pixel_size_um / PIXEL_SIZE_UM))
    limits = limits._replace(least_sharpness=limits.least_sharpness - softer)
    spoilt = _spoilt(tissue, _Colours(colour, lightest, darkest), detail, white, limits, trained)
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
    colours: _Colours,
    detail: Detail,
    white: float,
    limits: Limits,
    trained: Ranges,
) -> dict[Reason, NDArray[np.bool_]]:
    """Where several reasons hold, the first is given."""

    def mean(plane: NDArray, over: NDArray[np.bool_] = tissue, side: int = _WINDOW_BLOCKS) -> Plane:
        sums = [cv2.blur(each.astype(np.float32), (side, side)) for each in (plane * over, over)]
        return sums[0] / np.maximum(sums[1], 1e-3)

    def throughout(holds: NDArray[np.bool_], side: int) -> NDArray[np.bool_]:
        """The windows in all of whose tissue it holds."""
        core = cv2.dilate((tissue & ~holds).view(np.uint8), _square(side)) == 0
        return cv2.dilate((core & inner).view(np.uint8), _square(side)) > 0

    def density(plane: NDArray) -> Plane:
        return np.maximum(_DENSITY[plane] - _DENSITY[min(255, round(white))], 0)

    # The edge of the tissue has detail of every size, however blurred the rest is.
    inner = cv2.erode(tissue.view(np.uint8), _square(3)) > 0
    is_judged = cv2.blur(inner.astype(np.float32), (_WINDOW_BLOCKS,) * 2) > 0.2
    # So has the tinted glass or fluid beside it, which the mask may hold too.
    is_solid = tissue & (density(colours.mean[..., 1]) > _LEAST_SOLID_DENSITY)
    solid = cv2.erode(is_solid.view(np.uint8), _square(3)) > 0
    sharpness = focus.sharpness(detail.planes, lambda plane: mean(plane, solid, _FOCUS_WINDOW_BLOCKS))
    is_filled = cv2.blur(solid.astype(np.float32), (_FOCUS_WINDOW_BLOCKS,) * 2) > 0.3
    # A single row of nuclei, as round a gland, can look smeared along its length.
    is_soft = (is_filled & (sharpness < limits.least_sharpness)).view(np.uint8)
    is_blurred = cv2.morphologyEx(is_soft, cv2.MORPH_OPEN, _square(3)) > 0
    red, green, blue = (mean(density(plane)) + 0.02 for plane in cv2.split(colours.mean))
    ranges = limits_for(trained)
    is_odd = np.log(red / green) > ranges["red_to_green"][1] + limits.stain_margin
    is_odd |= (np.abs(np.log(red / green)) < 0.08) & (np.abs(np.log(blue / green)) < 0.08)
    is_dark = throughout(colours.lightest.max(axis=2) < limits.least_brightness * white, _WINDOW_BLOCKS)
    is_dark |= white < DIMMEST_USUAL_WHITE - 1
    # One well-stained nucleus shows that pale tissue has not faded, and an even film holds no cells.
    is_faint = throughout(density(colours.darkest[..., 1]) < limits.least_density, _FADING_WINDOW_BLOCKS)
    is_faint &= mean(cv2.subtract(colours.mean[..., 1], colours.darkest[..., 1])) >= _LEAST_CONTRAST
    # Faded cells lie edge to edge, unlike fat and loose blood, and lack the crispness of pale collagen.
    strength, evenness = focus.crispness(detail.planes, lambda plane: mean(plane, inner))
    is_faint &= (evenness > _LEAST_EVENNESS) & (strength < _LEGIBLE_DETAIL)
    # Blood is as red as a pen, but has few nuclei.
    pen_red, pen_green, pen_blue = map(density, cv2.split(colours.lightest))
    is_penned = (np.minimum(pen_green, pen_blue) > _LEAST_RED_INK) & (pen_red < pen_blue / 2)
    has_nuclei = density(colours.darkest[..., 0]) - density(colours.lightest[..., 0]) > _LEAST_NUCLEAR_DENSITY
    return {
        Reason.UNDER_INK: (mean(is_ink(colours.mean)) > 0.5) | (mean(is_penned & has_nuclei) > 0.6),
        Reason.FOLDED: (green > limits.greatest_density) & (green > 1.3 * np.minimum(red, blue)),
        Reason.TOO_DARK: is_dark,
        Reason.OUT_OF_FOCUS: is_blurred,
        Reason.TOO_FAINT: is_faint,
        Reason.UNFAMILIAR_STAIN: is_odd & is_judged & (green > limits.least_stained_density),
    }


def _number(reason: Reason) -> int:
    return UNREAD.index(reason) + 1


def _square(side: int) -> NDArray[np.uint8]:
    return np.ones((side, side), np.uint8)
