"""Figures for a probability against a yes-or-no truth. A figure with nothing to rest on is NaN."""

import math
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cervipath.evaluation.metrics import Confusion, auc, ratio


class Sweep(NamedTuple):
    """Counts of items that score at least each threshold, from infinity down through every score."""

    thresholds: NDArray[np.float64]
    true_positives: NDArray[np.int64]
    false_positives: NDArray[np.int64]

    @classmethod
    def of(cls, truth: ArrayLike, scores: ArrayLike) -> Self:
        negated, rank = np.unique(-np.asarray(scores, float), return_inverse=True)
        positive = np.asarray(truth, bool)
        hits, alarms = (
            np.bincount(rank[side] + 1, minlength=len(negated) + 1).cumsum() for side in (positive, ~positive)
        )
        return cls(np.r_[np.inf, -negated], hits, alarms)

    @property
    def has_both_classes(self) -> bool:
        return bool(self.true_positives[-1] and self.false_positives[-1])

    @property
    def sensitivity(self) -> NDArray[np.float64]:
        return self.true_positives / (self.true_positives[-1] or math.nan)

    @property
    def specificity(self) -> NDArray[np.float64]:
        return (self.false_positives[-1] - self.false_positives) / (self.false_positives[-1] or math.nan)

    @property
    def precision(self) -> NDArray[np.float64]:
        called = self.true_positives + self.false_positives
        return np.divide(self.true_positives, called, out=np.ones(len(called)), where=called > 0)

    @property
    def average_precision(self) -> float:
        return float(np.diff(self.sensitivity) @ self.precision[1:]) if self.has_both_classes else math.nan

    def sensitivity_at(self, specificity: float) -> float:
        if not self.has_both_classes:
            return math.nan
        return float(self.sensitivity[self.specificity >= specificity].max())


def best_f1_threshold(truth: ArrayLike, scores: ArrayLike) -> float:
    """The paper's grid of 0.05 to 0.95. Of equals, the lowest, which misses least."""
    grid = np.arange(1, 20) / 20
    f1 = [Confusion.of(truth, np.asarray(scores) >= threshold).f1 for threshold in grid]
    return float(grid[np.nan_to_num(f1).argmax()])


def matthews(counts: Confusion) -> float:
    """0 when every call is the same, by convention."""
    tp, fn = counts.true_positives, counts.false_negatives
    fp, tn = counts.false_positives, counts.true_negatives
    if not (tp + fn and tn + fp):
        return math.nan
    return (tp * tn - fp * fn) / (math.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn)) or 1)


def probability_figures(truth: ArrayLike, scores: ArrayLike, called: ArrayLike) -> dict[str, float]:
    """`called` is the decision at the working threshold. MCC and balanced accuracy are at 0.5."""
    scores = np.asarray(scores, float)
    sweep, working = Sweep.of(truth, scores), Confusion.of(truth, called)
    at_half = Confusion.of(truth, scores >= 0.5)
    return {
        "auc": auc(truth, scores),
        "average_precision": sweep.average_precision,
        "f1": working.f1,
        "sensitivity": working.recall,
        "specificity": working.specificity,
        "mcc": matthews(at_half),
        "balanced_accuracy": (at_half.recall + at_half.specificity) / 2,
        "brier": ratio(np.square(scores - np.asarray(truth, float)).sum(), len(scores)),
        "sensitivity_at_90": sweep.sensitivity_at(0.90),
        "sensitivity_at_95": sweep.sensitivity_at(0.95),
    }


def calibration(truth: ArrayLike, scores: ArrayLike, bins: int = 10) -> tuple[NDArray, NDArray]:
    """Mean probability and share of positives, in each equal step of probability that holds items."""
    step = np.minimum(np.asarray(scores) * bins, bins - 1).astype(int)
    counts, promised, seen = (
        np.bincount(step, np.asarray(weights, float)) for weights in (np.ones(len(step)), scores, truth)
    )
    return promised[counts > 0] / counts[counts > 0], seen[counts > 0] / counts[counts > 0]
