"""Classifying a slide, tile by tile."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import cv2
import numpy as np
from numpy.typing import NDArray

from cervipath.domain.region import Region
from cervipath.domain.tissue import Tissue
from cervipath.grading.evidence import Evidence
from cervipath.grading.probabilities import decide_labels
from cervipath.slides.slide import Slide
from cervipath.slides.tissue_mask import Mask, TissueMask
from cervipath.support.progress import Progress, no_progress
from cervipath.support.threads import Result, map_in_threads
from cervipath.tissue_maps.model import Labels, Shares, TissueModel, box_round, tissue_table, why_unfit
from cervipath.tissue_maps.readability import Detail

_CUT = 16


def tile_size(step: int) -> int:
    """In cells. A coarse step affords larger tiles, which spend less on their margins."""
    return 512 if step == 1 else 1024 // step


def cell_extent(slide: Slide, pixel_size_um: float, step: int) -> Region:
    """The cells whose middle pixel lies on the slide."""
    _, _, width, height = slide.extent(pixel_size_um)
    return Region(0, 0, *(max(1, len(range(step // 2, size, step))) for size in (width, height)))


def preview_region(slide: Slide, model: TissueModel, cells: Region) -> Labels:
    """Class indices in the model's own order, decided as grading decides them."""
    if why_unfit(model):
        return model.classify_region(slide, cells, model.grading_step)
    shape, tissue_of_class = (cells.height, cells.width), tissue_table(model)[: len(model.class_names)]
    planes = model.probabilities(model.read(slide, cells, model.grading_step), np.ones(shape, np.bool_))
    shares = np.zeros((len(Tissue), *shape), np.uint8)
    for tissue, values in zip(tissue_of_class, planes, strict=True):
        shares[tissue] += values.reshape(shape)
    is_decided = tissue_of_class[:, None] == decide_labels(shares, model.calibration).ravel()
    return (planes + np.int16(256) * is_decided).argmax(axis=0).astype(np.uint8).reshape(shape)


def classify_tiles(
    slide: Slide, model: TissueModel, mask: TissueMask, progress: Progress = no_progress
) -> Iterator[Labels]:
    """Every tile in reading order, at the model's finest step, with glass skipped."""
    step = model.finest_step
    return over_tiles(slide, model, mask, step, progress, partial(model.segment, slide))


def map_probabilities(
    slide: Slide, model: TissueModel, mask: TissueMask, progress: Progress = no_progress
) -> tuple[Shares, Evidence | None, Detail]:
    """Returns shares of shape (`Tissue`, height, width), at the grading step and 0 on skipped glass.

    Sharpness is measured on the way, so that the slide is read once.
    """
    step, tissue_of_class = model.grading_step, tissue_table(model)
    extent, detail = cell_extent(slide, model.pixel_size_um, step), Detail(slide)
    shares = np.zeros((len(Tissue), extent.height, extent.width), np.uint8)
    blocks = extent.covering(model.block_cells)
    planes = np.zeros((model.evidence_planes, blocks.height, blocks.width), np.float32)

    def work(tile: Region, wanted: Mask) -> None:
        for box, inside in boxes_round(tile, wanted, model.context_cells):
            view = model.read(slide, box, step)
            probabilities, evidence = model.mapped(view, inside)
            for tissue, values in zip(tissue_of_class, probabilities, strict=False):
                shares[tissue][box.slices][inside] += values
            if evidence is not None:
                planes[:, *box.covering(model.block_cells).slices] = evidence
            detail.add(slide, view, model.pixel_size_um)

    list(over_tiles(slide, model, mask, step, progress, work))
    return shares, model.evidence(shares, planes), detail


def boxes_round(tile: Region, wanted: Mask, context: int | None) -> list[tuple[Region, NDArray[np.bool_]]]:
    """Cut in two, again and again, while that saves more glass than the halves' context costs."""
    if not wanted.any():
        return []
    box, inside = box_round(tile, wanted)
    if context is None:
        return [(box, inside)]
    cells, (width, height) = inside.view(np.uint8), box[2:]

    def cost(parts: Sequence[Region]) -> int:
        sizes = (cv2.boundingRect(cells[part.slices])[2:] for part in parts)
        return sum((across + 2 * context) * (down + 2 * context) for across, down in sizes)

    cuts = [[Region(0, 0, width, height)]]
    cuts += [[Region(0, 0, x, height), Region(x, 0, width - x, height)] for x in range(_CUT, width, _CUT)]
    cuts += [[Region(0, 0, width, y), Region(0, y, width, height - y)] for y in range(_CUT, height, _CUT)]
    if len(parts := min(cuts, key=cost)) == 1:
        return [(box, inside)]
    halves = ((part._replace(x=box.x + part.x, y=box.y + part.y), cells[part.slices]) for part in parts)
    return [each for half in halves for each in boxes_round(*half, context)]


def over_tiles(
    slide: Slide,
    model: TissueModel,
    mask: TissueMask,
    step: int,
    progress: Progress,
    work: Callable[[Region, Mask], Result],
) -> Iterator[Result]:
    """Yields the result of the work on each tile and its tissue, in reading order."""
    cell_um = model.pixel_size_um * step
    tiles = list(cell_extent(slide, model.pixel_size_um, step).tiles(tile_size(step)))
    results = map_in_threads(lambda tile: work(tile, mask.sample(tile, cell_um, margin=True)), tiles)
    for done, result in enumerate(results, start=1):
        progress("Classifying", done, len(tiles))
        yield result
