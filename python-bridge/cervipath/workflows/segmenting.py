"""Classifying every tissue pixel of a slide."""

from pathlib import Path

import numpy as np

from cervipath.results.label_image import write_label_image
from cervipath.slides.opening import PathLike
from cervipath.slides.slide import Slide
from cervipath.slides.tissue_mask import find_tissue
from cervipath.support.files import check_output
from cervipath.support.progress import Progress, no_progress
from cervipath.tissue_maps.model import TissueModel
from cervipath.tissue_maps.tiling import cell_extent, classify_tiles, tile_size
from cervipath.workflows.inputs import loaded, opened
from cervipath.workflows.tissue_models import load_classifier


def segment_slide(
    slide: Slide | PathLike,
    classifier: TissueModel | PathLike,
    out: PathLike,
    *,
    pixel_size_um: float | None = None,
    progress: Progress = no_progress,
) -> None:
    """Write a TIFF of class indices in the classifier's order and resolution. 255 is skipped glass."""
    check_output(Path(out), (".tif", ".tiff"), [] if isinstance(slide, Slide) else [Path(slide)])
    classifier = loaded(classifier, load_classifier)
    with opened(slide, pixel_size_um, classifier.notes.get("icc", False)) as source:
        palette = np.full((256, 3), 255, np.uint8)
        palette[: len(classifier.class_names)] = classifier.class_colors
        tiles = classify_tiles(source, classifier, find_tissue(source), progress)
        step = classifier.finest_step
        _, _, width, height = cell_extent(source, classifier.pixel_size_um, step)
        write_label_image(
            Path(out), tiles, (height, width), classifier.pixel_size_um * step, palette, tile_size(step)
        )
