"""From lessons to a whole network, and to what it remembers of them."""

from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from cervipath.support.version import __version__
from cervipath.tissue_maps.notes import FORMAT_VERSION, Notes
from cervipath.tissue_network.checking import worth_keeping
from cervipath.tissue_network.examples import ANATOMY_LESSON, ATLAS, Examples, Lessons
from cervipath.tissue_network.fitting import SILENT, Line, fit_anatomy, fit_head, scores, thinned
from cervipath.tissue_network.layout import Head
from cervipath.tissue_network.model import TissueNetwork
from cervipath.tissue_network.recipe import NetworkRecipe
from cervipath.tissue_network.stored import Heads, heads_of, memory_of, with_heads

_DOUBTS = {Head.FOCUS: 1.6, Head.ANY_TISSUE: 0.1}
"""Taken from these heads' scores, which are less sure than those of a whole window of epithelium."""
_LOOKALIKE_WEIGHT = 0.4
_MOST_ANATOMY_ROWS = 25_000


class Fitted(NamedTuple):
    heads: Heads
    rested_on: Lessons
    """The lessons, with the weight that each head's examples had."""


class Learner:
    """Fits new heads to the network that a training starts from."""

    def __init__(self, start: TissueNetwork, recipe: NetworkRecipe, given: Collection[int]) -> None:
        """`given` are the sources of this training. Each is learnt afresh, since its lesson may be new."""
        self.start, self._recipe, self.earlier = start, recipe, heads_of(start)
        self.remembered = {lesson: each.without(given) for lesson, each in memory_of(start).items()}

    def anatomy(self, lessons: Lessons) -> Heads:
        """Returns the corrections to the anatomy."""
        return fit_anatomy(thinned(lessons[ANATOMY_LESSON], _MOST_ANATOMY_ROWS), self._recipe.anatomy_penalty)

    def fit(self, lessons: Lessons) -> Fitted | None:
        """Returns all the heads, or None if the lessons lack HSIL or benign epithelium."""
        lines: dict[Head, Line] = {}
        rested_on: Lessons = {}
        for head in Head:
            guess = (
                np.zeros_like(SILENT)
                if head == Head.LOW_GRADE
                else lines.get(Head.LESION, self.earlier[head])
            )
            rounds = 1 if head == Head.HIGH_GRADE_CELLS else self._recipe.rounds
            examples = _with_lookalikes(lessons, head)
            lines[head], rested_on[head] = fit_head(examples, guess, self._recipe.penalty, rounds)
            if lines[Head.LESION] is SILENT:
                return None
        heads = np.vstack([*lines.values(), self.anatomy(lessons)])
        heads[list(_DOUBTS), -1] -= list(_DOUBTS.values())
        return Fitted(heads, lessons | rested_on)

    def network(
        self, heads: Heads, notes: Notes | None = None, memory: Lessons | None = None
    ) -> TissueNetwork:
        """Returns a network with these heads."""
        header = self.start.header.model_dump(mode="json") | {"knows_grade": True}
        stamp = {"format_version": FORMAT_VERSION, "version": __version__}
        return with_heads(self.start.to_bytes(), heads, {**(notes or {}), **header, **stamp}, memory)

    def memory(self, fitted: Fitted) -> Lessons:
        """Returns a sample of all that was learnt, with most of the examples that were hard."""
        kept = worth_keeping(fitted.rested_on, fitted.heads)
        for lesson in range(ANATOMY_LESSON + 1):
            own, errors = fitted.rested_on[lesson].without([ATLAS]), np.ones(1)
            if lesson != ANATOMY_LESSON:
                errors = np.abs(expit(scores(own, fitted.heads[lesson])) - own.labels)
            sample = thinned(own, self._recipe.remembered, 0.1 + errors)
            kept[lesson] = Examples.joined([self.remembered[lesson].only([ATLAS]), sample])
        return kept


def _with_lookalikes(lessons: Lessons, head: Head) -> Examples:
    """Returns a head's examples, with the atlas's other tissues for those that judge epithelium.

    On a new slide the anatomy will take some of those for epithelium.
    """
    if head not in (Head.LESION, Head.FOCUS):
        return lessons[head]
    others = lessons[Head.ANY_TISSUE].only([ATLAS])
    return Examples.joined([lessons[head], replace(others, weights=_LOOKALIKE_WEIGHT * others.weights)])
