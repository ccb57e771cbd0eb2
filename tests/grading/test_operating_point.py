"""Setting the operating point from patients that a model had not seen."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cervipath.domain.diagnosis import Diagnosis
from cervipath.grading.calibration import Calibration, from_log_odds, log_odds
from cervipath.grading.operating_point import Score, fit_calibration, is_set_on_slides

DEFAULT = Calibration()


def patients(random, count, diagnosis, middle, is_whole=False):
    shares = from_log_odds(random.normal(middle, 0.7, count))
    return [Score(diagnosis, share, 0, 0, is_whole) for share in shares]


@pytest.mark.parametrize("count", [6, 15, 60])
def test_the_operating_point_catches_95_in_100_new_patients_however_few_set_it(count):
    random, caught = np.random.default_rng(count), []
    for _ in range(200):
        fitted = fit_calibration(
            patients(random, count, Diagnosis.HSIL, -1) + patients(random, 20, Diagnosis.NORMAL, -3),
            DEFAULT,
        )
        new = [each.high_grade for each in patients(random, 200, Diagnosis.HSIL, -1)]
        caught.append(np.mean(fitted.probability(new) >= fitted.operating_point))
    assert 0.95 <= np.mean(caught) < 0.995


def test_with_too_few_patients_the_point_can_only_fall():
    sure, doubtful = ([Score(Diagnosis.HSIL, share, 0, 0)] * 3 for share in (0.99, 0.05))
    assert fit_calibration(sure, DEFAULT).operating_point == pytest.approx(DEFAULT.operating_point)
    assert fit_calibration(doubtful, DEFAULT).operating_point < 0.05


def test_whole_slides_set_a_threshold_that_can_clear_a_slide():
    random = np.random.default_rng(0)
    slides = patients(random, 30, Diagnosis.HSIL, 3, True) + patients(
        random, 60, Diagnosis.NORMAL, -0.5, True
    )
    fitted = fit_calibration(slides, DEFAULT)
    assert is_set_on_slides(slides)
    assert fitted.for_size(500) == fitted
    assert from_log_odds(fitted.least_flagged) > 0.6
    flagged = log_odds([each.high_grade for each in slides]) >= fitted.least_flagged
    assert flagged[:30].mean() >= 0.95 and flagged[30:].mean() < 0.1
    assert fit_calibration(slides + patients(random, 30, Diagnosis.HSIL, -2), DEFAULT) == fitted


@pytest.mark.parametrize(("serious", "benign"), [(0, 0), (0, 40), (4, 40), (40, 4)])
def test_without_whole_slides_of_both_kinds_the_size_is_allowed_for(serious, benign):
    random = np.random.default_rng(0)
    scores = patients(random, 30, Diagnosis.HSIL, 1) + patients(random, 30, Diagnosis.NORMAL, -3)
    scores += patients(random, serious, Diagnosis.HSIL, 3, True)
    scores += patients(random, benign, Diagnosis.NORMAL, 0, True)
    fitted = fit_calibration(scores, DEFAULT)
    assert not is_set_on_slides(scores)
    assert fitted.size_allowance == DEFAULT.size_allowance
    assert fitted.for_size(500).least_flagged > fitted.for_size(1).least_flagged == fitted.least_flagged


@given(
    serious=st.lists(st.floats(0, 1), max_size=12),
    benign=st.lists(st.floats(0, 1), max_size=12),
    is_whole=st.booleans(),
)
def test_any_scores_give_a_point_that_flags_what_is_likelier_hsil_than_not(serious, benign, is_whole):
    kinds = {Diagnosis.HSIL: serious, Diagnosis.NORMAL: benign}
    scores = [Score(kind, share, 0, 0, is_whole) for kind, shares in kinds.items() for share in shares]
    fitted = fit_calibration(scores, DEFAULT)
    assert fitted.slope > 0 and np.isfinite(fitted.least_flagged)
    assert 0 < fitted.operating_point <= max(0.5, fitted.probability(0.003)) + 1e-6
