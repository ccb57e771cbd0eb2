"""A slide as a model should see it: evenly bright, and with glass wherever nothing was scanned."""

import cv2
import numpy as np

from cervipath.domain.region import Region
from cervipath.slides.slide import Rgb, Slide
from cervipath.slides.tissue_mask import TissueMask, resampled

DIMMEST_USUAL_WHITE = 210
# Beyond this, too little of the picture is left to trust.
_GREATEST_GAIN = 2.2


def gain_for(mask: TissueMask) -> float:
    return min(max(DIMMEST_USUAL_WHITE / mask.white, 1), _GREATEST_GAIN)


def restored(slide: Slide, mask: TissueMask) -> Slide:
    return slide if mask.blank is None and gain_for(mask) == 1 else _Restored(slide, mask)


class _Restored(Slide):
    def __init__(self, stored: Slide, mask: TissueMask) -> None:
        super().__init__(stored.name, stored.levels, stored.pixel_width_um, stored.pixel_height_um)
        self._stored, self._mask, self.icc_applied = stored, mask, stored.icc_applied

    def read_level(self, level: int, region: Region) -> Rgb:
        return self._stored.read_level(level, region)

    def read(self, region: Region, pixel_size_um: float) -> Rgb:
        rgb, gain = self._stored.read(region, pixel_size_um), gain_for(self._mask)
        if self._mask.blank is not None:
            rgb[resampled(self._mask.blank, region, pixel_size_um) > 0] = round(self._mask.white)
        return rgb if gain == 1 else np.asarray(cv2.convertScaleAbs(rgb, alpha=gain), np.uint8)
