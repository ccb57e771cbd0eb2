"""DICOM that OpenSlide refuses, through wsidicom: a converter's added levels, HTJ2K, JPEG XL and JPEG-LS."""

from pathlib import Path

import numpy as np
from pydicom.uid import JPEGBaseline8Bit
from wsidicom import WsiDicom

from cervipath.domain.region import Region
from cervipath.slides.companions import slide_files
from cervipath.slides.dicom_colours import is_jfif
from cervipath.slides.pixel_size import choose_pixel_size, disagreement
from cervipath.slides.slide import Rgb
from cervipath.slides.tiled import TiledSlide, decode_jpeg, pyramid, several_scenes, without_black_fields


class DicomSlide(TiledSlide):
    def __init__(self, path: Path, pixel_size_um: float | None) -> None:
        self._file = WsiDicom.open(slide_files(path))
        try:
            self._stored = list(self._file.pyramid.levels)
            base = self._stored[0]
            if max(len(self._file.pyramids), len(base.focal_planes), len(base.optical_paths)) > 1:
                raise several_scenes(path.name)
            stated = (base.mpp.width, base.mpp.height) if base.mpp else None
            super().__init__(
                path.name,
                pyramid([level.size.to_tuple() for level in self._stored]),
                choose_pixel_size(path.name, stated, pixel_size_um),
                [level.tile_size.to_tuple() for level in self._stored],
            )
        except BaseException:
            self._file.close()
            raise
        self.warnings += disagreement(path.name, stated, pixel_size_um)

    def decode_tile(self, level: int, tile: Region) -> Rgb:
        stored, place = self._stored[level], (tile.x // tile.width, tile.y // tile.height)
        if stored.default_instance.image_data.transfer_syntax == JPEGBaseline8Bit:
            # wsidicom's decoder would paint a damaged stretch grey, and believe a wrong header.
            data = self._file.read_encoded_tile(stored.level, place, crop_to_image_boundary=False)
            rgb = decode_jpeg(data)
            if is_jfif(data):
                return without_black_fields(
                    rgb[tile.intersection(self.bounds(level)).relative_to(tile).slices]
                )
        image = self._file.read_tile(stored.level, place)
        return without_black_fields(np.asarray(image.convert("RGB")))

    def close(self) -> None:
        super().close()
        self._file.close()
