"""Plain, pyramidal, OME and Aperio TIFF. Decoding tiles directly is several times faster than OpenSlide."""

import re
import threading
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import tifffile
from numpy.typing import NDArray
from tifffile import COMPRESSION, PHOTOMETRIC

from cervipath.domain.region import Region
from cervipath.slides.pixel_size import PixelSize, choose_pixel_size
from cervipath.slides.slide import Rgb
from cervipath.slides.tiled import TiledSlide, as_rgb, bits_used, decode_jpeg, pyramid, unreadable
from cervipath.support.errors import CervipathError

_UM_PER_UNIT = {"nm": 1e-3, "µm": 1, "um": 1, "micron": 1, "microns": 1, "\\u00B5m": 1, "mm": 1e3, "cm": 1e4}
_UM_PER_TIFF_UNIT = {2: 25400, 3: 1e4, 4: 1e3, 5: 1}
# Adobe's JPEG marker. Without it, a decoder takes the RGB tiles of an Aperio slide for YCbCr.
_STORED_AS_RGB = b"\xff\xee\x00\x0eAdobe\x00\x64\x00\x00\x00\x00\x00"
_NOT_TISSUE = re.compile("label|macro|overview|thumbnail|preview", re.IGNORECASE)


class TiffSlide(TiledSlide):
    def __init__(self, path: Path, pixel_size_um: float | None) -> None:
        self._file = tifffile.TiffFile(path)
        self._reading = threading.Lock()
        try:
            self._planes = _planes_by_level(self._file, path.name)
            pages = [planes[0].keyframe for planes in self._planes]
            pixel_size = choose_pixel_size(path.name, _stated_pixel_size(self._file, pages[0]), pixel_size_um)
            levels = pyramid([(page.imagewidth, page.imagelength) for page in pages])
            super().__init__(path.name, levels, pixel_size, [_segment_size(page) for page in pages])
            self._bits = 8 if pages[0].dtype == np.uint8 else self._measure_bits()
        except BaseException:
            self._file.close()
            raise

    def decode_tile(self, level: int, tile: Region) -> Rgb:
        page = self._planes[level][0].keyframe
        samples = self._samples(level, tile)
        if samples is None:
            return np.full((tile.height, tile.width, 3), 255, np.uint8)
        if page.photometric == PHOTOMETRIC.PALETTE:
            return as_rgb(page.colormap.T[samples[..., 0]], bits_used(page.colormap))
        rgb = as_rgb(samples, self._bits, has_alpha=any(page.extrasamples))
        return 255 - rgb if page.photometric == PHOTOMETRIC.MINISWHITE else rgb

    def _samples(self, level: int, tile: Region) -> NDArray | None:
        """None for a tile that the scanner left out because it held nothing."""
        page = self._planes[level][0].keyframe
        columns, rows = -(-page.imagewidth // tile.width), -(-page.imagelength // tile.height)
        first = tile.y // tile.height * columns + tile.x // tile.width
        parts = []
        for plane in self._planes[level]:
            for index in range(first, len(plane.dataoffsets), columns * rows):
                if not plane.databytecounts[index]:
                    return None
                with self._reading:
                    self._file.filehandle.seek(plane.dataoffsets[index])
                    data = self._file.filehandle.read(plane.databytecounts[index])
                parts.append(_decode(page, data, index, plane.jpegtables))
        return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=2)

    def _measure_bits(self) -> int:
        coarsest = len(self.levels) - 1
        level, (width, height) = self.levels[coarsest], self._tile_sizes[coarsest]
        tiles = (
            self._samples(coarsest, Region(x, y, width, height))
            for y in range(0, level.height, height)
            for x in range(0, level.width, width)
        )
        return max((bits_used(tile[..., :3]) for tile in tiles if tile is not None), default=8)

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


def _planes_by_level(file: tifffile.TiffFile, name: str) -> list[list[Any]]:
    """Each level's pages: one, or one per colour where the channels are stored apart."""
    main = max(file.series, key=lambda series: series.size)
    scenes = [series for series in file.series if not _NOT_TISSUE.search(series.name)]
    if (file.is_ome and sum(4 * scene.size > main.size for scene in scenes) > 1) or (
        len(main.pages) > 1 and main.axes.replace("C", "S") != "SYX"
    ):
        raise CervipathError(
            f"{name} holds several scenes, focal planes or time points. Export each as an image of its own."
        )
    page = main.keyframe
    channels = main.size // (page.imagewidth * page.imagelength) - len(page.extrasamples)
    stored_as_ycbcr = page.photometric == PHOTOMETRIC.YCBCR and page.compression != COMPRESSION.JPEG
    if page.dtype not in (np.uint8, np.uint16) or channels not in (1, 3) or stored_as_ycbcr:
        raise CervipathError(f"{name} is not a brightfield image of 8 or 16 bits. Export it as 8-bit RGB.")
    levels = [list(level.pages) for level in main.levels]
    for plane in (plane for planes in levels for plane in planes):
        if plane is None or plane.parent is not file:
            raise CervipathError(f"{name} is spread over several files. Export it as one OME-TIFF.")
        if np.add(plane.dataoffsets, plane.databytecounts).max() > file.filehandle.size:
            raise unreadable(name, "the file is cut short")
    return levels


def _segment_size(page: Any) -> tuple[int, int]:
    return (page.tilewidth, page.tilelength) if page.is_tiled else (page.imagewidth, page.rowsperstrip)


def _stated_pixel_size(file: tifffile.TiffFile, page: Any) -> PixelSize | None:
    if file.is_svs:
        match = re.search(r"\|\s*MPP\s*=\s*(\d+(?:[.,]\d+)?)", page.description)
        return (float(match[1].replace(",", ".")),) * 2 if match else None
    if file.is_ome:
        for pixels in ElementTree.fromstring(file.ome_metadata or "").iterfind(".//{*}Pixels"):
            if int(pixels.get("SizeX", 0)) == page.imagewidth and pixels.get("PhysicalSizeX"):
                width, height = (
                    float(pixels.get(f"PhysicalSize{axis}", pixels.attrib["PhysicalSizeX"]))
                    * _UM_PER_UNIT.get(pixels.get(f"PhysicalSize{axis}Unit", "µm"), 0)
                    for axis in "XY"
                )
                return width, height
    imagej_unit = (file.imagej_metadata or {}).get("unit", "")
    unit_um = _UM_PER_UNIT.get(imagej_unit) or _UM_PER_TIFF_UNIT.get(page.resolutionunit)
    across, down = page.resolution
    return (unit_um / across, unit_um / down) if unit_um and across and down and 282 in page.tags else None
