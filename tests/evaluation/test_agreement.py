import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cervipath import Grade
from cervipath.domain.diagnosis import Diagnosis
from cervipath.evaluation.agreement import Pair, agreement
from cervipath.evaluation.bootstrap import bootstrap
from cervipath.evaluation.metrics import Confusion, auc, kappa
from cervipath.evaluation.splits import grouped_folds
from cervipath.workflows.calibrating import operating_point


def pairs_of(counts):
    kinds = [kind for kind, count in counts.items() for _ in range(count)]
    return [
        Pair(str(i), str(i), *kind, score=0, lsil_share=0, suspicion=0, folder="")
        for i, kind in enumerate(kinds)
    ]


@pytest.mark.parametrize(
    ("false_positives", "expected"),
    [
        (7, {"accuracy": 0.9741, "precision": 0.9542, "recall": 0.9932, "f1": 0.9733, "specificity": 0.9568}),
        (
            10,
            {"accuracy": 0.9644, "precision": 0.9359, "recall": 0.9932, "f1": 0.9637, "specificity": 0.9383},
        ),
    ],
)
def test_the_counts_of_the_pixel_papers_table_two(false_positives, expected):
    counts = {
        (Diagnosis.HSIL, Grade.HSIL): 146,
        (Diagnosis.HSIL, Grade.LSIL): 1,
        (Diagnosis.LSIL, Grade.HSIL): false_positives,
        (Diagnosis.LSIL, Grade.LSIL): 162 - false_positives,
    }
    figures = agreement(pairs_of(counts))
    for name, value in expected.items():
        assert figures[f"undecided_as_hsil.{name}"].value == pytest.approx(value, abs=5e-5)


def test_undecided_grades_count_each_way_and_invasion_stands_apart():
    counts = {
        (Diagnosis.HSIL, Grade.HSIL): 5,
        (Diagnosis.HSIL, Grade.REVIEW): 4,
        (Diagnosis.HSIL, Grade.INSUFFICIENT): 1,
        (Diagnosis.NORMAL, Grade.REVIEW): 2,
        (Diagnosis.NORMAL, Grade.NO_SIL): 4,
        (Diagnosis.NORMAL, Grade.LSIL): 2,
        (Diagnosis.INVASIVE, Grade.LSIL): 2,
    }
    expected = {
        "undecided_as_hsil.recall": 1,
        "undecided_as_hsil.specificity": 0.75,
        "undecided_as_not_hsil.recall": 0.5,
        "undecided_as_not_hsil.specificity": 1,
        "hsil_flagged": 0.9,
        "invasive_flagged": 0,
        "benign_cleared": 0.75,
        "review_rate": 0.3,
        "insufficient_rate": 0.05,
        "three_way_accuracy": 9 / 11,
    }
    figures = agreement(pairs_of(counts))
    assert {name: figures[name].value for name in expected} == pytest.approx(expected)


def test_kappa_and_empty_figures():
    assert kappa([[20, 5], [10, 15]]) == pytest.approx(0.4)
    assert math.isnan(Confusion(0, 0, 1, 1).recall)
    assert math.isnan(auc([1, 1], [0.2, 0.3]))


@given(st.lists(st.integers(0, 4), min_size=1), st.lists(st.integers(0, 4), min_size=1))
def test_auc_is_the_share_of_pairs_in_order(positives, negatives):
    expected = np.mean([(p > n) + (p == n) / 2 for p in positives for n in negatives])
    assert auc([1] * len(positives) + [0] * len(negatives), positives + negatives) == pytest.approx(expected)


def test_copies_of_a_patients_slide_do_not_narrow_the_interval():
    def interval(copies):
        values, patients = np.repeat(np.arange(20) % 2, copies), np.repeat(np.arange(20), copies)
        return bootstrap(lambda sample: {"mean": values[sample].mean()}, patients)["mean"]

    assert interval(1) == pytest.approx(interval(9))
    assert interval(1) == pytest.approx((0.5, 0.3, 0.7), abs=0.051)


@given(st.lists(st.sampled_from("abcdefg"), min_size=1), st.integers(2, 9), st.integers(0, 99))
def test_a_group_never_straddles_a_split(groups, folds, seed):
    numbers = grouped_folds(groups, folds, seed)
    assert len(set(zip(groups, numbers, strict=True))) == len(set(groups))
    assert len(set(numbers)) == min(folds, len(set(groups)))


@pytest.mark.parametrize("patients", [19, 45, 100])
def test_an_operating_point_keeps_its_sensitivity_on_new_cases(patients):
    random = np.random.default_rng(0)
    points = [operating_point(random.uniform(0.1, 0.9, patients).tolist(), 0.95, 0.62) for _ in range(2000)]
    assert 0.948 < (0.9 - np.mean(points)) / 0.8 < 0.965


def test_few_patients_can_lower_the_point_but_not_raise_it():
    assert operating_point([0.9] * 18, 0.95, 0.62) <= 0.62
    assert operating_point([0.9, 0.4], 0.95, 0.62) == 0.3998
