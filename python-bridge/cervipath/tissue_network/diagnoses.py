"""What a diagnosis teaches: that no place of a benign slide is HSIL, and that some place of another is.

It says nothing of anatomy, so it reaches only the heads of grade.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from cervipath.domain.diagnosis import Diagnosis
from cervipath.domain.region import Region
from cervipath.grading.evidence import Window, is_present
from cervipath.slides.slide import Slide
from cervipath.tissue_network.examples import CHECKS, SCORING_HEADS, Examples, number_for
from cervipath.tissue_network.layout import Head
from cervipath.tissue_network.model import TissueNetwork
from cervipath.tissue_network.views import (
    MARGIN_PX,
    UNPAINTED,
    Picture,
    Seen,
    as_crumbs,
    disc_from,
    read_picture,
    see,
    surroundings,
    varied,
    with_disc,
)

WEIGHTS: dict[Head, dict[Diagnosis, float]] = {
    Head.LESION: {Diagnosis.INVASIVE: 0.2, Diagnosis.HSIL: 1, Diagnosis.LSIL: 1, Diagnosis.NORMAL: 1},
    Head.FOCUS: {Diagnosis.INVASIVE: 0.2, Diagnosis.HSIL: 1, Diagnosis.LSIL: 1, Diagnosis.NORMAL: 1},
    Head.ANY_TISSUE: {Diagnosis.INVASIVE: 1, Diagnosis.HSIL: 1, Diagnosis.LSIL: 1, Diagnosis.NORMAL: 1},
    Head.LOW_GRADE: {Diagnosis.HSIL: 0.3, Diagnosis.LSIL: 1, Diagnosis.NORMAL: 1},
    Head.HIGH_GRADE_CELLS: {Diagnosis.HSIL: 0.5, Diagnosis.LSIL: 0.5, Diagnosis.NORMAL: 0.5},
}
"""How much an image of each diagnosis teaches each head. Carcinoma is full of stroma and necrosis."""
_WINDOWS_A_VIEW = {Head.LESION: 4, Head.FOCUS: 8, Head.ANY_TISSUE: 4, Head.LOW_GRADE: 3}
_CELLS, _CELLS_A_VIEW = Window(3, 0), 5
_DISC_WEIGHT, _CRUMB_WEIGHT = 0.7, 0.2
_CHECKED_WINDOWS = 12
_GRADING_MARGIN_PX = 192
"""All that grading weighs a window against, so that no lesion is remembered as plainer than it is."""


class Diagnosed(NamedTuple):
    """An image as the heads know it."""

    diagnosis: Diagnosis
    source: int
    lesion: int
    """The same for the slides of a case, whose lesion need be on only one."""

    def truth(self, head: Head) -> bool:
        return self.diagnosis != Diagnosis.NORMAL if head == Head.LOW_GRADE else self.diagnosis.is_high_grade

    def bag(self, head: Head, *part: object) -> int:
        return number_for(self.lesion if self.truth(head) else self.source, *part)


class Host(NamedTuple):
    """Normal epithelium for discs to be set into."""

    picture: Picture
    seen: Seen


def plain_picture(slide: Slide, place: Region, margin_px: int = MARGIN_PX) -> Picture:
    """Returns a place with no strokes on it."""
    shape = surroundings(slide, place, margin_px)[:1:-1]
    return read_picture(slide, place, np.full(shape, UNPAINTED, np.uint8), margin_px)


def place_lessons(
    slide: Slide,
    places: Sequence[Region],
    image: Diagnosed,
    model: TissueNetwork,
    hosts: Sequence[Host],
    views: int,
    random: Generator,
) -> Iterator[tuple[int, Examples]]:
    """Yields the examples of an image's places, of which the first is the most suspect."""
    for rank, place in enumerate(places):
        picture = plain_picture(
            slide, place, _GRADING_MARGIN_PX if image.diagnosis.is_high_grade else MARGIN_PX
        )
        plain = see(model, picture)

        def lessons(seen: Seen, heads: Sequence[Head], weight: float, view: object, rank: int = rank) -> list:
            return [
                (head, _examples(seen, head, image, weight, view, rank, len(places), random))
                for head in heads
                if image.diagnosis in WEIGHTS[head]
                and not (head == Head.HIGH_GRADE_CELLS and rank and image.truth(head))
            ]

        for head, check in CHECKS.items():
            features, trust = plain.windows(head, _CHECKED_WINDOWS, random)
            yield (
                check,
                Examples.of(features, image.truth(head), 1, image.source, trust=trust, bag=image.bag(head)),
            )
        for view in range(views):
            yield from lessons(
                see(model, varied(picture, random)) if view else plain, list(Head), 1 / views, view
            )
        # Benign tissue is cut up too, or a seam would mean HSIL.
        if hosts and (disc := disc_from(picture, plain)) is not None:
            inset = with_disc(*hosts[int(random.integers(len(hosts)))], disc)
            yield from lessons(see(model, varied(inset, random)), [Head.FOCUS], _DISC_WEIGHT, "disc")
        if crumbs := as_crumbs(picture, plain, random):
            yield from lessons(see(model, varied(crumbs, random)), SCORING_HEADS, _CRUMB_WEIGHT, "crumbs")


def _examples(
    seen: Seen,
    head: Head,
    image: Diagnosed,
    weight: float,
    view: object,
    rank: int,
    places: int,
    random: Generator,
) -> Examples:
    """A lesional image's places share a bag. Each of a benign one's has its own, since all are benign."""
    truth, weight = image.truth(head), weight * WEIGHTS[head][image.diagnosis]
    weight *= min(places, 2) if truth else places**-0.4
    if head == Head.HIGH_GRADE_CELLS:
        centres = seen.among(is_present(seen.squamous), _CELLS_A_VIEW, random)
        features, _ = seen.pooled(seen.squamous, _CELLS, centres)
        return Examples.of(features, truth, weight / _CELLS_A_VIEW, image.source)
    features, trust = seen.windows(head, _WINDOWS_A_VIEW[head], random)
    bag = image.bag(head, view, None if truth else rank)
    return Examples.of(features, truth, weight, image.source, trust=trust, bag=bag)
