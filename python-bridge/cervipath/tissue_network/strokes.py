"""What a user's strokes teach: the grade of the painted cells, and corrections to the anatomy."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, zip_longest

import cv2
import numpy as np
import shapely
from numpy.random import Generator
from numpy.typing import NDArray

from cervipath.domain.region import Region
from cervipath.domain.tissue import Tissue
from cervipath.grading.evidence import FOCUS, LESION, Window
from cervipath.slides.slide import Slide
from cervipath.tissue_maps.painted import Painted
from cervipath.tissue_network.examples import ANATOMY_LESSON, AS_IT_IS, CHECKS, Examples
from cervipath.tissue_network.layout import PIXEL_SIZE_UM, STRIDE, Head
from cervipath.tissue_network.model import TissueNetwork
from cervipath.tissue_network.views import (
    PLACE_PX,
    UNPAINTED,
    Labels,
    Seen,
    read_picture,
    see,
    surroundings,
    varied,
)

_MOST_PLACES = 24
_BLOCKS_A_CLASS, _UNPAINTED_BLOCKS = 10, 4
_WEIGHT = 1.0
"""Of one class in one place, beside a diagnosed region's 1."""
_WINDOWS = {
    Head.LESION: (LESION, 1),
    Head.FOCUS: (FOCUS, 3),
    Head.ANY_TISSUE: (LESION, 1),
    Head.LOW_GRADE: (FOCUS, 3),
    Head.HIGH_GRADE_CELLS: (Window(1, 0), _BLOCKS_A_CLASS),
}
"""The window of each head, and how many are drawn."""
_USUAL_AMOUNT = 0.7


def stroke_lessons(
    slide: Slide,
    painted: Painted,
    model: TissueNetwork,
    source: int,
    case: int,
    views: int,
    random: Generator,
) -> Iterator[tuple[int, Examples]]:
    """Yields the examples of each painted place, in several views. `case` is the bag of its check."""
    places = _round_strokes(painted, slide.extent(PIXEL_SIZE_UM), random)[:_MOST_PLACES]
    for place in places:
        picture = read_picture(slide, place, _paint(painted, surroundings(slide, place)))
        for view in range(views):
            seen = see(model, varied(picture, random) if view else picture)
            for lesson, examples in _lessons(seen, source, _WEIGHT / views, random):
                yield lesson, examples
                if not view and lesson == Head.LESION and examples.labels.all():
                    yield CHECKS[Head.LESION], replace(examples, bags=np.full(len(examples), case, np.uint64))


def truth_for(head: Head, tissue: Tissue) -> bool | None:
    """Returns what a head should say of cells of this class, or None if it does not judge them."""
    if head == Head.ANY_TISSUE:
        return None if tissue == Tissue.GLASS else tissue == Tissue.HSIL
    if head == Head.LOW_GRADE:
        return {Tissue.LSIL: True, Tissue.EXOCERVIX: False}.get(tissue)
    return tissue == Tissue.HSIL if tissue <= Tissue.EXOCERVIX else None


def _lessons(seen: Seen, source: int, weight: float, random: Generator) -> Iterator[tuple[int, Examples]]:
    for label in np.unique(seen.paint[seen.own]).tolist():
        inside = (seen.paint == label).astype(np.float32)
        centres = seen.among(inside > 0, _UNPAINTED_BLOCKS if label == UNPAINTED else _BLOCKS_A_CLASS, random)
        rows = np.ravel_multi_index(tuple(centres.T), inside.shape)
        anatomy = AS_IT_IS if label == UNPAINTED else label
        yield (
            ANATOMY_LESSON,
            Examples.of(seen.features[rows], anatomy, weight / len(rows), source, logits=seen.logits[rows]),
        )
        for head, (window, count) in _WINDOWS.items():
            if label != UNPAINTED and (truth := truth_for(head, Tissue(label))) is not None:
                # A stroke is a sample of its tissue, so its own width says nothing of the amount.
                features, trust = (
                    seen.pooled(inside, window, centres[:count])[0],
                    window.trust(np.array(_USUAL_AMOUNT)),
                )
                yield head, Examples.of(features, truth, weight / len(features), source, trust=trust)


def _paint(painted: Painted, region: Region) -> Labels:
    """Returns the strokes over a region. A thin one is widened, or it might miss every block's middle."""
    labels, box = np.full((region.height, region.width), UNPAINTED, np.uint8), region.padded(STRIDE)
    for tissue, polygons in painted.items():
        for part in shapely.get_parts(shapely.clip_by_rect(polygons, box.x, box.y, box.right, box.bottom)):
            shape = part.buffer(STRIDE / 2) if part.buffer(-STRIDE / 4).is_empty else part
            corner = np.array(region[:2]) + 0.5
            if rings := [
                np.rint(shapely.get_coordinates(each) - corner) for each in shapely.get_rings(shape)
            ]:
                cv2.fillPoly(labels, [each.astype(np.int32) for each in rings], (int(tissue),))
    return labels


def _round_strokes(painted: Painted, extent: Region, random: Generator) -> list[Region]:
    """Returns places that cover the strokes. Classes take turns, so that a limit drops none."""
    by_class = []
    for polygons in painted.values():
        parts = shapely.intersection(*_with_squares(polygons))
        middles = shapely.get_coordinates(shapely.point_on_surface(parts[shapely.area(parts) > 0]))
        # Middles that are close share a place.
        middles = np.unique(np.rint(middles / (PLACE_PX / 2)), axis=0) * (PLACE_PX / 2)
        by_class.append([extent.square_near(x, y, PLACE_PX) for x, y in random.permutation(middles).tolist()])
    return list(dict.fromkeys(filter(None, chain(*zip_longest(*by_class)))))


def _with_squares(polygons: NDArray[np.object_]) -> tuple[NDArray[np.object_], NDArray[np.object_]]:
    """Returns each polygon, paired with every square of a grid over its bounds."""
    pairs = [
        (polygon, shapely.box(tile.x, tile.y, tile.right, tile.bottom))
        for polygon, (left, top, right, bottom) in zip(
            polygons, shapely.bounds(polygons).astype(int).tolist(), strict=True
        )
        for tile in Region(left, top, right - left + 1, bottom - top + 1).tiles(PLACE_PX)
    ]
    shapes, squares = np.array(pairs, object).T
    return shapes, squares
