"""Agreement between calls and the truth. A figure with nothing to rest on is NaN."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike


def ratio(part: float, whole: float) -> float:
    return float(part / whole) if whole else math.nan


@dataclass(frozen=True)
class Confusion:
    true_positives: int
    false_negatives: int
    false_positives: int
    true_negatives: int

    @classmethod
    def of(cls, truth: ArrayLike, called: ArrayLike) -> "Confusion":
        cells = 2 * ~np.asarray(truth, bool) + ~np.asarray(called, bool)
        return cls(*np.bincount(cells, minlength=4).tolist())

    @property
    def total(self) -> int:
        return self.true_positives + self.false_negatives + self.false_positives + self.true_negatives

    @property
    def accuracy(self) -> float:
        return ratio(self.true_positives + self.true_negatives, self.total)

    @property
    def precision(self) -> float:
        return ratio(self.true_positives, self.true_positives + self.false_positives)

    @property
    def recall(self) -> float:
        """Also called sensitivity."""
        return ratio(self.true_positives, self.true_positives + self.false_negatives)

    @property
    def specificity(self) -> float:
        return ratio(self.true_negatives, self.true_negatives + self.false_positives)

    @property
    def f1(self) -> float:
        hits = 2 * self.true_positives
        return ratio(hits, hits + self.false_positives + self.false_negatives)

    @property
    def kappa(self) -> float:
        return kappa(
            [[self.true_positives, self.false_negatives], [self.false_positives, self.true_negatives]]
        )


def kappa(counts: ArrayLike) -> float:
    """Cohen's, from a square table of truth against call."""
    table = np.asarray(counts, float)
    total, chance = table.sum(), table.sum(axis=0) @ table.sum(axis=1)
    return ratio(total * np.trace(table) - chance, total**2 - chance)


def auc(truth: ArrayLike, scores: ArrayLike) -> float:
    """The chance that a positive outscores a negative, with a tie as half."""
    positive, values = np.asarray(truth, bool), np.asarray(scores, float)
    negatives, positives = np.sort(values[~positive]), values[positive]
    wins = np.searchsorted(negatives, positives, "left") + np.searchsorted(negatives, positives, "right")
    return ratio(wins.sum() / 2, len(positives) * len(negatives))


def is_reversed(truths: Sequence[bool], scores: Sequence[float]) -> bool:
    """Returns whether the scores rank at least two of each kind upside down, as when labels are swapped."""
    return min(sum(truths), len(truths) - sum(truths)) >= 2 and auc(truths, scores) <= 1 / 3
