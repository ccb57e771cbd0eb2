"""Going once over a whole slide, to find the places that its diagnosis is about."""

import io
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import xxhash
from numpy.random import Generator
from numpy.typing import NDArray

from cervipath.domain.region import Region
from cervipath.grading.evidence import LESION
from cervipath.slides.slide import Slide
from cervipath.slides.tissue_mask import OVERVIEW_UM, TissueMask
from cervipath.support.files import write_atomically
from cervipath.tissue_maps.painted import TrainingImage
from cervipath.tissue_maps.tiling import boxes_round, cell_extent, tile_size
from cervipath.tissue_network.layout import (
    FEATURE_COUNT,
    FEATURES,
    PIXEL_SIZE_UM,
    PROBABILITIES,
    STEP,
    STRIDE,
    Head,
)
from cervipath.tissue_network.model import TissueNetwork, pooling_weights
from cervipath.tissue_network.views import PLACE_PX

KINDS = Head.LESION, Head.ANY_TISSUE
"""Windows are pooled over squamous epithelium, and again over all tissue."""
_SQUARE_BLOCKS = PLACE_PX // STRIDE // 2
_OTHER_PLACES, _FARTHEST_UM = 4, 1500
_LEAST_AMOUNTS = 0.04, 0.15
_LEAST_FULLNESS = 0.55
"""Beside its neighbours. It drops the slivers that `Window.centres` drops in grading."""


class Windows(NamedTuple):
    """Windows the size of a place, which overlap by half."""

    features: NDArray[np.float16]
    trust: NDArray[np.float32]
    middles_px: NDArray[np.int64]


def where_to_search(mask: TissueMask, image: TrainingImage, random: Generator) -> TissueMask:
    """Returns the mask, narrowed to what grading has found suspect, and a little else.

    A slide that was not graded is searched all over, as is a lesional one on which nothing was found.
    """
    is_lesional = image.diagnosis is not None and image.diagnosis.is_high_grade
    if image.suspects_um is None or (is_lesional and not image.suspects_um):
        return mask
    near = np.zeros_like(mask.tissue)
    others = [(x, y, 0.0) for x, y in random.permutation(mask.points_um())[:_OTHER_PLACES].tolist()]
    for x, y, extent in [*image.suspects_um, *others]:
        radius = min(extent, _FARTHEST_UM) + PLACE_PX * PIXEL_SIZE_UM * 0.7
        cv2.circle(
            near, (round(x / OVERVIEW_UM), round(y / OVERVIEW_UM)), round(radius / OVERVIEW_UM), (1,), -1
        )
    return replace(mask, with_margin=mask.with_margin & near)


def slide_windows(slide: Slide, mask: TissueMask, model: TissueNetwork, cache: Path | None) -> list[Windows]:
    """Returns those of each kind. They wait in `cache`, so that a resumed training need not look again."""
    digest = xxhash.xxh3_128(mask.with_margin.tobytes() + f"{slide!r} {mask.white} {model.sha256}".encode())
    file = cache and cache / f"{digest.hexdigest()}.npz"
    if file and file.is_file():
        with np.load(file) as stored:
            arrays = list(stored.values())
        return [Windows(*arrays[first : first + len(Windows._fields)]) for first in (0, len(Windows._fields))]
    found = [
        _windows(sums, least) for sums, least in zip(_sums(slide, mask, model), _LEAST_AMOUNTS, strict=True)
    ]
    if file:
        np.savez(content := io.BytesIO(), *found[0], *found[1])
        write_atomically(file, content.getvalue())
    return found


def _sums(slide: Slide, mask: TissueMask, model: TissueNetwork) -> NDArray[np.float32]:
    """Returns, for each kind and square, the weighted sum of its features and last that of the weights."""
    extent, cells_a_block = cell_extent(slide, PIXEL_SIZE_UM, STEP), STRIDE // STEP
    squares = extent.covering(cells_a_block * _SQUARE_BLOCKS)
    sums = np.zeros(
        (len(KINDS), max(2, squares.height), max(2, squares.width), FEATURE_COUNT + 1), np.float32
    )
    for tile in extent.tiles(tile_size(STEP)):
        for box, _ in boxes_round(
            tile, mask.sample(tile, model.cell_size_um, margin=True), model.context_cells
        ):
            view, blocks = model.read(slide, box, STEP), box.covering(cells_a_block)
            shares, features = (each[0] for each in model.network(view.rgb[None], [PROBABILITIES, FEATURES]))
            weights, first = pooling_weights(shares), view.region.covering(STRIDE)
            for square in blocks.grid_tiles(_SQUARE_BLOCKS, _SQUARE_BLOCKS):
                part = square.intersection(blocks).relative_to(first).slices
                rows = np.array([weights[kind][part].ravel() for kind in KINDS])
                total = sums[:, square.y // _SQUARE_BLOCKS, square.x // _SQUARE_BLOCKS]
                total[:, :-1] += rows @ features[:, *part].reshape(FEATURE_COUNT, -1).T
                total[:, -1] += rows.sum(axis=1)
    return sums


def _windows(sums: NDArray[np.float32], least_amount: float) -> Windows:
    weights = sums[..., -1]
    amounts = (weights[:-1, :-1] + weights[1:, :-1] + weights[:-1, 1:] + weights[1:, 1:]) / LESION.blocks**2
    fullest = cv2.dilate(amounts, np.ones((3, 3), np.uint8))
    y, x = np.nonzero(amounts >= np.maximum(least_amount, _LEAST_FULLNESS * fullest))
    totals = sums[y, x] + sums[y + 1, x] + sums[y, x + 1] + sums[y + 1, x + 1]
    middles_px = (np.column_stack([x, y]) + 1) * _SQUARE_BLOCKS * STRIDE
    return Windows(
        (totals[:, :-1] / totals[:, -1:]).astype(np.float16), LESION.trust(amounts[y, x]), middles_px
    )


def best_places(middles_px: NDArray, scores: NDArray, count: int, taken: list[Region]) -> list[Region]:
    """Returns the places round the highest scores, each clear of the others and of those taken."""
    places: list[Region] = []
    for x, y in middles_px[np.argsort(-scores, kind="stable")].tolist():
        if len(places) == count:
            break
        place = Region(x - PLACE_PX // 2, y - PLACE_PX // 2, PLACE_PX, PLACE_PX)
        if not any(min(place.intersection(each)[2:]) for each in (*taken, *places)):
            places.append(place)
    return places
