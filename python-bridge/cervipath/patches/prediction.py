"""From a slide to a probability for each patch."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cervipath.domain.region import Region
from cervipath.patches.grid import Grid, Tile
from cervipath.patches.model import PatchModel
from cervipath.patches.quality import LEAST_SHARPNESS, sharpness
from cervipath.patches.stain import Stains
from cervipath.slides.slide import Slide
from cervipath.support.progress import Progress, no_progress
from cervipath.support.threads import map_in_threads
from cervipath.tissue_maps.familiarity import slide_unfamiliarity, warn_if_unfamiliar

TOP = 10
# Surface epithelium lies in patches that are mostly glass, so training's 75 % would miss it.
LEAST_TISSUE = 0.03
_GPU_BATCH = 32


class Patch(NamedTuple):
    region: Region
    """In the slide's full-resolution pixels."""
    tissue: float
    probability: float | None = None
    """None if the patch was skipped for holding next to no tissue."""
    blurred: bool = False
    """It is scored all the same, since a lesion may be out of focus."""
    activation: NDArray[np.float32] | None = None
    """The class activation map: a coarse grid of logits whose mean is the patch's."""

    @property
    def status(self) -> str:
        return "skipped" if self.probability is None else "blurred" if self.blurred else "scored"


class Scores(NamedTuple):
    top10: float
    mean: float
    p95: float


def aggregate(probabilities: Sequence[float]) -> Scores | None:
    if not len(probabilities):
        return None
    ranked = np.sort(probabilities)
    return Scores(float(ranked[-TOP:].mean()), float(ranked.mean()), float(np.percentile(ranked, 95)))


@dataclass(frozen=True)
class Prediction:
    slide: str
    patches: list[Patch]
    """Every patch with any tissue, row by row."""
    stains: Stains | None

    @property
    def probabilities(self) -> list[float]:
        return [patch.probability for patch in self.patches if patch.probability is not None]

    @property
    def scores(self) -> Scores | None:
        """None for a slide without tissue."""
        return aggregate(self.probabilities)

    @property
    def top(self) -> list[Patch]:
        scored = (patch for patch in self.patches if patch.probability is not None)
        return sorted(scored, key=lambda patch: -(patch.probability or 0))[:TOP]


def model_grid(slide: Slide, model: PatchModel) -> Grid:
    return Grid(slide, model.preprocessing.pixel_size_um, model.preprocessing.patch_px)


def predict(slide: Slide, model: PatchModel, progress: Progress = no_progress) -> Prediction:
    grid = model_grid(slide, model)
    warn_if_unfamiliar(slide, slide_unfamiliarity(slide, grid.mask, model.notes.appearance))
    stains = grid.stains if model.preprocessing.stain_target else None
    # A fragment that is all the slide has is scored, however small.
    wanted = [tile for tile in grid.tiles if tile.tissue >= LEAST_TISSUE] or grid.tiles

    def score(tiles: Sequence[Tile]) -> dict[Tile, Patch]:
        pixels = [grid.read(tile.region) for tile in tiles]
        prepared = np.stack([model.preprocessing.prepare(rgb, stains) for rgb in pixels])
        scored = {}
        for tile, rgb, probability, activation in zip(tiles, pixels, *model(prepared), strict=True):
            within = grid.mask.sample(grid.window(tile.region), grid.pixel_size_um)
            blurred = sharpness(rgb, within) < LEAST_SHARPNESS
            scored[tile] = Patch(
                grid.on_slide(tile.region), tile.tissue, float(probability), blurred, activation
            )
        return scored

    # On a CPU, one patch's activations stay in the cache where a batch's would not.
    size = _GPU_BATCH if model.network.on_gpu else 1
    done: dict[Tile, Patch] = {}
    for scored in map_in_threads(score, (wanted[at : at + size] for at in range(0, len(wanted), size))):
        done |= scored
        progress("Scoring patches", len(done), len(wanted))
    patches = [done.get(tile) or Patch(grid.on_slide(tile.region), tile.tissue) for tile in grid.tiles]
    return Prediction(slide.name, patches, stains)


def explain(slide: Slide, model: PatchModel, x: float, y: float, stains: Stains | None = None) -> Patch:
    """The patch that holds a point in full-resolution pixels. Its region is all that the network saw."""
    grid = model_grid(slide, model)
    tile = grid.tile_at(x, y)
    stains = (stains or grid.stains) if model.preprocessing.stain_target else None
    probabilities, maps = model(model.preprocessing.prepare(grid.read(tile), stains)[None])
    return Patch(grid.on_slide(grid.window(tile)), math.nan, float(probabilities[0]), activation=maps[0])
