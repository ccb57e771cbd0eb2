"""The height of every point of a sheet of epithelium, between base (0) and surface (1)."""

import math
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from cervipath.domain.region import Region
from cervipath.grading import raster
from cervipath.grading.borders import Border, Side, mark_cut_ends
from cervipath.grading.raster import Frame, Image, Mask
from cervipath.grading.thresholds import Rule

# Distances run between pixel centres, to the first pixel outside the sheet. Averaged over directions,
# the two together overshoot the thickness by this much of a pixel.
_OVERSHOOT = 0.7
_SOBEL_GAIN = 8
_TILE = 192


@dataclass(frozen=True, eq=False)
class Heights:
    """Distances are in µm."""

    to_base: Image
    to_floor: Image
    """To the base without its papillae."""
    to_surface: Image
    height: Image
    """Of the top of each pixel."""
    upright: Mask
    """Base and surface lie on opposite sides, so the height means something."""
    cropped: Mask
    """The surface is outside the image, so the height is only an upper bound."""
    overshoot_um: float

    @property
    def has_papillae(self) -> bool:
        return self.to_floor is not self.to_base

    def thickness(self, index: tuple[Any, Any]) -> Image:
        """From floor to surface, at these rows and columns."""
        thickness = self.to_floor[index] + self.to_surface[index]
        thickness -= self.overshoot_um
        return thickness


def measure_depths(sheet: Mask, border: Border, frame: Frame) -> tuple[Image, Image]:
    """The distances to the base with and without its papillae."""
    to_base = _distance_um(sheet, border, border.sides <= Side.PAPILLA, frame)
    floor = border.sides == Side.BASE
    has_both = floor.any() and (border.sides == Side.PAPILLA).any()
    return to_base, _distance_um(sheet, border, floor, frame) if has_both else to_base


def measure_heights(
    sheet: Mask, border: Border, to_base: Image, to_floor: Image, frame: Frame, rule: Rule
) -> Heights | None:
    """None for a sheet with no surface."""
    mark_cut_ends(border, to_floor, frame, rule)
    surface, edge = border.sides == Side.SURFACE, border.sides == Side.IMAGE_EDGE
    if np.count_nonzero(surface | edge) * frame.pixel_um < rule.narrow_span_um:
        return None
    cropped = np.zeros(sheet.shape, np.bool_)
    to_surface = _distance_um(sheet, border, surface | edge, frame)
    if edge.any():
        cropped = _distance_um(sheet, border, edge, frame) <= to_surface
    height, upright = np.zeros(sheet.shape, np.float32), np.zeros(sheet.shape, np.bool_)
    heights = Heights(to_base, to_floor, to_surface, height, upright, cropped, _OVERSHOOT * frame.pixel_um)
    # A long sheet that winds round a cone fills little of its box.
    whole = Region(0, 0, sheet.shape[1], sheet.shape[0])
    for tile in whole.tiles(_TILE):
        if sheet[tile.slices].any():
            padded = tile.padded(frame.window(rule.rim_um)).intersection(whole)
            core = tile.relative_to(padded).slices
            tile_height, tile_upright = _measure_tile(sheet, heights, padded, frame, rule)
            height[tile.slices], upright[tile.slices] = tile_height[core], tile_upright[core]
    return heights


def _measure_tile(
    sheet: Mask, heights: Heights, tile: Region, frame: Frame, rule: Rule
) -> tuple[Image, Mask]:
    inside, to_base = sheet[tile.slices], heights.to_base[tile.slices]
    across = to_base + heights.to_surface[tile.slices] - heights.overshoot_um
    level = _is_level(across, frame, rule)
    if heights.has_papillae:
        level |= _is_level(heights.thickness(tile.slices), frame, rule)
    window = frame.window(rule.rim_um)
    upright = inside & (raster.share(level & inside, window) > raster.share(inside, window) // 2)
    height = (to_base + (frame.pixel_um - heights.overshoot_um)) / np.maximum(across, 1e-3)
    return np.minimum(height, 1), upright


def _distance_um(sheet: Mask, border: Border, chosen: Mask, frame: Frame) -> Image:
    outside = raster.dilated(raster.marked(sheet.shape, border.points[chosen]), 3) & ~sheet
    distance = raster.distance_to(outside)
    distance *= frame.pixel_um
    return distance


def _is_level(thickness: Image, frame: Frame, rule: Rule) -> Mask:
    """The gradient is 0 where base and surface are opposite, and grows as they turn from that."""
    dx, dy = (cv2.Sobel(thickness, -1, x, 1 - x) for x in (0, 1))
    return cv2.magnitude(dx, dy, dx) < _SOBEL_GAIN * frame.pixel_um * math.sqrt(2 - 2 * rule.level_cosine)
