"""Which of a TIFF's pages are the scan, and its pixel size."""

import logging
import re
from typing import Any
from xml.etree import ElementTree

import numpy as np
import tifffile
from tifffile import COMPRESSION, PHOTOMETRIC, PLANARCONFIG

from cervipath.slides.pixel_size import PixelSize
from cervipath.slides.tiled import not_brightfield, several_scenes, unreadable
from cervipath.support.errors import CervipathError

_UM_PER_UNIT = {"nm": 1e-3, "µm": 1, "um": 1, "micron": 1, "microns": 1, "\\u00B5m": 1, "mm": 1e3, "cm": 1e4}
_UM_PER_TIFF_UNIT = {2: 25400, 3: 1e4, 4: 1e3, 5: 1}
_NOT_TISSUE = re.compile("(?<![a-z])(label|macro|overview|thumbnail|preview)(?![a-z])", re.IGNORECASE)
_PLAIN_COLOURS = PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.RGB, PHOTOMETRIC.PALETTE

# Its remarks name no file, and damage that matters is raised as an error that does.
logging.getLogger("tifffile").addHandler(logging.NullHandler())


def planes_by_level(file: tifffile.TiffFile, name: str) -> list[list[Any]]:
    """Each level's pages: one, or one per colour where the channels are stored apart."""
    if not file.pages:
        raise unreadable(name, "the file is cut short")
    scan = _scan(file, name)
    _check_colours(scan, name)
    levels = [list(level.pages) for level in scan.levels]
    for plane in (plane for planes in levels for plane in planes):
        if plane is None or plane.parent is not file:
            raise CervipathError(f"{name} is spread over several files. Export it as one OME-TIFF.")
        if np.add(plane.dataoffsets, plane.databytecounts).max() > file.filehandle.size:
            raise unreadable(name, "the file is cut short")
    return levels


def _scan(file: tifffile.TiffFile, name: str) -> Any:
    """Never the label or the macro image, which show the patient's name and may outsize a small scan."""
    scenes = [each for each in file.series if not _is_picture_of_glass(each, file)] or file.series
    scan = max(scenes, key=lambda series: series.size)
    others = [each for each in scenes if each is not scan and not _is_reduced(each.keyframe, scan.keyframe)]
    is_stack = len(scan.pages) > 1 and scan.axes.replace("C", "S") != "SYX"
    if others or (is_stack and not _is_three_channels(scan, file)):
        raise several_scenes(name)
    return scan


def _is_three_channels(scan: Any, file: tifffile.TiffFile) -> bool:
    """OME-XML need not say which page is which, and tifffile then leaves their axis unnamed."""
    sizes = ElementTree.fromstring(file.ome_metadata or "").find(".//{*}Pixels") if file.is_ome else None
    return (
        len(scan.pages) == 3
        and sizes is not None
        and [sizes.get(f"Size{axis}") for axis in "CZT"] == [*"311"]
    )


def _is_picture_of_glass(series: Any, file: tifffile.TiffFile) -> bool:
    """Files are often named after their first image, so that one's name tells only if it says no more."""
    title = series.name or series.keyframe.description[:100]
    if series is file.series[0]:
        return bool(_NOT_TISSUE.fullmatch(title.lower().removesuffix(" image")))
    return bool(_NOT_TISSUE.search(title))


def _is_reduced(page: Any, scan: Any) -> bool:
    """A smaller copy, by its flag or by its shape."""
    factor = scan.imagewidth / page.imagewidth
    return page.is_reduced or (factor > 1.4 and abs(scan.imagelength / factor - page.imagelength) < 2)


def _check_colours(scan: Any, name: str) -> None:
    page = scan.keyframe
    channels = scan.size // (page.imagewidth * page.imagelength) - len(page.extrasamples)
    decodes_as_rgb = (
        page.photometric == PHOTOMETRIC.YCBCR
        and page.compression == COMPRESSION.JPEG
        and page.planarconfig == PLANARCONFIG.CONTIG
    )
    if not (page.photometric in _PLAIN_COLOURS or decodes_as_rgb):
        raise not_brightfield(
            name, "CMYK" if page.photometric == PHOTOMETRIC.SEPARATED else "another colour space"
        )
    is_shallow = page.bitspersample < 8 and page.photometric != PHOTOMETRIC.PALETTE
    if page.dtype not in (np.uint8, np.uint16) or is_shallow or channels not in (1, 3):
        raise not_brightfield(name, f"{channels} x {page.bitspersample}-bit {page.dtype}")


def stated_pixel_size(file: tifffile.TiffFile, page: Any) -> PixelSize | None:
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
