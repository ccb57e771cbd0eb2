"""The one interface to pixels, in QuPath's coordinates."""

import math
import warnings
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple, Self

import cv2
import numpy as np
from numpy.typing import NDArray

from cervipath.domain.region import Region
from cervipath.slides.resampling import axis_taps, interpolate
from cervipath.support.errors import CervipathError, CervipathWarning
from cervipath.support.threads import map_in_threads

Rgb = NDArray[np.uint8]
"""Shape (height, width, 3)."""

MOST_PIXELS_ACROSS = 1_000_000
LARGEST_AREA_MM2 = 4000
"""A double-width glass slide is 75 by 52 mm."""
_MOST_SOURCE_PIXELS_ACROSS = 2048


class Level(NamedTuple):
    width: int
    height: int
    downsample: float


class Slide(ABC):
    """An RGB image with a pixel size. A reader supplies `read_level`, safe to call from any thread."""

    icc_applied = False
    """Its colours have passed through its ICC profile."""

    def __init__(
        self, name: str, levels: Sequence[Level], pixel_width_um: float, pixel_height_um: float
    ) -> None:
        self.name = name
        self.levels = tuple(levels)
        self.width, self.height = levels[0].width, levels[0].height
        self.pixel_width_um, self.pixel_height_um = pixel_width_um, pixel_height_um
        self.qupath_tile = self.width, self.height
        """The size of the blocks in which QuPath reads it."""
        self.warnings: list[str] = []
        """What its reader must tell the user. They are stored with its result."""
        self._overviews: dict[float, Rgb] = {}

    @abstractmethod
    def read_level(self, level: int, region: Region) -> Rgb:
        """Stored pixels. The region is in that level's pixels and lies inside it."""

    def warn(self, message: str) -> None:
        """Tell the user now, and keep it for the slide's result."""
        self.warnings.append(message)
        warnings.warn(message, CervipathWarning, stacklevel=3)

    def close(self) -> None:
        self._overviews.clear()

    @property
    def pixel_size_um(self) -> float:
        return (self.pixel_width_um + self.pixel_height_um) / 2

    def bounds(self, level: int) -> Region:
        return Region(0, 0, self.levels[level].width, self.levels[level].height)

    def extent(self, pixel_size_um: float) -> Region:
        """The whole slide, in pixels of that size. Like QuPath, it leaves out a last part pixel."""
        self._check_size()
        width = int(self.width * self.pixel_width_um / pixel_size_um + 1e-6)
        height = int(self.height * self.pixel_height_um / pixel_size_um + 1e-6)
        return Region(0, 0, max(1, width), max(1, height))

    def _check_size(self) -> None:
        """Here and not on opening, since a project may yet correct the pixel size."""
        sides_mm = self.width * self.pixel_width_um / 1000, self.height * self.pixel_height_um / 1000
        if max(self.width, self.height) > MOST_PIXELS_ACROSS or math.prod(sides_mm) > LARGEST_AREA_MM2:
            raise CervipathError(
                f"{self.name} is {self.width} x {self.height} px and covers {sides_mm[0]:.0f} x "
                f"{sides_mm[1]:.0f} mm. The limits are {MOST_PIXELS_ACROSS:,} px a side and "
                f"{LARGEST_AREA_MM2:,} mm². Check its pixel size, or export the tissue alone."
            )

    def read(self, region: Region, pixel_size_um: float) -> Rgb:
        """A region whose position and size are both in pixels of `pixel_size_um`.

        As in QuPath, it is interpolated bilinearly from the nearest finer level, and the edge repeats
        beyond the slide. A pixel has the same value whichever region it is read in.
        """
        return self._resample(self.level_for(pixel_size_um), region, pixel_size_um)

    def _resample(self, index: int, region: Region, pixel_size_um: float) -> Rgb:
        level = self.levels[index]
        across = pixel_size_um / (self.pixel_width_um * level.downsample)
        down = pixel_size_um / (self.pixel_height_um * level.downsample)
        rgb = np.empty((region.height, region.width, 3), np.uint8)
        for part in region.tiles(max(1, int(_MOST_SOURCE_PIXELS_ACROSS / max(across, down)))):
            columns = axis_taps(part.x, part.width, across, level.width)
            rows = axis_taps(part.y, part.height, down, level.height)
            source = self.read_level(index, Region(columns.start, rows.start, columns.span, rows.span))
            rgb[part.relative_to(region).slices] = interpolate(source, columns, rows)
        return rgb

    def overview(self, pixel_size_um: float) -> Rgb:
        """The whole slide at a coarse pixel size, averaged so that nothing small is stepped over."""
        if pixel_size_um not in self._overviews:
            self._overviews[pixel_size_um] = self.averaged(self.extent(pixel_size_um), pixel_size_um)
        return self._overviews[pixel_size_um]

    def averaged(self, region: Region, pixel_size_um: float) -> Rgb:
        """As `read`, but with each pixel the mean of those that it covers."""
        index = self.level_for(pixel_size_um)
        stored_um = self.pixel_size_um * self.levels[index].downsample
        factor = max(1, round(pixel_size_um / stored_um))
        rgb = np.empty((region.height, region.width, 3), np.uint8)

        def fill(tile: Region) -> None:
            fine = self._resample(index, tile.scaled(factor), pixel_size_um / factor)
            rgb[tile.relative_to(region).slices] = cv2.resize(fine, tile[2:], interpolation=cv2.INTER_AREA)

        list(map_in_threads(fill, region.tiles(max(1, 1024 // factor))))
        return rgb

    def level_for(self, pixel_size_um: float) -> int:
        # QuPath's tolerance: a level within 1 % of the request counts as fine enough.
        coarsest = 1.01 * pixel_size_um / self.pixel_size_um
        return max((i for i, level in enumerate(self.levels) if level.downsample <= coarsest), default=0)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *details: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Slide {self.name!r}: {self.width} x {self.height} px at {self.pixel_size_um:g} µm/px>"


class ArraySlide(Slide):
    """An image held in memory."""

    def __init__(
        self, name: str, rgb: Rgb, pixel_width_um: float, pixel_height_um: float | None = None
    ) -> None:
        level = Level(rgb.shape[1], rgb.shape[0], 1.0)
        super().__init__(name, [level], pixel_width_um, pixel_height_um or pixel_width_um)
        self._rgb = rgb

    def read_level(self, level: int, region: Region) -> Rgb:
        return self._rgb[region.slices]
