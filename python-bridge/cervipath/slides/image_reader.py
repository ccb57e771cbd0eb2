"""Plain images from a microscope camera."""

from pathlib import Path

import numpy as np
from PIL import Image

from cervipath.domain.region import Region
from cervipath.slides.pixel_size import choose_pixel_size, disagreement
from cervipath.slides.slide import Level, Rgb
from cervipath.slides.tiled import (
    TiledSlide,
    as_rgb,
    bits_used,
    decode_jpeg,
    not_brightfield,
    several_scenes,
    too_large_untiled,
)

_UM_PER_INCH = 25400


class ImageSlide(TiledSlide):
    """One tile, decoded when first read. EXIF rotation is not applied, since QuPath applies none."""

    def __init__(self, path: Path, pixel_size_um: float | None) -> None:
        self._path = path
        try:
            with Image.open(path) as image:
                size, (across, down) = image.size, image.info.get("dpi", (0, 0))
                if image.mode in ("CMYK", "LAB", "F"):
                    raise not_brightfield(path.name, image.mode)
                # A camera's JPEG may carry previews of itself.
                if getattr(image, "n_frames", 1) > 1 and image.format != "MPO":
                    raise several_scenes(path.name)
        except Image.DecompressionBombError as error:
            raise too_large_untiled(path.name) from error
        stated = (_UM_PER_INCH / float(across), _UM_PER_INCH / float(down)) if across and down else None
        pixel_size = choose_pixel_size(path.name, stated, pixel_size_um)
        super().__init__(path.name, [Level(*size, 1.0)], pixel_size, [size])
        self.warnings += disagreement(path.name, stated, pixel_size_um)

    def decode_tile(self, level: int, tile: Region) -> Rgb:
        with Image.open(self._path) as image:
            if image.format == "JPEG" and image.mode in ("RGB", "L"):
                return decode_jpeg(self._path.read_bytes())
            if image.format == "PNG" and ";16" in str(image.tile[0].args):
                import imagecodecs

                # Pillow would keep the high byte, which is nearly black for a camera of 12 bits.
                samples = np.atleast_3d(imagecodecs.png_decode(self._path.read_bytes()))
                return as_rgb(samples, bits_used(samples), has_alpha=samples.shape[2] in (2, 4))
            if image.mode.startswith("I"):
                grey = np.asarray(image)[..., None]
                return as_rgb(grey, bits_used(grey))
            if image.has_transparency_data:
                return as_rgb(np.asarray(image.convert("RGBA")), has_alpha=True)
            return np.asarray(image.convert("RGB"))
