"""The squares of tissue that a network learns from. Their pixels wait on disk, so memory stays small."""

import tempfile
import threading
from collections.abc import Sequence
from itertools import chain, zip_longest
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import shapely
import xxhash
from numpy.typing import NDArray

from cervipath.domain.diagnosis import Diagnosis
from cervipath.domain.region import Region
from cervipath.domain.tissue import Tissue
from cervipath.slides.restored import restored
from cervipath.slides.slide import Rgb, Slide
from cervipath.slides.tissue_mask import TissueMask, find_tissue
from cervipath.support.files import check_folder, writing
from cervipath.support.progress import Progress
from cervipath.support.threads import map_in_threads
from cervipath.tissue_maps.painted import Painted, TrainingImage
from cervipath.tissue_network.model import PIXEL_SIZE_UM, mirrored_read

SIDE = 256
UNSTAINED, UNPAINTED = len(Tissue), len(Tissue) + 1
"""In a field's labels, beside the `Tissue` values. The tissue mask says what is unstained."""
_LEAST_TISSUE = 0.1
_FEWEST_OF_A_SLIDE = 4
_LARGEST_SINGLE_FIELD = 320
_DARKEST_GLASS = 170

Labels = NDArray[np.uint8]


class Field(NamedTuple):
    image: int
    x: int
    y: int
    painted: frozenset[int]
    diagnosis: Diagnosis | None
    """The image's, which says what cannot be here."""
    shows_diagnosis: bool
    """The diagnosed lesion lies in this very field."""
    offset: int


class Fields:
    """Each image's painted fields, and a sample of each benign one's others. `add` brings in more."""

    def __init__(
        self, images: Sequence[TrainingImage], painted: Sequence[Painted], most: int, folder: Path | None
    ) -> None:
        self.images, self._painted = images, painted
        self.quota = 0
        """How many fields a whole slide may have of each sort."""
        self.candidates: dict[int, list[tuple[int, int]]] = {}
        """The corners of all tissue, for each diagnosed image that is larger than a field."""
        self.all: list[Field] = []
        self._folder, self._most = folder or Path(tempfile.gettempdir()), most
        check_folder(self._folder)
        with writing(self._folder):
            self._file = tempfile.TemporaryFile(dir=self._folder)  # noqa: SIM115
        self._lock, self._digest = threading.Lock(), xxhash.xxh3_128()

    def gather(self, seed: int, progress: Progress) -> str:
        """Returns a digest of all that was read."""
        slides = 0
        for image in self.images:
            with image.open() as slide:
                slides += max(slide.extent(PIXEL_SIZE_UM)[2:]) > _LARGEST_SINGLE_FIELD
        self.quota = max(_FEWEST_OF_A_SLIDE, min(self._most // max(1, slides), self._most // 20))
        for index, parts in enumerate(
            map_in_threads(lambda i: self._first_fields(i, seed), range(len(self.images)))
        ):
            self.all += [self._stored(index, *part) for part in parts]
            progress("Reading slides", index + 1, len(self.images))
        self._digest.update(
            repr([(each.name, each.diagnosis, each.group, each.case) for each in self.images]).encode()
        )
        return self._digest.hexdigest()

    def add(self, index: int, corners: Sequence[Sequence[int]], shows_diagnosis: bool) -> list[Field]:
        with self.images[index].open() as slide:
            return [
                self._stored(index, x, y, *self._read(slide, None, index, x, y), shows_diagnosis)
                for x, y in corners
            ]

    def load(self, field: Field) -> tuple[Rgb, Labels]:
        with self._lock:
            self._file.seek(field.offset)
            content = np.frombuffer(self._file.read(4 * SIDE**2), np.uint8)
        return content[: 3 * SIDE**2].reshape(SIDE, SIDE, 3), content[3 * SIDE**2 :].reshape(SIDE, SIDE)

    def close(self) -> None:
        self._file.close()

    def _stored(self, index: int, x: int, y: int, rgb: Rgb, labels: Labels, shows_diagnosis: bool) -> Field:
        content = rgb.tobytes() + labels.tobytes()
        self._digest.update(content)
        with self._lock, writing(self._folder):
            offset = self._file.seek(0, 2)
            self._file.write(content)
        painted = frozenset(np.flatnonzero(np.bincount(labels.ravel())[: len(Tissue)]).tolist())
        return Field(index, x, y, painted, self.images[index].diagnosis, shows_diagnosis, offset)

    def _first_fields(self, index: int, seed: int) -> list[tuple[int, int, Rgb, Labels, bool]]:
        image, random = self.images[index], np.random.default_rng([seed, index])
        with image.open() as slide:
            extent, mask = slide.extent(PIXEL_SIZE_UM), find_tissue(slide)
            is_single = max(extent[2:]) <= _LARGEST_SINGLE_FIELD and not image.case
            if is_single:
                corners = [((extent.width - SIDE) // 2, (extent.height - SIDE) // 2)]
            else:
                corners = _round_strokes(self._painted[index], extent, random)[: self.quota]
                if image.diagnosis:
                    self.candidates[index] = tissue = _over_tissue(mask, extent)
                    if not image.diagnosis.is_high_grade:
                        corners += [tissue[at] for at in random.permutation(len(tissue))[: self.quota // 2]]
            shows = is_single and image.diagnosis is not None
            seen = restored(slide, mask)
            return [(x, y, *self._read(seen, mask, index, x, y), shows) for x, y in dict.fromkeys(corners)]

    def _read(self, slide: Slide, mask: TissueMask | None, index: int, x: int, y: int) -> tuple[Rgb, Labels]:
        region = Region(x, y, SIDE, SIDE)
        rgb, labels = mirrored_read(slide, region), np.full((SIDE, SIDE), UNPAINTED, np.uint8)
        if mask:
            labels[
                (mask.sample(region, PIXEL_SIZE_UM, margin=True) == 0) & (rgb[..., 1] > _DARKEST_GLASS)
            ] = UNSTAINED
        for tissue, polygons in self._painted[index].items():
            for part in shapely.get_parts(
                shapely.clip_by_rect(polygons, x - 1, y - 1, x + SIDE + 1, y + SIDE + 1)
            ):
                rings = [
                    np.rint(shapely.get_coordinates(ring) - (x + 0.5, y + 0.5)).astype(np.int32)
                    for ring in shapely.get_rings(part)
                ]
                if rings:
                    cv2.fillPoly(labels, rings, (int(tissue),))
        return rgb, labels


def _over_tissue(mask: TissueMask, extent: Region) -> list[tuple[int, int]]:
    squares = (extent.square_near(tile.x + SIDE / 2, tile.y + SIDE / 2, SIDE) for tile in extent.tiles(SIDE))
    return [each[:2] for each in squares if mask.sample(each, PIXEL_SIZE_UM).mean() >= _LEAST_TISSUE]


def _round_strokes(painted: Painted, extent: Region, random: np.random.Generator) -> list[tuple[int, int]]:
    """Classes take turns, so that a limit drops none."""
    by_class = []
    for polygons in painted.values():
        parts = shapely.intersection(*_with_squares(polygons))
        middles = shapely.get_coordinates(shapely.point_on_surface(parts[shapely.area(parts) > 0]))
        # Middles that are close share a field.
        middles = np.unique(np.rint(middles / (SIDE / 2)), axis=0) * (SIDE / 2)
        by_class.append([extent.square_near(x, y, SIDE)[:2] for x, y in random.permutation(middles).tolist()])
    return list(dict.fromkeys(filter(None, chain(*zip_longest(*by_class)))))


def _with_squares(polygons: NDArray[np.object_]) -> tuple[NDArray[np.object_], NDArray[np.object_]]:
    """Each polygon, paired with every square of a grid over its bounds."""
    pairs = [
        (polygon, shapely.box(tile.x, tile.y, tile.right, tile.bottom))
        for polygon, (left, top, right, bottom) in zip(
            polygons, shapely.bounds(polygons).astype(int).tolist(), strict=True
        )
        for tile in Region(left, top, right - left + 1, bottom - top + 1).tiles(SIDE)
    ]
    shapes, squares = np.array(pairs, object).T
    return shapes, squares
