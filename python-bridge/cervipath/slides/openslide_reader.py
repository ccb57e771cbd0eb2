"""Scanner formats, through OpenSlide."""

from pathlib import Path

import cv2
import numpy as np
import openslide
from numpy.typing import NDArray

from cervipath.domain.region import Region
from cervipath.slides.companions import with_its_parts
from cervipath.slides.pixel_size import choose_pixel_size, disagreement
from cervipath.slides.slide import Level, Rgb
from cervipath.slides.sparse import LOST, count_stained
from cervipath.slides.tiled import TiledSlide, as_rgb, pyramid

_TILE = 512


class OpenSlideSlide(TiledSlide):
    def __init__(self, path: Path, pixel_size_um: float | None, crop: bool = True) -> None:
        self._file = openslide.OpenSlide(with_its_parts(path))
        properties = self._file.properties
        # Other scanners leave out what they did not scan, and OpenSlide shows both as transparent.
        self._stores_every_tile = properties.get("openslide.vendor") == "aperio"
        sizes = [properties.get(f"openslide.mpp-{axis}") for axis in "xy"]
        stated = (float(sizes[0]), float(sizes[1])) if sizes[0] and sizes[1] else None
        whole = Region(0, 0, *self._file.dimensions)
        self._bounds = Region(
            *(int(properties.get(f"openslide.bounds-{key}", value)) for key, value in whole._asdict().items())
        )
        self._bounds = self._bounds if crop else whole
        levels = [
            Level(max(1, int(self._bounds.width / factor)), max(1, int(self._bounds.height / factor)), factor)
            for _, _, factor in pyramid(self._file.level_dimensions)
        ]
        pixel_size = choose_pixel_size(path.name, stated, pixel_size_um)
        super().__init__(path.name, levels, pixel_size, [(_TILE, _TILE)] * len(levels))
        width, height = (
            properties.get(f"openslide.level[0].tile-{side}", 256) for side in ("width", "height")
        )
        self.qupath_tile = int(width), int(height)
        self.warnings += disagreement(path.name, stated, pixel_size_um)

    def decode_tile(self, level: int, tile: Region) -> Rgb:
        factor = self._file.level_downsamples[level]
        origin = self._bounds.x + round(tile.x * factor), self._bounds.y + round(tile.y * factor)
        image = self._file.read_region(origin, level, (tile.width, tile.height))
        if image.getchannel("A").getextrema() == (255, 255):
            return np.asarray(image.convert("RGB"))
        rgba = np.asarray(image)[tile.intersection(self.bounds(level)).relative_to(tile).slices]
        if self._stores_every_tile and _has_hole_in_tissue(rgba):
            raise ValueError(LOST)
        return as_rgb(rgba, has_alpha=True)

    def close(self) -> None:
        super().close()
        self._file.close()


def _has_hole_in_tissue(rgba: NDArray[np.uint8]) -> bool:
    """Less the last rows and columns, which rounding can leave clear at a level's edge."""
    is_clear = rgba[:-2, :-2, 3] == 0
    if not is_clear.any():
        return False
    rim = ~is_clear & (cv2.dilate(is_clear.view(np.uint8), np.ones((9, 9), np.uint8)) > 0)
    return 4 * count_stained(rgba[:-2, :-2, :3][rim]) > int(np.count_nonzero(rim))


def vendor_of(path: Path) -> str | None:
    return openslide.OpenSlide.detect_format(with_its_parts(path))


def opens_in_openslide(path: Path) -> bool:
    """Each level's far corners are tried, since converters store short tiles there."""
    try:
        with openslide.OpenSlide(with_its_parts(path)) as file:
            for level, (size, factor) in enumerate(
                zip(file.level_dimensions, file.level_downsamples, strict=True)
            ):
                right, bottom = (int((side - 1) * factor) for side in size)
                for corner in ((right, 0), (0, bottom), (right, bottom)):
                    file.read_region(corner, level, (1, 1))
    except openslide.OpenSlideError:
        return False
    return True
