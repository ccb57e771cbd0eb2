"""Turning a synthetic biopsy's cells into H&E pixels, at any pixel size."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from cervipath.domain.region import Region
from cervipath.domain.tissue import SQUAMOUS, Tissue
from cervipath.phantom.anatomy import GRID_UM, Anatomy, Field
from cervipath.phantom.cells import DrawnCells, Ellipses
from cervipath.slides.slide import Rgb
from cervipath.support.kernels import kernel

_OPTICAL_BLUR_UM = 1.0
_GRAIN_UM = 1.1
_LONGEST_RADIUS_UM = 45


@dataclass(frozen=True, eq=False)
class Staining:
    haematoxylin: Field
    eosin: Field
    haemoglobin: Field
    """Optical density of red, green and blue per unit of each."""
    glass: Field
    grain: Field
    """A repeating texture that stands for chromatin and cytoplasmic granules."""


def make_staining(rng: Generator) -> Staining:
    def varied(*density: float) -> Field:
        return (np.array(density) * rng.uniform(0.92, 1.08) * rng.uniform(0.97, 1.03, 3)).astype(np.float32)

    glass = (np.array([244, 242, 245]) + rng.uniform(-2, 2)).astype(np.float32)
    grain = rng.standard_normal((509, 509), np.float32)
    return Staining(varied(1.02, 1.3, 0.5), varied(0.1, 0.92, 0.42), varied(0.3, 1.4, 2.4), glass, grain)


class Painter:
    def __init__(self, anatomy: Anatomy, cells: DrawnCells, staining: Staining) -> None:
        self._cells, self._staining = cells, staining
        self._stroma = _softened(np.isin(anatomy.labels, (*SQUAMOUS, Tissue.STROMA, Tissue.IMMUNE)))
        self._epithelium = _softened(np.isin(anatomy.labels, SQUAMOUS))

    def paint(self, tile: Region, pixel_size_um: float) -> Rgb:
        """The tile is in pixels of that size; a pixel does not depend on the tile that it is in."""
        blur_um = math.hypot(_OPTICAL_BLUR_UM, pixel_size_um)

        def near(ellipses: Ellipses) -> Ellipses:
            half = np.array([tile.width, tile.height]) * pixel_size_um / 2
            corner = np.array([tile.x, tile.y]) * pixel_size_um
            found = ellipses[
                (np.abs(ellipses[:, :2] - corner - half) < half + _LONGEST_RADIUS_UM).all(axis=1)
            ]
            found[:, :2] -= corner
            return found

        def cover(mask: Field) -> Field:
            return np.clip(4 * _sampled(mask, GRID_UM, tile, pixel_size_um) - 1.5, 0, 1)

        stains = np.empty((2, tile.height, tile.width), np.float32)
        stains[0], stains[1] = 0.05, 0.33
        _stamp(stains, near(self._cells.fibres), pixel_size_um, blur_um)
        stains *= cover(self._stroma)
        _pave(stains, cover(self._epithelium), near(self._cells.squames), pixel_size_um, blur_um)
        _stamp(stains, near(self._cells.details), pixel_size_um, blur_um)
        stains *= 1 + 0.13 * _sampled(self._staining.grain, _GRAIN_UM, tile, pixel_size_um)
        return self._transmitted(*stains)

    def _transmitted(self, haematoxylin: Field, eosin: Field) -> Rgb:
        """Beer and Lambert's law."""
        stain = self._staining
        amounts = cv2.merge([np.maximum(haematoxylin, 0), eosin, np.maximum(-haematoxylin, 0)])
        weights = np.column_stack(
            [-stain.haematoxylin, -stain.eosin, -stain.haemoglobin, np.log(stain.glass)]
        )
        return np.asarray(cv2.convertScaleAbs(cv2.exp(cv2.transform(amounts, weights))), np.uint8)


def _softened(mask: NDArray[np.bool_]) -> Field:
    return np.asarray(cv2.GaussianBlur(mask.astype(np.float32), (0, 0), 1.0), np.float32)


def _sampled(field: Field, grid_um: float, tile: Region, pixel_size_um: float) -> Field:
    scale = pixel_size_um / grid_um
    to_field = np.array([[scale, 0, (tile.x + 0.5) * scale - 0.5], [0, scale, (tile.y + 0.5) * scale - 0.5]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    size = (tile.width, tile.height)
    return np.asarray(
        cv2.warpAffine(field, to_field, size, flags=flags, borderMode=cv2.BORDER_WRAP), np.float32
    )


@kernel
def _span(centre_um: float, reach_um: float, pixel_um: float, size: int) -> tuple[int, int]:
    return max(0, int((centre_um - reach_um) / pixel_um)), min(
        size, int((centre_um + reach_um) / pixel_um) + 1
    )


@kernel
def _stamp(stains: Field, ellipses: Ellipses, pixel_um: float, blur_um: float) -> None:
    """Paint soft-edged ellipses, each over the last."""
    for x, y, long, short, angle, haematoxylin, eosin, opacity, rim, wave in ellipses:
        cos, sin = math.cos(angle), math.sin(angle)
        outer, across = long + blur_um, short + abs(wave) + blur_um
        top, bottom = _span(y, abs(outer * sin) + abs(across * cos), pixel_um, stains.shape[1])
        left, right = _span(x, abs(outer * cos) + abs(across * sin), pixel_um, stains.shape[2])
        for row in range(top, bottom):
            for column in range(left, right):
                dx, dy = (column + 0.5) * pixel_um - x, (row + 0.5) * pixel_um - y
                u, v = dx * cos + dy * sin, dy * cos - dx * sin
                if abs(v) > across or abs(u) > outer:
                    continue
                u /= long
                v = (v - wave * math.sin(4 * u + eosin * 40)) / short
                radius = math.sqrt(u * u + v * v) + 1e-6
                inside_um = (1 - radius) * radius / (math.sqrt((u / long) ** 2 + (v / short) ** 2) + 1e-9)
                alpha = opacity * min(1.0, 0.5 + inside_um / blur_um)
                if alpha > 0:
                    density = 1 + rim * (min(radius, 1.0) ** 3 - 0.4)
                    stains[0, row, column] += alpha * (haematoxylin * density - stains[0, row, column])
                    stains[1, row, column] += alpha * (eosin * density - stains[1, row, column])


@kernel
def _pave(stains: Field, cover: Field, cells: Ellipses, pixel_um: float, blur_um: float) -> None:
    """Give each covered pixel to its nearest cell, and darken the membranes where two cells meet."""
    nearest = np.full(cover.shape, 9.0, np.float32)
    second = np.full(cover.shape, 99.0, np.float32)
    owner = np.full(cover.shape, -1, np.int32)
    for index in range(len(cells)):
        x, y, wide, tall, angle = cells[index, :5]
        cos, sin = math.cos(angle), math.sin(angle)
        top, bottom = _span(y, 1.2 * max(wide, tall), pixel_um, cover.shape[0])
        left, right = _span(x, 1.2 * max(wide, tall), pixel_um, cover.shape[1])
        for row in range(top, bottom):
            for column in range(left, right):
                dx, dy = (column + 0.5) * pixel_um - x, (row + 0.5) * pixel_um - y
                distance = math.sqrt(
                    ((dx * cos + dy * sin) / wide) ** 2 + ((dy * cos - dx * sin) / tall) ** 2
                )
                second[row, column] = min(second[row, column], max(distance, nearest[row, column]))
                if distance < nearest[row, column]:
                    nearest[row, column], owner[row, column] = distance, index
    for row in range(cover.shape[0]):
        for column in range(cover.shape[1]):
            index, alpha = owner[row, column], cover[row, column]
            if index >= 0 and alpha > 0:
                to_edge_um = (second[row, column] - nearest[row, column]) * cells[index, 3] / 2
                membrane = math.exp(-((to_edge_um / (0.7 * blur_um)) ** 2)) / blur_um
                haematoxylin = cells[index, 5] + 0.07 * membrane
                eosin = cells[index, 6] + 0.6 * membrane * max(0.1, 0.72 - cells[index, 6] - cells[index, 5])
                stains[0, row, column] += alpha * (haematoxylin - stains[0, row, column])
                stains[1, row, column] += alpha * (eosin - stains[1, row, column])
