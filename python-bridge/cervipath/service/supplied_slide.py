"""A slide whose pixels come from the client."""

import numpy as np

from cervipath.domain.region import Region
from cervipath.service.jobs import BridgeJob
from cervipath.service.schemas import Image
from cervipath.slides.pixel_size import LARGEST_UM, SMALLEST_UM
from cervipath.slides.slide import Level, Rgb, Slide
from cervipath.slides.tiled import without_black_fields
from cervipath.support.errors import CervipathError

# Over twice the long side of a glass slide.
_LONGEST_SIDE_MM = 160
_SMALL_PIXELS = 300_000


class SuppliedSlide(Slide):
    def __init__(self, image: Image, job: BridgeJob, index: int = 0) -> None:
        levels = [Level(level.width, level.height, level.downsample) for level in image.levels]
        sizes = image.pixel_width_um, image.pixel_height_um
        super().__init__(image.name, levels, *sizes)
        longest_mm = max(self.width * sizes[0], self.height * sizes[1]) / 1000
        if min(sizes) < SMALLEST_UM or max(sizes) > LARGEST_UM or longest_mm > _LONGEST_SIDE_MM:
            raise CervipathError(
                f"{image.name} has an implausible pixel size of {sizes[0]:.4g} by {sizes[1]:.4g} µm. "
                "Correct it in QuPath's Image tab: about 0.25 for a 40x scan and 0.5 for 20x."
            )
        self.icc_applied = image.icc_applied
        self._job, self._index = job, index
        self._whole_levels: dict[int, Rgb] = {}

    def read_level(self, level: int, region: Region) -> Rgb:
        """A small level is fetched once, whole, which saves a round trip for each later part."""
        whole = self.bounds(level)
        if level not in self._whole_levels and (
            region == whole or whole.width * whole.height <= _SMALL_PIXELS
        ):
            self._whole_levels[level] = self._fetch(level, whole)
        return (
            self._whole_levels[level][region.slices]
            if level in self._whole_levels
            else self._fetch(level, region)
        )

    def _fetch(self, level: int, region: Region) -> Rgb:
        content = self._job.fetch(self._index, level, region)
        return without_black_fields(np.frombuffer(content, np.uint8).reshape(region.height, region.width, 3))
