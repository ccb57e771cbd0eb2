"""Classifying a slide, tile by tile."""

from collections.abc import Iterator

import cv2
import numpy as np
from numpy.typing import NDArray

from cervipath.domain.region import Region
from cervipath.domain.tissue import SKIPPED
from cervipath.pixels.classifier import Classifier
from cervipath.slides.slide import Slide
from cervipath.slides.tissue_mask import Mask, TissueMask
from cervipath.support.progress import Progress, no_progress
from cervipath.support.threads import map_in_threads

Labels = NDArray[np.uint8]


def tile_size(step: int) -> int:
    """In cells. A coarse step affords larger tiles, which spend less on their margins."""
    return 512 if step == 1 else 1024 // step


def cell_extent(slide: Slide, pixel_size_um: float, step: int) -> Region:
    """The cells whose middle pixel lies on the slide."""
    _, _, width, height = slide.extent(pixel_size_um)
    return Region(0, 0, *(max(1, len(range(step // 2, size, step))) for size in (width, height)))


def classify_region(
    slide: Slide, classifier: Classifier, cells: Region, step: int = 1, wanted: Mask | None = None
) -> Labels:
    """Class indices in the classifier's own order, and `SKIPPED` for the cells not wanted."""
    labels = np.full((cells.height, cells.width), SKIPPED, np.uint8)
    wanted = np.ones_like(labels) if wanted is None else wanted
    if wanted.any():
        box = Region(*cv2.boundingRect(wanted))
        features = classifier.features.compute(
            slide, box._replace(x=cells.x + box.x, y=cells.y + box.y), step
        )
        chosen = wanted[box.slices] > 0
        columns = features.reshape(len(features), -1)
        labels[box.slices][chosen] = classifier.forest.predict(columns, np.flatnonzero(chosen))
    return labels


def classify_tiles(
    slide: Slide, classifier: Classifier, mask: TissueMask, step: int = 1, progress: Progress = no_progress
) -> Iterator[tuple[Region, Labels]]:
    """Every tile in reading order, with glass skipped."""
    cell_um = classifier.pixel_size_um * step
    tiles = list(cell_extent(slide, classifier.pixel_size_um, step).tiles(tile_size(step)))

    def classify(tile: Region) -> Labels:
        return classify_region(slide, classifier, tile, step, mask.sample(tile, cell_um, margin=True))

    for done, labelled in enumerate(zip(tiles, map_in_threads(classify, tiles), strict=True), start=1):
        progress("Classifying", done, len(tiles))
        yield labelled


def classify_slide(
    slide: Slide, classifier: Classifier, mask: TissueMask, step: int = 1, progress: Progress = no_progress
) -> Labels:
    extent = cell_extent(slide, classifier.pixel_size_um, step)
    labels = np.empty((extent.height, extent.width), np.uint8)
    for tile, tile_labels in classify_tiles(slide, classifier, mask, step, progress):
        labels[tile.slices] = tile_labels
    return labels
