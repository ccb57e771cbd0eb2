"""Classifying on QuPath's own tiles, so that a label map equals QuPath's."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cervipath.domain.region import Region
from cervipath.domain.tissue import SKIPPED
from cervipath.forest.op_graph import ImageOp, op_name
from cervipath.slides.as_qupath import read_as_qupath
from cervipath.slides.slide import Rgb, Slide
from cervipath.tissue_maps.model import Labels

_DEFAULT_TILE, _SMALLEST_TILE, _LARGEST_TILE = 512, 64, 2048

Classes = Callable[[Rgb, NDArray[np.bool_]], Labels]
"""Takes pixels with their margin and which are wanted, and labels those."""


class QuPathTiles:
    def __init__(self, document: dict[str, Any], pixel_size_um: float, margin: int) -> None:
        """`margin` is what the classifier reads round its pixels."""
        self._pixel_size_um, self._margin = pixel_size_um, margin
        self._padding = _padding(document["op"]["op"])
        sides = (document["metadata"].get(key, 0) for key in ("inputWidth", "inputHeight"))
        self._sides = [side if _SMALLEST_TILE <= side <= _LARGEST_TILE else _DEFAULT_TILE for side in sides]

    def classify(
        self,
        slide: Slide,
        region: Region,
        wanted: NDArray[np.uint8],
        classes: Classes,
    ) -> Labels:
        labels, extent = np.full_like(wanted, SKIPPED), slide.extent(self._pixel_size_um)
        for whole in region.grid_tiles(*self._sides):
            tile = whole.intersection(extent)
            part = tile.intersection(region).relative_to(region).slices
            if not wanted[part].any():
                continue
            inside = np.zeros((tile.height, tile.width), np.bool_)
            inside[tile.intersection(region).relative_to(tile).slices] = wanted[part]
            labels[part][wanted[part] > 0] = self._labels(slide, tile, inside, classes)
        return labels

    def _labels(self, slide: Slide, tile: Region, inside: NDArray[np.bool_], classes: Classes) -> Labels:
        rgb = self._pixels(slide, tile)
        height, width = (side - 2 * self._margin for side in rgb.shape[:2])
        if (height, width) == inside.shape:
            return classes(rgb, inside)
        # Rounding has left it a pixel out, and QuPath stretches the labels.
        labels = classes(rgb, np.ones((height, width), np.bool_)).reshape(height, width)
        rows, columns = np.nonzero(inside)
        return labels[rows * height // tile.height, columns * width // tile.width]

    def _pixels(self, slide: Slide, tile: Region) -> Rgb:
        rgb = read_as_qupath(slide, tile, self._padding, self._pixel_size_um)
        if (short := 2 * self._padding + 1 - min(rgb.shape[:2])) > 0:
            rgb = np.pad(rgb, ((0, short), (0, short), (0, 0)), "edge")
        if (spare := self._padding - self._margin) >= 0:
            return rgb[spare : len(rgb) - spare, spare : rgb.shape[1] - spare]
        return np.pad(rgb, ((-spare, -spare), (-spare, -spare), (0, 0)), "reflect")


def _padding(op: ImageOp) -> int:
    """What QuPath reads round a tile for this op."""
    match op_name(op):
        case "core.sequential":
            return sum(map(_padding, op["ops"]))
        case "core.split-merge":
            return max(map(_padding, op["ops"]))
        case "core.split-combine":
            return max(_padding(op["op1"]), _padding(op["op2"]))
        case "multiscale":
            return 2 * math.ceil(4 * max(op["sigmaX"], op["sigmaY"])) + 1
        case "gaussian":
            return math.ceil(3 * max(op["sigmaX"], op["sigmaY"])) + 1
    return int(op.get("radius", 0))
