"""Slides that are decoded one stored tile at a time."""

import threading
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from functools import lru_cache

import cv2
import numpy as np
import simplejpeg
from numpy.typing import NDArray

from cervipath.domain.region import Region
from cervipath.slides.pixel_size import PixelSize
from cervipath.slides.slide import Level, Rgb, Slide
from cervipath.support.errors import CervipathError

MOST_PIXELS_AT_ONCE = 150_000_000
_CACHED_PIXELS = 24_000_000
_ROWS_READ_AT_ONCE = 2500
_FULL_SCALE = 65535


class TiledSlide(Slide):
    def __init__(
        self, name: str, levels: Sequence[Level], pixel_size: PixelSize, tile_sizes: Sequence[tuple[int, int]]
    ) -> None:
        super().__init__(name, levels, *pixel_size)
        tile_pixels = max(width * height for width, height in tile_sizes)
        if tile_pixels > MOST_PIXELS_AT_ONCE:
            raise too_large_untiled(name)
        self._tile_sizes = tile_sizes
        if tile_sizes[0][0] < self.width:
            self.qupath_tile = tile_sizes[0]
        # Strips are as wide as the slide, and every region in a row of regions needs the same ones.
        wanted = max(_CACHED_PIXELS, _ROWS_READ_AT_ONCE * max(width for width, _ in tile_sizes))
        self._cached_tile = lru_cache(max(1, min(wanted, MOST_PIXELS_AT_ONCE) // tile_pixels))(
            self._checked_tile
        )
        # Otherwise each thread would decode a copy of its own of one huge block.
        self._decoding = threading.RLock() if 4 * tile_pixels > _CACHED_PIXELS else nullcontext()

    @abstractmethod
    def decode_tile(self, level: int, tile: Region) -> Rgb:
        """One tile of that level's grid. At the level's edge it may come back larger or be cut short."""

    def tiles_over(self, level: int, region: Region) -> Iterator[Region]:
        return region.grid_tiles(*self._tile_sizes[level])

    def read_level(self, level: int, region: Region) -> Rgb:
        rgb = np.empty((region.height, region.width, 3), np.uint8)
        for tile in self.tiles_over(level, region):
            shared = tile.intersection(region)
            with self._decoding:
                pixels = self._cached_tile(level, tile)
            rgb[shared.relative_to(region).slices] = pixels[shared.relative_to(tile).slices]
        return rgb

    def _checked_tile(self, level: int, tile: Region) -> Rgb:
        try:
            pixels = self.decode_tile(level, tile)
            shown = tile.intersection(self.bounds(level))
            if pixels.shape[0] < shown.height or pixels.shape[1] < shown.width:
                raise ValueError("it is too small")
            return pixels
        except CervipathError:
            raise
        except Exception as error:  # each codec has its own kind
            raise unreadable(self.name, f"tile at {tile.x}, {tile.y} of level {level}: {error}") from error

    def close(self) -> None:
        super().close()
        self._cached_tile.cache_clear()


def pyramid(sizes: Sequence[tuple[int, int]]) -> list[Level]:
    """Levels from their sizes. Those are rounded, so a near-whole factor is a whole one, as in QuPath."""
    levels = []
    for width, height in sizes:
        across, down = sizes[0][0] / width, sizes[0][1] / height
        is_whole = abs(sizes[0][0] / round(across) - width) < 2
        levels.append(Level(width, height, round(across) if is_whole else (across + down) / 2))
    return levels


_VARIANTS = {
    "Bad direction attribute": "a Ventana BIF whose tiles join to the left",
    "JPEG XR compression": "a CZI with JPEG XR tiles",
    "Unrecognized image format": "a MIRAX slide with JPEG XR or other rare tiles",
}
"""Whole files that OpenSlide cannot read, by its message."""


def unreadable(name: str, cause: object) -> CervipathError:
    if variant := next((kind for said, kind in _VARIANTS.items() if said in str(cause)), None):
        return CervipathError(
            f"{name} is {variant}, which Cervipath cannot read. Export it as OME-TIFF or SVS from the "
            "scanner's viewer, or grade it in QuPath if it opens there."
        )
    return CervipathError(
        f"Cannot read {name} ({cause}). If it is damaged, copy or scan it again; "
        "if it is in another format, export it from QuPath as OME-TIFF."
    )


def not_brightfield(name: str, kind: str) -> CervipathError:
    return CervipathError(
        f"{name} is not a brightfield image in RGB or grey of 8 or 16 bits ({kind}). Export it as 8-bit RGB."
    )


def several_scenes(name: str) -> CervipathError:
    return CervipathError(
        f"{name} holds several scenes, focal planes or time points. Export each as an image of its own."
    )


def too_large_untiled(name: str) -> CervipathError:
    return CervipathError(
        f"{name} stores more than {MOST_PIXELS_AT_ONCE // 10**6} million pixels in one block. "
        "Save it as a tiled TIFF, for example with QuPath's OME-TIFF export."
    )


def decode_jpeg(data: bytes, grey: bool = False) -> NDArray[np.uint8]:
    """Strictly. Other decoders fill a damaged stretch with grey, which would pass for glass."""
    return simplejpeg.decode_jpeg(data, colorspace="GRAY" if grey else "RGB", strict=True)


def as_rgb(samples: NDArray, bits: int = 8, has_alpha: bool = False, premultiplied: bool = False) -> Rgb:
    """Grey or colour samples, shape (height, width, samples), as 8-bit RGB on white glass."""
    if samples.dtype != np.uint8:
        samples = np.minimum(samples >> (bits - 8), 255).astype(np.uint8)
    if has_alpha:
        opacity = samples[..., -1:].astype(np.uint16)
        colour = samples[..., :-1] if premultiplied else (samples[..., :-1] * opacity + 127) // 255
        samples = np.minimum(colour + (255 - opacity), 255).astype(np.uint8)
    return samples[..., :3] if samples.shape[2] >= 3 else np.repeat(samples[..., :1], 3, axis=2)


def bits_used(samples: NDArray) -> int:
    """Cameras store 8, 10, 12 or 14 bits in 16. Glass is near full scale, so the brightest sample tells.

    The highest value of all does not count: it may be opacity, padding or a scale bar, added later.
    """
    bits = int(samples.max(where=samples < _FULL_SCALE, initial=255)).bit_length()
    return bits + bits % 2


def without_black_fields(rgb: Rgb) -> Rgb:
    """Some readers give pure black where nothing was scanned. No nucleus is so black and so wide."""
    if rgb[::2, ::2, 1].all():
        return rgb
    black = cv2.morphologyEx(
        cv2.inRange(rgb, (0, 0, 0), (0, 0, 0)), cv2.MORPH_OPEN, np.ones((15, 15), np.uint8)
    )
    return rgb | np.asarray(black, np.uint8)[..., None]
