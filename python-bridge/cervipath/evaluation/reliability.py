"""Whether a slide's probability means what it says."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from cervipath.evaluation.agreement import Pair
from cervipath.evaluation.proportions import Proportion, proportion

_EDGES = 0, 0.05, 0.2, 0.5, 0.8, 0.95, 1


class Band(NamedTuple):
    """The slides whose probabilities lie in one range."""

    low: float
    high: float
    promised: float
    """Their mean probability."""
    found: Proportion
    """Those diagnosed HSIL or invasive."""


def reliability(pairs: Sequence[Pair]) -> list[Band]:
    """Returns each band that holds a slide. Only slides whose score is a probability count."""
    bands = []
    for low, high in pairwise(_EDGES):
        own = [p for p in pairs if p.is_probability and (low <= p.score < high or p.score == high == 1)]
        if own:
            found = proportion([(pair.patient, pair.diagnosis.is_high_grade) for pair in own])
            bands.append(Band(low, high, float(np.mean([pair.score for pair in own])), found))
    return bands
