"""Seeded synthetic H&E biopsies with known truth.

A biopsy is defined in micrometres, so it is the same slide at whichever pixel size it is scanned.
"""

from pathlib import Path

import cv2
import numpy as np
import orjson
import tifffile
from numpy.typing import NDArray

from cervipath.domain.assessment import Grade
from cervipath.domain.region import Region
from cervipath.phantom.anatomy import GRID_UM, make_anatomy
from cervipath.phantom.cells import make_cells
from cervipath.phantom.painting import Painter, make_staining
from cervipath.phantom.strokes import paint_strokes
from cervipath.slides.slide import Rgb
from cervipath.support.errors import CervipathError
from cervipath.support.files import replacing, write_atomically
from cervipath.support.threads import map_in_threads

_TILE = 256
_LEVEL_FACTOR = 4


class Biopsy:
    """Made by `make_biopsy`. `grade` and `involvement` are the truth."""

    def __init__(self, grade: Grade, seed: int, involvement: float, length_um: float) -> None:
        self.grade, self.seed, self.involvement = grade, seed, involvement
        rng = np.random.default_rng(seed)
        anatomy = make_anatomy(rng, grade, involvement, length_um)
        self._labels = anatomy.labels
        self._painter = Painter(anatomy, make_cells(rng, anatomy), make_staining(rng))

    def render(self, pixel_size_um: float) -> Rgb:
        extent = self._extent(pixel_size_um)
        rgb = np.empty((extent.height, extent.width, 3), np.uint8)

        def fill(tile: Region) -> None:
            rgb[tile.slices] = self._painter.paint(tile, pixel_size_um)

        list(map_in_threads(fill, extent.tiles(512)))
        return rgb

    def truth(self, pixel_size_um: float) -> NDArray[np.uint8]:
        """The `Tissue` of each pixel of `render`."""
        extent = self._extent(pixel_size_um)
        rows, columns = (
            ((np.arange(size) + 0.5) * pixel_size_um / GRID_UM).astype(int)
            for size in (extent.height, extent.width)
        )
        return self._labels[rows][:, columns]

    def save(self, path: Path, pixel_size_um: float, annotated: bool = False) -> None:
        """Write a tiled pyramidal TIFF and, if `annotated`, sparse strokes in `<stem>.geojson`."""
        levels = [self.render(pixel_size_um)]
        while max(levels[-1].shape) > _LEVEL_FACTOR * _TILE:
            shrink = 1 / _LEVEL_FACTOR
            smaller = cv2.resize(levels[-1], None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
            levels.append(np.asarray(smaller, np.uint8))
        with replacing(path) as scratch, tifffile.TiffWriter(scratch) as tiff:
            for index, level in enumerate(levels):
                per_cm = 1e4 / (pixel_size_um * _LEVEL_FACTOR**index)
                tiff.write(
                    level,
                    tile=(_TILE, _TILE),
                    compression="jpeg",
                    compressionargs={"level": 92},
                    resolution=(per_cm, per_cm),
                    resolutionunit="CENTIMETER",
                    subfiletype=int(index > 0),
                    description="Synthetic biopsy made by Cervipath",
                    metadata=None,
                )
        if annotated:
            strokes = paint_strokes(np.random.default_rng(self.seed), self._labels, pixel_size_um)
            write_atomically(path.with_suffix(".geojson"), orjson.dumps(strokes))

    def _extent(self, pixel_size_um: float) -> Region:
        height, width = (int(size * GRID_UM / pixel_size_um) for size in self._labels.shape)
        return Region(0, 0, width, height)


def make_biopsy(
    grade: Grade, seed: int, *, involvement: float | None = None, length_um: float = 2000
) -> Biopsy:
    """A biopsy that is `No SIL`, `LSIL` or `HSIL`. HSIL rises to `involvement`, by default 0.8."""
    if grade not in (Grade.NO_SIL, Grade.LSIL, Grade.HSIL):
        raise CervipathError(f"A synthetic biopsy cannot be {grade}. Choose No SIL, LSIL or HSIL.")
    involvement = 0.8 if involvement is None else involvement
    if not 1 / 3 < involvement <= 1:
        raise CervipathError(f"An involvement of {involvement} is not HSIL. Choose one above 1/3, up to 1.")
    if not 800 <= length_um <= 10_000:
        raise CervipathError(f"A synthetic biopsy cannot be {length_um} µm long. Choose 800 to 10,000 µm.")
    return Biopsy(Grade(grade), seed, involvement if grade == Grade.HSIL else 0.0, length_um)
