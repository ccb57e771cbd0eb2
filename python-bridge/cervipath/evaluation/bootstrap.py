"""Confidence intervals that resample whole groups, since one patient's slides are not independent."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

RESAMPLES = 2000


class Estimate(NamedTuple):
    """A figure with its 95 % percentile interval."""

    value: float
    low: float
    high: float


def bootstrap(
    figures: Callable[[NDArray[np.intp]], dict[str, float]],
    groups: ArrayLike,
    resamples: int = RESAMPLES,
    seed: int = 0,
) -> dict[str, Estimate]:
    """`figures` takes the indices of a sample's items. Resamples in which a figure is NaN do not count."""
    names, group_of_item = np.unique(groups, return_inverse=True)
    items, random = np.arange(len(group_of_item)), np.random.default_rng(seed)
    draws = []
    for _ in range(resamples if len(names) > 1 else 0):
        times_drawn = np.bincount(random.integers(len(names), size=len(names)), minlength=len(names))
        draws.append(figures(np.repeat(items, times_drawn[group_of_item])))
    estimates = {}
    for name, value in figures(items).items():
        defined = [draw[name] for draw in draws if not math.isnan(draw[name])]
        low, high = np.percentile(defined, [2.5, 97.5]).tolist() if defined else (math.nan, math.nan)
        # Where every resample agrees, as with no error at all, they say nothing of the uncertainty.
        estimates[name] = Estimate(value, low, high) if low < high else Estimate(value, math.nan, math.nan)
    return estimates
