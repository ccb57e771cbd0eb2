"""Finding the cells of an image or a whole slide, tile by tile."""

import math
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np

from cervipath.cytology.candidates import Candidates
from cervipath.cytology.cells import Cells
from cervipath.cytology.dataset import LabelledImage
from cervipath.cytology.model import Detector
from cervipath.cytology.pictures import level_for, read_averaged, with_jpeg_level
from cervipath.domain.region import Region
from cervipath.slides.appearance import cool_dyes
from cervipath.slides.opening import open_slide
from cervipath.slides.slide import Rgb, Slide
from cervipath.support.errors import CervipathError
from cervipath.support.progress import Progress, no_progress
from cervipath.support.threads import map_in_threads
from cervipath.tissue_maps.familiarity import smear_unfamiliarity, warn_if_unfamiliar

TILE_PX = 896
_MARGIN_UM = 60
# A lone nucleus still darkens a pixel of this size by far more than bare glass varies.
_GLANCE_UM, _BLANK_RANGE = 4.0, 16
_MOST_UPSAMPLING = 2


class Detections(NamedTuple):
    slide: str
    classes: tuple[str, ...]
    cells: Cells
    """In the slide's full-resolution pixels: abnormal ones first, each kind by falling score."""

    @property
    def abnormal(self) -> Cells:
        return self.cells.take(self.cells.classes > 0)

    @property
    def counts(self) -> dict[str, int]:
        counts = np.bincount(self.cells.classes, minlength=len(self.classes))
        return dict(zip(self.classes, counts.tolist(), strict=True))


def detect(slide: Slide, detector: Detector, progress: Progress = no_progress) -> Detections:
    dyes: list[float] = []
    cells = detector.notes.thresholds.call(find_candidates(slide, detector, progress, dyes))
    warn_if_unfamiliar(slide, smear_unfamiliarity(dyes, detector.notes.appearance))
    cells = cells.take(np.lexsort([-cells.scores, cells.classes == 0]))
    in_pixels = cells.scaled(1 / slide.pixel_width_um, 1 / slide.pixel_height_um)
    return Detections(slide.name, detector.notes.classes, in_pixels)


def candidates_of(image: LabelledImage, detector: Detector) -> Candidates:
    with open_slide(image.path, image.entry.pixel_size_um) as slide:
        return find_candidates(with_jpeg_level(slide, image.path, detector.notes.pixel_size_um), detector)


def find_candidates(
    slide: Slide, detector: Detector, progress: Progress = no_progress, dyes: list[float] | None = None
) -> Candidates:
    """In micrometres. Tiles overlap, and a cell that two of them see is kept once.

    `dyes` gains each tile's `cool_dyes`, so that the slide is read once.
    """
    wanted_um = detector.notes.pixel_size_um
    if slide.pixel_size_um > _MOST_UPSAMPLING * wanted_um:
        raise CervipathError(
            f"{slide.name} has {slide.pixel_size_um:g} µm/px, too coarse to show nuclei to a detector that "
            f"works at {wanted_um:g}. Check its pixel size, or scan it at 20x or 40x."
        )
    tiles, search = list(slide.extent(wanted_um).tiles(TILE_PX)), partial(_search, slide, detector, dyes)
    if len(tiles) == 1:
        return search(tiles[0])
    parts = []
    for part in map_in_threads(search, tiles):
        parts.append(part)
        progress("Detecting cells", len(parts), len(tiles))
    found, side = Candidates.joined(parts), TILE_PX * wanted_um
    # Suppression is quadratic, and only cells by a border can have been seen twice.
    from_border = np.abs((found.boxes[:, :2] + side / 2) % side - side / 2).min(1)
    shared = from_border < _MARGIN_UM / 4 + found.boxes[:, 2:].max(1) / 2
    return Candidates.joined([found.take(~shared), found.take(shared).distinct()])


def _search(slide: Slide, detector: Detector, dyes: list[float] | None, tile: Region) -> Candidates:
    pixel_size_um, classes = detector.notes.pixel_size_um, len(detector.notes.classes)
    extent, stride = slide.extent(pixel_size_um), detector.notes.stride_px
    margin = stride * math.ceil(_MARGIN_UM / pixel_size_um / stride)
    window = tile.padded(margin).intersection(extent)
    if _looks_blank(slide, window, pixel_size_um) or _is_blank(
        rgb := read_averaged(slide, window, pixel_size_um)
    ):
        return Candidates(np.empty((0, 4)), np.empty((0, classes)))
    if dyes is not None:
        dyes += cool_dyes(rgb, pixel_size_um)
    found = detector(rgb).distinct()
    found.boxes[:, :2] += (window.x * pixel_size_um, window.y * pixel_size_um)
    # A little past the tile, or a cell on the border could be placed just outside each of its two tiles.
    owned = tile.padded(math.ceil(_MARGIN_UM / 8 / pixel_size_um)).intersection(extent.padded(2))
    low, high = np.array([owned[:2], (owned.right, owned.bottom)]) * pixel_size_um
    found = found.take(((found.boxes[:, :2] >= low) & (found.boxes[:, :2] < high)).all(1))
    found.boxes[:, :2] = found.boxes[:, :2].clip(0, np.array(extent[2:]) * pixel_size_um - 0.1)
    return found


def _looks_blank(slide: Slide, window: Region, pixel_size_um: float) -> bool:
    """From a coarser level, if the slide has one."""
    index = level_for(slide, _GLANCE_UM)
    if index <= level_for(slide, pixel_size_um):
        return False
    level = slide.levels[index]
    scale = pixel_size_um / (np.array([slide.pixel_width_um, slide.pixel_height_um] * 2) * level.downsample)
    coarse = Region(*map(int, window * scale)).padded(1).intersection(slide.bounds(index))
    return _is_blank(slide.read_level(index, coarse))


def _is_blank(rgb: Rgb) -> bool:
    """By green, which every Papanicolaou dye absorbs."""
    darkest, lightest = cv2.minMaxLoc(cv2.extractChannel(rgb, 1))[:2]
    return lightest - darkest < _BLANK_RANGE
