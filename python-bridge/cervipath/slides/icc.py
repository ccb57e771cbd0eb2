"""Colours through a slide's own ICC profile, as QuPath gives them with its ICC setting on."""

from pathlib import Path

import numpy as np
import openslide
from PIL import Image, ImageCms

from cervipath.domain.region import Region
from cervipath.slides.companions import with_its_parts
from cervipath.slides.openslide_reader import vendor_of
from cervipath.slides.slide import Rgb, Slide


class _ProfiledSlide(Slide):
    def __init__(self, stored: Slide, profile: ImageCms.ImageCmsProfile) -> None:
        super().__init__(stored.name, stored.levels, stored.pixel_width_um, stored.pixel_height_um)
        self._stored, self.icc_applied = stored, True
        self.warnings, self.qupath_tile = stored.warnings, stored.qupath_tile
        # Without its one-pixel cache, a transform can be shared between threads.
        self._transform = ImageCms.buildTransform(
            profile, ImageCms.createProfile("sRGB"), "RGB", "RGB", flags=ImageCms.Flags.NOCACHE
        )

    def read_level(self, level: int, region: Region) -> Rgb:
        return np.array(self._transform.apply(Image.fromarray(self._stored.read_level(level, region))))

    def close(self) -> None:
        super().close()
        self._stored.close()


def through_profile(slide: Slide, path: Path) -> Slide:
    """QuPath applies only the profiles that OpenSlide finds. Any other slide stays as it is."""
    if not vendor_of(path):
        return slide
    try:
        with openslide.OpenSlide(with_its_parts(path)) as file:
            profile = file.color_profile
    except openslide.OpenSlideError:
        return slide
    return _ProfiledSlide(slide, profile) if profile else slide
