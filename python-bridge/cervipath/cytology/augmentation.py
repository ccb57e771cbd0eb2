"""Training batches: crops at the detector's pixel size, turned, mirrored, zoomed and recoloured."""

from collections.abc import Sequence
from functools import lru_cache

import cv2
import numpy as np

from cervipath.cytology.cells import Cells
from cervipath.cytology.dataset import LabelledImage
from cervipath.cytology.pictures import BEYOND_IMAGE, whole_picture
from cervipath.cytology.recipe import DetectorRecipe
from cervipath.domain.region import Region
from cervipath.slides.slide import Rgb

_CACHE_BYTES = 4 * 10**9


class Crops:
    def __init__(self, images: Sequence[LabelledImage], recipe: DetectorRecipe) -> None:
        self._recipe, self._random = recipe, np.random.default_rng(0)
        scale = 1 / recipe.pixel_size_um
        self._cells = [image.cells.scaled(scale, scale) for image in images]
        largest = max(3 * e.width * e.height * (e.pixel_size_um * scale) ** 2 for _, e, _ in images)
        self._picture = lru_cache(int(_CACHE_BYTES / largest))(
            lambda index: whole_picture(images[index], recipe.pixel_size_um)
        )
        every = Cells.joined(self._cells)
        self._centres = every.boxes[:, :2]
        self._image_of = np.repeat(np.arange(len(images)), [len(cells.boxes) for cells in self._cells])
        # A crowded image would otherwise be drawn once for each of its cells, though one crop shows many.
        rarity = (
            np.bincount(every.classes)[every.classes] * np.bincount(self._image_of)[self._image_of]
        ) ** -0.5
        self._chances = np.cumsum(rarity / rarity.sum())

    def batch(self, *seed: int) -> list[tuple[Rgb, Cells]]:
        self._random = np.random.default_rng(seed)
        return [self._draw() for _ in range(self._recipe.batch_size)]

    def _draw(self) -> tuple[Rgb, Cells]:
        side = self._recipe.crop_px
        parts = [Region(0, 0, side, side)]
        if self._recipe.mosaic:
            x, y = map(int, self._random.integers(side // 4, 3 * side // 4, 2))
            columns, rows = ((0, x), (x, side - x)), ((0, y), (y, side - y))
            parts = [Region(left, top, width, height) for left, width in columns for top, height in rows]
        rgb, found = np.empty((side, side, 3), np.uint8), []
        for part in parts:
            rgb[part.slices], cells = self._crop(np.array([part.width, part.height]))
            found.append(cells._replace(boxes=cells.boxes + np.array([part.x, part.y, 0, 0])))
        return rgb, Cells.joined(found)

    def _crop(self, size: np.ndarray) -> tuple[Rgb, Cells]:
        random, recipe = self._random, self._recipe
        index, centre = self._place(size)
        angle, zoom = random.uniform(0, 2 * np.pi), 1 + random.uniform(-recipe.zoom, recipe.zoom)
        cos, sin, mirror = np.cos(angle), np.sin(angle), random.choice((-1, 1))
        turn = zoom * np.array([[cos * mirror, -sin], [sin * mirror, cos]])
        shift = size / 2 - turn @ centre
        # OpenCV's coordinates start at the first pixel's centre, and ours at its corner.
        matrix = np.column_stack([turn, shift + turn.sum(1) / 2 - 0.5])
        rgb = cv2.warpAffine(self._picture(index), matrix, size.tolist(), borderValue=BEYOND_IMAGE)
        cells = self._cells[index]
        # The box round the turned ellipse, since a cell does not reach into its box's corners.
        boxes = np.hstack([cells.boxes[:, :2] @ turn.T + shift, np.sqrt(cells.boxes[:, 2:] ** 2 @ turn.T**2)])
        inside = ((boxes[:, :2] >= 0) & (boxes[:, :2] < size)).all(1)
        return self._recolour(rgb), cells._replace(boxes=boxes).take(inside)

    def _place(self, size: np.ndarray) -> tuple[int, np.ndarray]:
        if self._random.random() < self._recipe.crops_on_cells:
            cell = np.searchsorted(self._chances[:-1], self._random.random())
            return int(self._image_of[cell]), self._centres[cell] + self._random.uniform(
                -0.35, 0.35, 2
            ) * size
        index = int(self._random.integers(len(self._cells)))
        return index, self._random.uniform(0.1, 0.9, 2) * self._picture(index).shape[1::-1]

    def _recolour(self, rgb: np.ndarray) -> np.ndarray:
        recipe, levels = self._recipe, np.arange(256)
        hue, saturation, value = self._random.uniform(-1, 1, 3) * (
            recipe.hue,
            recipe.saturation,
            recipe.brightness,
        )
        table = np.dstack([(levels + 180 * hue) % 180, levels * (1 + saturation), levels * (1 + value)])
        hsv = cv2.LUT(cv2.cvtColor(rgb, cv2.COLOR_RGB2HSV), table.clip(0, 255).astype(np.uint8))
        return cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB)
