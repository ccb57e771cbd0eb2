"""Summing up a cross-validation of probabilities: pooled, by fold, and as the patch paper did."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cervipath.evaluation.bootstrap import Estimate, bootstrap
from cervipath.evaluation.metrics import Confusion, auc
from cervipath.evaluation.ranking import best_f1_threshold, probability_figures

RESAMPLES = 1000
FEWEST_PATIENTS = 5
"""With each label. Resampling fewer says nothing of other patients."""

Figures = dict[str, float]


class FoldScores(NamedTuple):
    probabilities: list[float]
    threshold: float
    """Chosen on validation patients."""
    history: list[Figures]


class Fold(NamedTuple):
    patients: int
    patches: int
    positives: int
    scores: FoldScores | None
    """None if the other folds lack a class."""
    figures: Figures

    @property
    def counts(self) -> bool:
        """Toward the mean over folds."""
        return self.scores is not None and 0 < self.positives < self.patches


class Spread(NamedTuple):
    mean: float
    sd: float


@dataclass(frozen=True, eq=False)
class CrossValidation:
    probabilities: NDArray[np.float64]
    """For each patch; NaN in a fold that could not be trained."""
    pooled: dict[str, Estimate]
    """With intervals over patients."""
    over_folds: dict[str, Spread]
    folds: list[Fold]
    paper_interval: Estimate
    """Of the mean AUC, resampling patches within folds. It is far too narrow."""
    has_estimate: bool
    """False with too few patients. The intervals are then NaN."""


def summarise(
    truth: NDArray[np.bool_],
    patients: NDArray,
    tests: Sequence[NDArray[np.intp]],
    results: Sequence[FoldScores | None],
    seed: int = 0,
) -> CrossValidation:
    probabilities, called = np.full(len(truth), np.nan), np.zeros(len(truth), bool)
    folds = []
    for test, result in zip(tests, results, strict=True):
        figures = {}
        if result:
            probabilities[test] = result.probabilities
            called[test] = probabilities[test] >= result.threshold
            figures = probability_figures(truth[test], probabilities[test], called[test])
            figures |= _best_on_test(truth[test], probabilities[test])
        folds.append(Fold(len(set(patients[test])), len(test), int(truth[test].sum()), result, figures))
    scored = np.flatnonzero(~np.isnan(probabilities))
    pooled = bootstrap(
        lambda drawn: probability_figures(*(each[scored[drawn]] for each in (truth, probabilities, called))),
        patients[scored],
        RESAMPLES,
        seed,
    )
    counted = [fold.figures for fold in folds if fold.counts]
    names = [*pooled, *_best_on_test(truth, called)]
    over_folds = {name: _spread([figures[name] for figures in counted]) for name in names}
    mixed = [test for test, fold in zip(tests, folds, strict=True) if fold.counts]
    interval = _resampling_patches(truth, probabilities, mixed, seed)
    if not (enough := has_enough_patients(truth[scored], patients[scored])):
        pooled = {name: Estimate(each.value, math.nan, math.nan) for name, each in pooled.items()}
        interval = [math.nan, math.nan]
    return CrossValidation(
        probabilities, pooled, over_folds, folds, Estimate(over_folds["auc"].mean, *interval), enough
    )


def has_enough_patients(truth: NDArray[np.bool_], patients: NDArray) -> bool:
    return min(len(set(patients[truth])), len(set(patients[~truth]))) >= FEWEST_PATIENTS


def auc_difference(
    truth: NDArray, patients: NDArray, first: NDArray, second: NDArray, seed: int = 0
) -> Estimate:
    """The first method's pooled AUC less the second's, on the same resampled patients."""
    scored = np.flatnonzero(~np.isnan(first + second))

    def difference(drawn: NDArray[np.intp]) -> Figures:
        rows = scored[drawn]
        return {"": auc(truth[rows], first[rows]) - auc(truth[rows], second[rows])}

    found = bootstrap(difference, patients[scored], RESAMPLES, seed)[""]
    return (
        found
        if has_enough_patients(truth[scored], patients[scored])
        else Estimate(found.value, math.nan, math.nan)
    )


def _best_on_test(truth: NDArray, probabilities: NDArray) -> Figures:
    best = Confusion.of(truth, probabilities >= best_f1_threshold(truth, probabilities))
    return {"best_f1": best.f1, "best_f1_sensitivity": best.recall, "best_f1_specificity": best.specificity}


def _spread(values: list[float]) -> Spread:
    sd = float(np.std(values, ddof=1)) if len(values) > 1 else math.nan
    return Spread(float(np.mean(values)) if values else math.nan, sd)


def _resampling_patches(
    truth: NDArray, probabilities: NDArray, tests: list[NDArray], seed: int
) -> list[float]:
    random, means = np.random.default_rng(seed), []
    for _ in range(RESAMPLES):
        aucs = (auc(truth[rows], probabilities[rows]) for rows in (random.choice(t, len(t)) for t in tests))
        if defined := [each for each in aucs if not math.isnan(each)]:
            means.append(np.mean(defined))
    return np.percentile(means, [2.5, 97.5]).tolist() if means else [math.nan, math.nan]
