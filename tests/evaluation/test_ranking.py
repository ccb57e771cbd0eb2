import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cervipath.evaluation.folds import FoldScores, auc_difference, summarise
from cervipath.evaluation.ranking import best_f1_threshold, calibration, probability_figures

scored = st.lists(st.tuples(st.booleans(), st.integers(0, 10)), max_size=40)


@given(scored)
def test_the_figures_are_scikit_learns(rows):
    metrics = pytest.importorskip("sklearn.metrics", reason="needs the train extra")
    truth, tenths = map(np.array, zip((True, 5), (False, 4), *rows, strict=True))
    scores = tenths / 10
    alarms, hits, _ = metrics.roc_curve(truth, scores, drop_intermediate=False)
    assert probability_figures(truth, scores, scores >= 0.3) == pytest.approx(
        {
            "auc": metrics.roc_auc_score(truth, scores),
            "average_precision": metrics.average_precision_score(truth, scores),
            "f1": metrics.f1_score(truth, scores >= 0.3),
            "sensitivity": metrics.recall_score(truth, scores >= 0.3),
            "specificity": metrics.recall_score(~truth, scores < 0.3),
            "mcc": metrics.matthews_corrcoef(truth, scores >= 0.5),
            "balanced_accuracy": metrics.balanced_accuracy_score(truth, scores >= 0.5),
            "brier": metrics.brier_score_loss(truth, scores),
            "sensitivity_at_90": hits[alarms <= 0.1].max(),
            "sensitivity_at_95": hits[alarms <= 0.05].max(),
        }
    )


def test_of_equal_thresholds_the_lowest_is_chosen():
    assert best_f1_threshold([False, True], [0.22, 0.8]) == 0.25


def test_calibration_leaves_out_empty_steps():
    promised, seen = calibration([0, 1, 1], [0.02, 0.04, 1.0])
    assert (promised.tolist(), seen.tolist()) == ([0.03, 1.0], [0.5, 1.0])


def test_a_fold_with_one_class_is_pooled_but_not_averaged():
    truth, patients = np.array([0, 1, 0, 1, 0, 0, 1], bool), np.array(list("aabbccd"))
    tests = [np.array(each) for each in ([0, 1], [2, 3], [4, 5], [6])]
    results = [FoldScores(each, 0.5, []) for each in ([0.1, 0.3], [0.8, 0.7], [0.2, 0.9])]
    summary = summarise(truth, patients, tests, [*results, None])
    assert [fold.counts for fold in summary.folds] == [True, True, False, False]
    assert summary.over_folds["auc"] == pytest.approx((0.5, math.sqrt(0.5)))
    assert summary.pooled["auc"].value == 0.5
    # The first fold's validation threshold misses its lesion, which the paper's own would find.
    assert (summary.folds[0].figures["f1"], summary.folds[0].figures["best_f1"]) == (0, 1)


def test_resampling_patches_is_far_narrower_than_resampling_patients():
    rng = np.random.default_rng(0)
    patients, truth = np.repeat(np.arange(8), 100), np.tile([False, True], 400)
    scores = 1 / (1 + np.exp(truth * rng.uniform(-4, 1, 8)[patients] - rng.normal(size=800)))
    tests = np.split(np.arange(800), 2)
    summary = summarise(
        truth, patients, tests, [FoldScores(scores[test].tolist(), 0.5, []) for test in tests]
    )
    honest, paper = (each.high - each.low for each in (summary.pooled["auc"], summary.paper_interval))
    assert honest > 3 * paper
    assert auc_difference(truth, patients, scores, scores).value == 0
