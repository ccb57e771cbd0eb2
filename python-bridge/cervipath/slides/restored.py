"""A slide as a model should see it: under an even white lamp, and with glass wherever nothing was scanned."""

import numpy as np

from cervipath.domain.region import Region
from cervipath.slides.glass import scaled
from cervipath.slides.slide import Rgb, Slide
from cervipath.slides.tissue_mask import TissueMask, resampled

DIMMEST_USUAL_WHITE = 210
# Beyond this, too little of the picture is left to trust.
_GREATEST_GAIN = 2.2


def gain_for(mask: TissueMask) -> float:
    return min(max(DIMMEST_USUAL_WHITE / mask.white, 1), _GREATEST_GAIN)


def restored(slide: Slide, mask: TissueMask) -> Slide:
    """The slide with its white balanced and its blanks filled, or the slide itself if it needs neither."""
    is_sound = mask.blank is None and mask.balance is None and gain_for(mask) == 1
    return slide if is_sound or isinstance(slide, _Restored) else _Restored(slide, mask)


class _Restored(Slide):
    def __init__(self, stored: Slide, mask: TissueMask) -> None:
        super().__init__(stored.name, stored.levels, stored.pixel_width_um, stored.pixel_height_um)
        self._stored, self._mask, self.icc_applied = stored, mask, stored.icc_applied
        self._gains = gain_for(mask) * (np.ones(3) if mask.balance is None else mask.balance)

    def read_level(self, level: int, region: Region) -> Rgb:
        return self._stored.read_level(level, region)

    def read(self, region: Region, pixel_size_um: float) -> Rgb:
        return self._mended(self._stored.read(region, pixel_size_um), region, pixel_size_um)

    def averaged(self, region: Region, pixel_size_um: float) -> Rgb:
        return self._mended(self._stored.averaged(region, pixel_size_um), region, pixel_size_um)

    def overview(self, pixel_size_um: float) -> Rgb:
        rgb = self._stored.overview(pixel_size_um).copy()
        return self._mended(rgb, self.extent(pixel_size_um), pixel_size_um)

    def _mended(self, rgb: Rgb, region: Region, pixel_size_um: float) -> Rgb:
        if self._gains.max() > 1:
            rgb = scaled(rgb, self._gains)
        if self._mask.blank is not None:
            is_blank = resampled(self._mask.blank, region, pixel_size_um) > 0
            rgb[is_blank] = round(gain_for(self._mask) * self._mask.white)
        return rgb
