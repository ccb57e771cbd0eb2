"""The height of every point of a sheet of epithelium, between base (0) and surface (1)."""

from dataclasses import dataclass

import cv2
import numpy as np

from cervipath.grading import raster
from cervipath.grading.borders import Border, Side, mark_cut_ends
from cervipath.grading.raster import Frame, Image, Mask
from cervipath.grading.thresholds import Rule

# Distances run between pixel centres, to the first pixel outside the sheet. Averaged over directions,
# the two together overshoot the thickness by this much of a pixel.
_OVERSHOOT = 0.7


@dataclass(frozen=True, eq=False)
class Heights:
    """Distances are in µm."""

    to_base: Image
    to_floor: Image
    """To the base without its papillae."""
    to_surface: Image
    thickness: Image
    """From floor to surface."""
    height: Image
    """Of the top of each pixel."""
    upright: Mask
    """Base and surface lie on opposite sides, so the height means something."""
    cropped: Mask
    """The surface is outside the image, so the height is only an upper bound."""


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
    to_surface = _distance_um(sheet, border, surface | edge, frame)
    cropped = np.zeros_like(sheet)
    if edge.any():
        cropped = _distance_um(sheet, border, edge, frame) <= to_surface

    above = to_surface - np.float32(_OVERSHOOT * frame.pixel_um)
    across = to_base + above
    thickness = across if to_floor is to_base else to_floor + above
    upright = _is_level(across, frame)
    if thickness is not across:
        upright |= _is_level(thickness, frame)
    window = frame.window(rule.rim_um)
    upright = sheet & (raster.share(upright & sheet, window) > raster.share(sheet, window) // 2)
    height = (to_base + np.float32((1 - _OVERSHOOT) * frame.pixel_um)) / np.maximum(across, 1e-3)
    return Heights(to_base, to_floor, to_surface, thickness, np.minimum(height, 1), upright, cropped)


def _distance_um(sheet: Mask, border: Border, chosen: Mask, frame: Frame) -> Image:
    outside = raster.dilated(raster.marked(sheet.shape, border.points[chosen]), 3) & ~sheet
    distance = raster.distance_to(outside)
    distance *= frame.pixel_um
    return distance


def _is_level(thickness: Image, frame: Frame) -> Mask:
    """The gradient is 0 where base and surface are opposite, and 1 where they are 60° off that."""
    dx, dy = (cv2.Sobel(thickness, -1, x, 1 - x) for x in (0, 1))
    return cv2.magnitude(dx, dy, dx) < 8 * frame.pixel_um
