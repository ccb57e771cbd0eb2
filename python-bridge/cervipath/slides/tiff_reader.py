"""Plain, pyramidal, OME and Aperio TIFF. Decoding tiles directly is several times faster than OpenSlide."""

import threading
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from numpy.typing import NDArray
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC

from cervipath.domain.region import Region
from cervipath.slides.pixel_size import choose_pixel_size, disagreement
from cervipath.slides.slide import Rgb
from cervipath.slides.sparse import SparseSlide
from cervipath.slides.tiff_layout import planes_by_level, stated_pixel_size
from cervipath.slides.tiled import as_rgb, bits_used, decode_jpeg, pyramid

# Adobe's JPEG marker. Without it, a decoder takes the RGB tiles of an Aperio slide for YCbCr.
_STORED_AS_RGB = b"\xff\xee\x00\x0eAdobe\x00\x64\x00\x00\x00\x00\x00"


class TiffSlide(SparseSlide):
    def __init__(self, path: Path, pixel_size_um: float | None) -> None:
        self._file = tifffile.TiffFile(path)
        self._reading = threading.Lock()
        try:
            self._planes = planes_by_level(self._file, path.name)
            pages = [planes[0].keyframe for planes in self._planes]
            stated = stated_pixel_size(self._file, pages[0])
            pixel_size = choose_pixel_size(path.name, stated, pixel_size_um)
            levels = pyramid([(page.imagewidth, page.imagelength) for page in pages])
            super().__init__(path.name, levels, pixel_size, [_segment_size(page) for page in pages])
            self.warnings += disagreement(path.name, stated, pixel_size_um)
            self._bits = 8 if pages[0].dtype == np.uint8 else self._measure_bits()
        except BaseException:
            self._file.close()
            raise

    def stored_tile(self, level: int, tile: Region) -> Rgb:
        page = self._planes[level][0].keyframe
        samples = self._samples(level, tile)
        if page.photometric == PHOTOMETRIC.PALETTE:
            return as_rgb(page.colormap.T[samples[..., 0]], bits_used(page.colormap))
        rgb = as_rgb(
            samples, self._bits, any(page.extrasamples[-1:]), EXTRASAMPLE.ASSOCALPHA in page.extrasamples
        )
        return 255 - rgb if page.photometric == PHOTOMETRIC.MINISWHITE else rgb

    def is_stored(self, level: int, tile: Region) -> bool:
        return all(page.dataoffsets[i] and page.databytecounts[i] for page, i in self._segments(level, tile))

    def _segments(self, level: int, tile: Region) -> list[tuple[Any, int]]:
        """The page and the index of each part of a tile: one, or one per colour."""
        page = self._planes[level][0].keyframe
        columns, rows = -(-page.imagewidth // tile.width), -(-page.imagelength // tile.height)
        first = tile.y // tile.height * columns + tile.x // tile.width
        indices = range(first, page.shaped[0] * columns * rows, columns * rows)
        return list(product(self._planes[level], indices))

    def _samples(self, level: int, tile: Region) -> NDArray:
        parts = []
        for plane, index in self._segments(level, tile):
            with self._reading:
                self._file.filehandle.seek(plane.dataoffsets[index])
                data = self._file.filehandle.read(plane.databytecounts[index])
            parts.append(_decode(plane.keyframe, data, index, plane.jpegtables))
        return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=2)

    def _measure_bits(self) -> int:
        coarsest = len(self.levels) - 1
        tiles = (t for t in self.tiles_over(coarsest, self.bounds(coarsest)) if self.is_stored(coarsest, t))
        return max((bits_used(self._samples(coarsest, tile)[..., :3]) for tile in tiles), default=16)

    def close(self) -> None:
        super().close()
        self._file.close()


def _decode(page: Any, data: bytes, index: int, jpeg_tables: bytes | None) -> NDArray:
    samples = page.shaped[-1]
    if page.compression != COMPRESSION.JPEG or page.dtype != np.uint8 or samples not in (1, 3):
        return page.decode(data, index, jpegtables=jpeg_tables)[0][0]
    marker = _STORED_AS_RGB if page.photometric == PHOTOMETRIC.RGB else b""
    return decode_jpeg(data[:2] + marker + (jpeg_tables or b"")[2:-2] + data[2:], grey=samples == 1)


def holds_aperio_jpeg2000(path: Path) -> bool:
    """Its colour space is Aperio's own, which OpenSlide knows."""
    with tifffile.TiffFile(path) as file:
        return file.pages.first.compression in (COMPRESSION.APERIO_JP2000_YCBC, COMPRESSION.APERIO_JP2000_RGB)


def has_focal_planes(path: Path) -> bool:
    """Returns whether the scan is stored at several depths, of which OpenSlide would read one."""
    with tifffile.TiffFile(path) as file:
        first = file.pages.first
        return first.imagedepth > 1 or sum(page.shape == first.shape for page in file.pages) > 1


def _segment_size(page: Any) -> tuple[int, int]:
    return (page.tilewidth, page.tilelength) if page.is_tiled else (page.imagewidth, page.rowsperstrip)
