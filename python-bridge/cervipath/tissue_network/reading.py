"""Reading a lab's images into lessons: first its strokes, and then the places of its diagnoses."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np
from numpy.random import Generator

from cervipath.domain.diagnosis import Diagnosis
from cervipath.domain.region import Region
from cervipath.grading.evidence import NO_EVIDENCE
from cervipath.slides.restored import restored
from cervipath.slides.slide import Slide
from cervipath.slides.tissue_mask import TissueMask, find_tissue
from cervipath.support.progress import Progress
from cervipath.support.threads import map_in_threads
from cervipath.tissue_maps.held_out import is_region
from cervipath.tissue_maps.painted import Painted, TrainingImage
from cervipath.tissue_network.contradictions import Opinion
from cervipath.tissue_network.diagnoses import WEIGHTS, Diagnosed, Host, place_lessons, plain_picture
from cervipath.tissue_network.examples import Examples, Lessons, gathered, number_for
from cervipath.tissue_network.fitting import SILENT, Line, fit_head, scores
from cervipath.tissue_network.layout import PIXEL_SIZE_UM, Head
from cervipath.tissue_network.model import TissueNetwork
from cervipath.tissue_network.recipe import NetworkRecipe
from cervipath.tissue_network.search import Windows, best_places, slide_windows, where_to_search
from cervipath.tissue_network.stored import Heads
from cervipath.tissue_network.strokes import stroke_lessons
from cervipath.tissue_network.views import disc_from, see

SEARCHING_HEADS = Head.LESION, Head.ANY_TISSUE, Head.LOW_GRADE
_FEWEST_WINDOWS = 200
_BENIGN_PLACES = 6, 60
_MOST_HOSTS, _MOST_HOSTS_TRIED = 16, 40

Result = TypeVar("Result")
Searched = dict[int, tuple[Region | None, list[Windows]]]
"""By image: its extent if it is a single region, and its windows of each kind."""


@dataclass(frozen=True, eq=False)
class Archive:
    """The images of one training, in their given order."""

    images: Sequence[TrainingImage]
    painted: Sequence[Painted]
    sources: Sequence[int]
    """The number by which a network's memory knows each image."""
    recipe: NetworkRecipe
    seed: int
    progress: Progress

    def strokes(self, model: TissueNetwork) -> Lessons:
        """Returns what the strokes teach."""

        def read(index: int, slide: Slide, _: TissueMask, random: Generator) -> list[tuple[int, Examples]]:
            known_as = self.sources[index], number_for(self._lesion(index))
            return list(
                stroke_lessons(slide, self.painted[index], model, *known_as, self.recipe.views, random)
            )

        return gathered(
            self._each("Reading strokes", [at for at, each in enumerate(self.painted) if each], read)
        )

    def search(self, model: TissueNetwork, guess: Line, cache: Path | None, is_graded_well: bool) -> Searched:
        """Returns the windows of each diagnosed image, among which are those that `guess` ranks highest.

        If `is_graded_well`, the findings that an image comes with say where to search.
        """
        diagnosed = [index for index, image in enumerate(self.images) if image.diagnosis]
        most = max(_FEWEST_WINDOWS, self.recipe.most_windows // max(1, len(diagnosed)))

        def search(
            index: int, slide: Slide, mask: TissueMask, random: Generator
        ) -> tuple[Region | None, list[Windows]]:
            region = slide.extent(PIXEL_SIZE_UM) if is_region(slide) else None
            if is_graded_well and not region:
                mask = where_to_search(mask, self.images[index], random)
            found = slide_windows(slide, mask, model, None if region else cache)
            return region, [_fewer(each, guess, most, random) for each in found]

        return dict(zip(diagnosed, self._each("Searching slides", diagnosed, search), strict=True))

    def opinions(self, searched: Searched, heads: Heads) -> list[Opinion]:
        """Returns the highest score of each slide, or of each case that has one diagnosis."""
        found: dict[int, Opinion] = {}
        for index, (_, windows) in searched.items():
            image, kinds = self._diagnosed(index), (Head.LESION, Head.ANY_TISSUE)
            score = max(
                scores(self._examples(index, windows, kind), heads[kind]).max(initial=NO_EVIDENCE)
                for kind in kinds
            )
            opinion = Opinion(self.images[index].name, image.diagnosis, float(score))
            found[image.lesion] = max(opinion, found.get(image.lesion, opinion), key=lambda each: each.score)
        return list(found.values())

    def rough_heads(self, searched: Searched, known: Lessons, guess: Line) -> dict[Head, Line]:
        """Returns heads that only choose the places to study, for a network that has none yet."""
        is_needed = any(region is None for region, _ in searched.values())
        return {
            head: self._first_line(head, searched, known[head], guess)
            for head in SEARCHING_HEADS
            if is_needed
        }

    def diagnoses(self, model: TissueNetwork, searched: Searched, lines: dict[Head, Line]) -> Lessons:
        """Returns what the diagnoses teach, from the places that the lines choose. It empties `searched`."""
        diagnosed = list(searched)
        whole = [index for index in diagnosed if searched[index][0] is None]
        places = {index: [region] for index, (region, _) in searched.items() if region}
        places |= {index: self._places(index, searched[index][1], lines, whole) for index in whole}
        searched.clear()
        hosts = self._hosts(model, places)

        def study(index: int, slide: Slide, _: TissueMask, random: Generator) -> list[tuple[int, Examples]]:
            extent, image = slide.extent(PIXEL_SIZE_UM), self._diagnosed(index)
            within = [each.intersection(extent) for each in places[index]]
            return list(place_lessons(slide, within, image, model, hosts, self.recipe.views, random))

        return gathered(self._each("Studying places", diagnosed, study))

    def _each(
        self, stage: str, indices: Sequence[int], work: Callable[[int, Slide, TissueMask, Generator], Result]
    ) -> Iterator[Result]:
        """Yields the result of the work on each image, as a model sees it."""

        def one(index: int) -> Result:
            with self.images[index].open() as slide:
                mask, random = (
                    find_tissue(slide),
                    np.random.default_rng([self.seed, index, number_for(stage)]),
                )
                return work(index, restored(slide, mask), mask, random)

        for done, result in enumerate(map_in_threads(one, indices), 1):
            self.progress(stage, done, len(indices))
            yield result

    def _diagnosed(self, index: int) -> Diagnosed:
        image = self.images[index]
        assert image.diagnosis
        return Diagnosed(image.diagnosis, self.sources[index], self._lesion(index))

    def _lesion(self, index: int) -> int:
        return number_for(self.images[index].case or self.sources[index])

    def _examples(self, index: int, windows: Sequence[Windows], head: Head) -> Examples:
        image, (features, trust, _) = self._diagnosed(index), windows[head == Head.ANY_TISSUE]
        weight = WEIGHTS[head].get(image.diagnosis, 0)
        return Examples.of(
            features, image.truth(head), weight, image.source, trust=trust, bag=image.bag(head)
        )

    def _first_line(
        self,
        head: Head,
        searched: Searched,
        known: Examples,
        guess: Line,
    ) -> Line:
        """Returns a rough head, which only chooses the places to study."""
        parts = [self._examples(index, windows, head) for index, (_, windows) in searched.items()]
        start = np.zeros_like(guess) if head == Head.LOW_GRADE else guess
        line, _ = fit_head(
            Examples.joined([known, *parts]), start, self.recipe.penalty, 2 * self.recipe.rounds
        )
        return guess if line is SILENT else line

    def _places(
        self, index: int, windows: Sequence[Windows], lines: dict[Head, Line], whole: Sequence[int]
    ) -> list[Region]:
        """Returns a lesional slide's most suspect few, or a benign one's worst mistakes and some others."""
        diagnosis, few = self._diagnosed(index).diagnosis, self.recipe.lesional_places
        if diagnosis.is_high_grade:
            counts = {Head.LESION: few - few // 3, Head.ANY_TISSUE: few // 3}
            heads = reversed(counts) if diagnosis == Diagnosis.INVASIVE else counts
            counts = dict(zip(heads, counts.values(), strict=True))
        else:
            benign = sum(not self._diagnosed(each).diagnosis.is_high_grade for each in whole)
            share = int(np.clip(self.recipe.benign_places // benign, *_BENIGN_PLACES)) // 3
            counts = {Head.LESION: share, Head.LOW_GRADE: share, Head.ANY_TISSUE: share}
        places: list[Region] = []
        for head, count in counts.items():
            ranks = scores(self._examples(index, windows, head), lines[head])
            places += best_places(windows[head == Head.ANY_TISSUE].middles_px, ranks, count, places)
        return places

    def _hosts(self, model: TissueNetwork, places: dict[int, list[Region]]) -> list[Host]:
        def read(index: int, slide: Slide, *_: object) -> Host:
            picture = plain_picture(
                slide, places[index][len(places[index]) // 2].intersection(slide.extent(PIXEL_SIZE_UM))
            )
            return Host(picture, see(model, picture))

        normal = [at for at in places if places[at] and self.images[at].diagnosis == Diagnosis.NORMAL]
        tried: Iterable[Host] = self._each(
            "Choosing normal tissue", normal[:: len(normal) // _MOST_HOSTS_TRIED + 1], read
        )
        return [each for each in tried if disc_from(*each) is not None][:_MOST_HOSTS]


def _fewer(windows: Windows, guess: Line, most: int, random: Generator) -> Windows:
    """Returns at most so many, among which are the likeliest."""
    ranks = windows.features.astype(np.float32) @ guess[:-1] + random.gumbel(size=len(windows.trust)) / 2
    kept = np.sort(np.argsort(-ranks)[:most])
    return Windows(windows.features[kept], windows.trust[kept], windows.middles_px[kept])
