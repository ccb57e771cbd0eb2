"""Probabilities as colour: over a slide, and over one patch."""

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from cervipath.domain.region import Region
from cervipath.patches.prediction import Prediction
from cervipath.slides.slide import Rgb, Slide
from cervipath.slides.tissue_mask import OVERVIEW_UM

RAMP = ((33, 102, 172), (146, 197, 222), (255, 235, 130), (244, 130, 40), (190, 0, 30))
"""From probability 0 to 1. It stays in order for readers who confuse red and green."""
SKIPPED_COLOR = (110, 110, 110)
_OPACITY = 0.55
_LONGEST_SIDE = 1600


def ramp(probabilities: NDArray | float) -> NDArray[np.uint8]:
    stops = np.linspace(0, 1, len(RAMP))
    return np.stack([np.interp(probabilities, stops, each) for each in np.transpose(RAMP)], -1).astype(
        np.uint8
    )


def heat_map(prediction: Prediction, slide: Slide) -> tuple[Rgb, Rgb]:
    """The part of the slide that holds tissue, plain and coloured. Skipped patches are crossed out."""
    regions = [patch.region for patch in prediction.patches] or [Region(0, 0, slide.width, slide.height)]
    corners = np.array([(each.x, each.y, each.right, each.bottom) for each in regions], float)
    corners *= np.tile([slide.pixel_width_um, slide.pixel_height_um], 2)
    origin, span = corners[:, :2].min(axis=0), corners[:, 2:].max(axis=0) - corners[:, :2].min(axis=0)
    pixel_um = max(span.max() / _LONGEST_SIDE, slide.pixel_size_um)
    source_um = pixel_um if pixel_um < OVERVIEW_UM / 2 else OVERVIEW_UM
    view = Region(*(origin / source_um).astype(int).tolist(), *np.ceil(span / source_um).astype(int).tolist())
    source = (
        slide.overview(OVERVIEW_UM)[view.slices] if source_um == OVERVIEW_UM else slide.read(view, source_um)
    )
    plain = cv2.resize(source, np.ceil(span / pixel_um).astype(int).tolist(), interpolation=cv2.INTER_AREA)

    tint = plain.copy()
    boxes = np.rint((corners - np.tile(origin, 2)) / pixel_um).astype(int).tolist()
    for patch, (left, top, right, bottom) in zip(prediction.patches, boxes, strict=False):
        if patch.probability is None:
            cv2.rectangle(tint, (left, top), (right - 1, bottom - 1), SKIPPED_COLOR)
            cv2.line(tint, (left, top), (right - 1, bottom - 1), SKIPPED_COLOR, 1, cv2.LINE_AA)
            cv2.line(tint, (left, bottom - 1), (right - 1, top), SKIPPED_COLOR, 1, cv2.LINE_AA)
        else:
            tint[top:bottom, left:right] = ramp(patch.probability)
    return np.asarray(plain, np.uint8), _blend(plain, tint)


def activation_colors(activation: NDArray[np.float32], side: int) -> Rgb:
    """Single places lie far to either side of the patch's logit, so the map is scaled to its own range."""
    smooth = cv2.resize(
        cv2.GaussianBlur(activation, (0, 0), 0.7), (side, side), interpolation=cv2.INTER_CUBIC
    )
    return ramp(expit(smooth / max(1, np.abs(smooth).max() / 4)))


def with_activation(rgb: Rgb, activation: NDArray[np.float32]) -> Rgb:
    return _blend(rgb, activation_colors(activation, len(rgb)))


def _blend(under: NDArray, over: NDArray) -> Rgb:
    return np.asarray(cv2.addWeighted(under, 1 - _OPACITY, over, _OPACITY, 0), np.uint8)


def png(rgb: Rgb) -> bytes:
    return cv2.imencode(".png", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR))[1].tobytes()
