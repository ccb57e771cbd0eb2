import pytest
from hypothesis import given
from hypothesis import strategies as st

from cervipath import Grade
from cervipath.domain.diagnosis import Diagnosis
from cervipath.evaluation.agreement import Pair
from cervipath.evaluation.reliability import reliability


def pairs_of(rows, is_probability=True):
    return [
        Pair(str(number), str(number), diagnosis, Grade.REVIEW, score, 0, score, "", is_probability)
        for number, (score, diagnosis) in enumerate(rows)
    ]


def test_each_band_sets_its_mean_beside_what_was_found():
    rows = [(0, Diagnosis.NORMAL), (0.04, Diagnosis.LSIL), (0.5, Diagnosis.HSIL), (0.7, Diagnosis.LSIL)]
    bands = reliability(pairs_of([*rows, (1, Diagnosis.INVASIVE)]))
    assert [(each.low, each.high, each.found.hits, each.found.total) for each in bands] == [
        (0, 0.05, 0, 2),
        (0.5, 0.8, 1, 2),
        (0.95, 1, 1, 1),
    ]
    assert [each.promised for each in bands] == pytest.approx([0.02, 0.6, 1])


def test_a_score_that_only_ranks_has_no_reliability():
    assert reliability(pairs_of([(0.9, Diagnosis.HSIL)], is_probability=False)) == []


@given(st.lists(st.tuples(st.integers(0, 20).map(lambda step: step / 20), st.sampled_from(Diagnosis))))
def test_every_slide_is_in_one_band(rows):
    bands = reliability(pairs_of(rows))
    assert sum(each.found.total for each in bands) == len(rows)
    assert sum(each.found.hits for each in bands) == sum(kind.is_high_grade for _, kind in rows)
