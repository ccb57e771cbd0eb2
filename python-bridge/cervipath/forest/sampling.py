"""Drawing training pixels from annotations, equally from each class and evenly from its slides."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import shapely
from numpy.typing import NDArray

from cervipath.domain.region import Region
from cervipath.domain.tissue import Tissue
from cervipath.forest.features import Features
from cervipath.forest.recipes import FeatureRecipe
from cervipath.forest.restaining import rescan, restain
from cervipath.slides.restored import restored
from cervipath.slides.slide import Slide
from cervipath.slides.tissue_mask import find_tissue
from cervipath.support.progress import Progress
from cervipath.support.resources import read_model_data
from cervipath.support.threads import map_in_threads
from cervipath.tissue_maps.painted import Painted, TrainingImage
from cervipath.tissue_maps.tiling import cell_extent

_TILE_CELLS = read_model_data("sampling.json")["tile_cells"]
_MOST_DARTS_AT_ONCE = 1_000_000


@dataclass(frozen=True, eq=False)
class Samples:
    features: NDArray[np.float32]
    """Shape (features, samples)."""
    tissue: NDArray[np.uint8]
    image: NDArray[np.intp]
    restained: NDArray[np.bool_]


def draw_samples(
    images: Sequence[TrainingImage],
    painted: Sequence[Painted],
    quotas: dict[Tissue, int],
    recipe: FeatureRecipe,
    seed: int,
    progress: Progress,
) -> Samples:
    features = recipe.compile()
    counts = {
        tissue: _share_out(quota, np.array([shapely.area(each.get(tissue, [])).sum() for each in painted]))
        for tissue, quota in quotas.items()
    }

    def sample(index: int) -> Samples:
        random = np.random.default_rng([seed, index])
        tissues = sorted(painted[index])
        points = [_scatter(painted[index][tissue], counts[tissue][index], random) for tissue in tissues]
        tissue = np.repeat(tissues, [len(each) for each in points]).astype(np.uint8)
        copy = random.integers(1 + recipe.restainings, size=len(tissue))
        with images[index].open() as slide:
            seen = restored(slide, find_tissue(slide))
            values = _features_at(seen, features, np.concatenate(points), copy, random)
        return Samples(values, tissue, np.full(len(tissue), index), copy > 0)

    parts = []
    for part in map_in_threads(sample, range(len(images))):
        parts.append(part)
        progress("Sampling annotations", len(parts), len(images))
    return Samples(
        np.concatenate([part.features for part in parts], axis=1),
        np.concatenate([part.tissue for part in parts]),
        np.concatenate([part.image for part in parts]),
        np.concatenate([part.restained for part in parts]),
    )


def _share_out(quota: int, areas: NDArray[np.float64]) -> NDArray[np.int64]:
    """By the root of each slide's painted area: more paint shows more variety, but no slide drowns the rest.

    A class with too few pixels repeats them, so that a small HSIL stroke is not outvoted.
    """
    shares = np.sqrt(areas)
    return np.diff(np.rint(np.cumsum(shares) / shares.sum() * quota), prepend=0).astype(np.int64)


def _scatter(polygons: NDArray[np.object_], count: int, random: np.random.Generator) -> NDArray[np.float64]:
    """Points spread evenly over the polygons, by throwing darts at their bounding boxes."""
    areas = shapely.area(polygons)
    points = [np.empty((0, 2))]
    for polygon, area, wanted in zip(
        polygons, areas, random.multinomial(count, areas / areas.sum()), strict=True
    ):
        shapely.prepare(polygon)
        # Unlike an upright box, this one is snug round a long diagonal line.
        corner, first, _, last = shapely.get_coordinates(shapely.oriented_envelope(polygon))[:4]
        sides = np.array([first - corner, last - corner])
        darts_per_hit = abs(np.linalg.det(sides)) / area
        while wanted:
            thrown = min(_MOST_DARTS_AT_ONCE, int(1.2 * wanted * darts_per_hit) + 8)
            darts = corner + random.random((thrown, 2)) @ sides
            points.append(darts[shapely.contains_xy(polygon, darts)][:wanted])
            wanted -= len(points[-1])
    return np.concatenate(points)


def _features_at(
    slide: Slide, features: Features, points: NDArray[np.float64], copy: NDArray, random: np.random.Generator
) -> NDArray[np.float32]:
    """Copy 0 is the slide as it is. Every other copy is restained and rescanned afresh for each tile."""
    step, (scanner,) = features.cheapest_step, random.spawn(1)
    extent = cell_extent(slide, features.pixel_size_um, step)
    nearest = np.rint((points - 0.5 - step // 2) / step).astype(np.intp)
    cells = nearest.clip(0, (extent.width - 1, extent.height - 1))
    batch_of_point = ((cells // _TILE_CELLS) @ (1, extent.width)) * (copy.max(initial=0) + 1) + copy
    values = np.empty((features.count, len(points)), np.float32)
    for batch in np.unique(batch_of_point):
        members = np.flatnonzero(batch_of_point == batch)
        low, high = cells[members].min(axis=0), cells[members].max(axis=0)
        x, y = (cells[members] - low).T
        rgb = features.pixels_for(slide, Region(*low.tolist(), *(high - low + 1).tolist()), step)
        if copy[members[0]]:
            rgb = rescan(restain(rgb, random), scanner)
        values[:, members] = features.of_pixels(rgb, step)[:, y, x]
    return values
