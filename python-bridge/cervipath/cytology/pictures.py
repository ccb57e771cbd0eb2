"""Pixels at the detector's size. They are averaged, not sampled: a nucleus is only a few of them wide."""

from functools import cached_property
from pathlib import Path

import cv2
import numpy as np
import simplejpeg

from cervipath.cytology.dataset import LabelledImage
from cervipath.domain.region import Region
from cervipath.slides.opening import open_slide
from cervipath.slides.slide import Level, Rgb, Slide

BEYOND_IMAGE = (114, 114, 114)
"""Ultralytics' grey."""
# A 40x scan's second level is 0.92 to 1.05 µm/px, and the level below it has 16 times the pixels.
_LEVEL_TOLERANCE = 1.08
_MOST_STORED_PIXELS_ACROSS = 2048
_MOST_BILINEAR_RATIO = 1.5


def level_for(slide: Slide, pixel_size_um: float) -> int:
    coarsest = _LEVEL_TOLERANCE * pixel_size_um / slide.pixel_size_um
    return max((at for at, level in enumerate(slide.levels) if level.downsample <= coarsest), default=0)


def read_averaged(slide: Slide, region: Region, pixel_size_um: float) -> Rgb:
    """A region of `slide.extent(pixel_size_um)`, placed to within half a stored pixel."""
    index = level_for(slide, pixel_size_um)
    level, rgb = slide.levels[index], np.empty((region.height, region.width, 3), np.uint8)
    across = pixel_size_um / (slide.pixel_width_um * level.downsample)
    down = pixel_size_um / (slide.pixel_height_um * level.downsample)
    # Near a ratio of 1 the two agree, and bilinear is several times faster.
    method = cv2.INTER_AREA if max(across, down) > _MOST_BILINEAR_RATIO else cv2.INTER_LINEAR
    for part in region.tiles(max(1, int(_MOST_STORED_PIXELS_ACROSS / max(across, down)))):
        x, y = min(round(part.x * across), level.width - 1), min(round(part.y * down), level.height - 1)
        right, bottom = (
            min(round(part.right * across), level.width),
            min(round(part.bottom * down), level.height),
        )
        stored = slide.read_level(index, Region(x, y, max(1, right - x), max(1, bottom - y)))
        rgb[part.relative_to(region).slices] = cv2.resize(stored, part[2:], interpolation=method)
    return rgb


def padded(rgb: Rgb, stride_px: int) -> Rgb:
    below, right = -rgb.shape[0] % stride_px, -rgb.shape[1] % stride_px
    return cv2.copyMakeBorder(rgb, 0, below, 0, right, cv2.BORDER_CONSTANT, value=BEYOND_IMAGE)  # type: ignore[return-value]


def whole_picture(image: LabelledImage, pixel_size_um: float) -> Rgb:
    with open_slide(image.path, image.entry.pixel_size_um) as slide:
        quick = with_jpeg_level(slide, image.path, pixel_size_um)
        return read_averaged(quick, slide.extent(pixel_size_um), pixel_size_um)


def with_jpeg_level(slide: Slide, path: Path, pixel_size_um: float) -> Slide:
    """A JPEG file decodes at a half, a quarter or an eighth of its size for a fraction of the work."""
    most = _LEVEL_TOLERANCE * pixel_size_um / slide.pixel_size_um
    factor = max(each for each in (1, 2, 4, 8) if each == 1 or each <= most)
    return _Jpeg(slide, path, factor) if factor > 1 and path.suffix.lower() in (".jpg", ".jpeg") else slide


class _Jpeg(Slide):
    def __init__(self, full: Slide, path: Path, factor: int) -> None:
        small = Level(-(-full.width // factor), -(-full.height // factor), factor)
        super().__init__(full.name, [full.levels[0], small], full.pixel_width_um, full.pixel_height_um)
        self._full, self._path, self.warnings = full, path, full.warnings

    def read_level(self, level: int, region: Region) -> Rgb:
        return self._small[region.slices] if level else self._full.read_level(0, region)

    @cached_property
    def _small(self) -> Rgb:
        width, height, _ = self.levels[1]
        try:
            rgb = simplejpeg.decode_jpeg(
                self._path.read_bytes(), min_width=width, min_height=height, strict=True
            )
        except (OSError, ValueError):  # the slide's own reader knows other formats, and names the fault
            rgb = self._full.read_level(0, Region(0, 0, self.width, self.height))
        return cv2.resize(rgb, (width, height), interpolation=cv2.INTER_AREA)
