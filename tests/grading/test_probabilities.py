"""Deciding from a model's probabilities, and from what could not be read."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cervipath import Grade, Tissue, grade_label_map
from cervipath.domain.assessment import UNREAD, Reason
from cervipath.domain.diagnosis import Diagnosis
from cervipath.grading.calibration import Calibration, from_log_odds
from cervipath.grading.operating_point import Score, fit_calibration
from cervipath.grading.probabilities import decide_labels

PIXEL_UM = 5
DEFAULT = Calibration()


def strip(length_um=1500, depth=60):
    """Normal epithelium 200 µm thick, in rows 20 to 60."""
    labels = np.full((80 + depth, length_um // PIXEL_UM + 40), Tissue.GLASS, np.uint8)
    labels[20:60, 20:-20], labels[60:-20, 20:-20] = Tissue.EXOCERVIX, Tissue.STROMA
    return labels


def grade(labels, hsil_share=1.0, calibration=DEFAULT, **options):
    """Where the labels say HSIL, the rest of the probability goes to normal epithelium."""
    shares = np.stack([labels == tissue for tissue in Tissue]).astype(float)
    shares[Tissue.EXOCERVIX] += (1 - hsil_share) * shares[Tissue.HSIL]
    shares[Tissue.HSIL] *= hsil_share
    shares = (shares * 255).astype(np.uint8)
    return grade_label_map(
        decide_labels(shares, calibration), PIXEL_UM, probabilities=shares, calibration=calibration, **options
    )


@pytest.mark.parametrize(
    ("length_um", "share", "expected"),
    [
        (1500, 0.9, Grade.HSIL),
        (1500, 0.7, Grade.REVIEW),
        (20_000, 0.97, Grade.HSIL),
        (20_000, 0.9, Grade.REVIEW),
    ],
)
def test_a_measured_focus_150_um_long_always_counts(length_um, share, expected):
    labels = strip(length_um)
    labels[40:60, 100:130] = Tissue.HSIL
    assessment = grade(labels, share)
    assert (assessment.grade, assessment.suspicion) == (expected, 1)
    assert assessment.involvement == pytest.approx(0.5, abs=0.03)


@given(width=st.integers(8, 60), top=st.integers(20, 38), point=st.floats(0.01, 0.99))
def test_no_operating_point_lowers_solid_tissue_past_the_lower_third(width, top, point):
    labels = strip()
    labels[top:60, 100 : 100 + width] = Tissue.HSIL
    assert grade(labels, 0.7, replace(DEFAULT, operating_point=point)).findings[0].is_flagged


def test_the_operating_point_and_not_the_likeliest_class_decides():
    labels = strip()
    labels[20:60, 100:200] = Tissue.HSIL
    unsure = grade(labels, 0.45)
    assert [finding.reason for finding in unsure.findings] == [Reason.NOT_BENIGN]
    assert 400 < unsure.findings[0].x_um < 1100
    for change, expected in ((-0.01, Grade.REVIEW), (0.01, Grade.NO_SIL)):
        assert (
            grade(labels, 0.45, replace(DEFAULT, operating_point=unsure.suspicion + change)).grade == expected
        )


def test_a_basal_band_raises_no_suspicion():
    labels = strip()
    labels[50:60, 20:-20] = Tissue.HSIL
    assert grade(labels, calibration=replace(DEFAULT, operating_point=0.05)).grade == Grade.LSIL


def test_neighbours_are_one_lesion_and_lesions_rank_by_probability():
    labels = strip(6000)
    for x in (100, 120, 140, 600):
        labels[20:60, x : x + 10] = Tissue.HSIL
    first, second = grade(labels).findings
    assert first.suspicion > second.suspicion
    assert np.ptp(first.outline_um[:, 0]) == pytest.approx(250, abs=60)


def test_low_grade_change_is_reported_as_stretches():
    labels = strip(9000)
    for x in (*range(40, 600, 100), 1500):
        labels[20:60, x : x + 50] = Tissue.LSIL
    assert [finding.reason for finding in grade(labels).findings] == [Reason.LOW_GRADE] * 2


def test_the_headline_is_one_findings():
    labels = strip(6000)
    labels[38:60, 100:150], labels[20:60, 600:650] = Tissue.HSIL, Tissue.HSIL
    shares = np.stack([labels == tissue for tissue in Tissue]) * np.uint8(255)
    shares[Tissue.HSIL, :, 500:] //= 2
    shares[Tissue.LSIL, :, 500:] = shares[Tissue.HSIL, :, 500:] // 2
    assessment = grade_label_map(labels, PIXEL_UM, probabilities=shares)
    assert [finding.reason for finding in assessment.findings] == [
        Reason.ABOVE_LOWER_THIRD,
        Reason.UNCONVINCING,
    ]
    assert assessment.involvement == assessment.findings[0].involvement == pytest.approx(0.55, abs=0.03)
    assert max(profile.height.max() for profile in assessment.profiles) == pytest.approx(
        assessment.involvement, abs=0.01
    )


def test_where_the_model_wavers_is_marked_for_annotation_but_a_clean_border_is_not():
    labels = np.roll(strip(), 10, axis=0)
    assert grade(labels).uncertain == ()
    labels[30:70, 20:-20] = Tissue.HSIL
    assert {each.rivals[0] for each in grade(labels, 0.45).uncertain} == {Tissue.EXOCERVIX}


@pytest.mark.parametrize("reason", UNREAD)
@pytest.mark.parametrize("tissue", [Tissue.HSIL, Tissue.EXOCERVIX, Tissue.STROMA, Tissue.GLASS])
def test_unread_tissue_is_review_whatever_its_map(tissue, reason):
    labels = strip()
    unread = (labels != Tissue.GLASS) * np.uint8(UNREAD.index(reason) + 1)
    labels[20:60, 20:-20] = tissue
    assessment = grade(labels, unread=unread)
    assert [finding.reason for finding in assessment.findings] == [reason]
    assert (assessment.hsil_length_um, assessment.measured_involvement, assessment.assessed_share) == (
        0,
        None,
        0,
    )


@pytest.mark.parametrize(
    ("top", "side", "expected"),
    [(20, 40, Grade.REVIEW), (20, 10, Grade.NO_SIL), (160, 40, Grade.NO_SIL), (130, 110, Grade.REVIEW)],
)
def test_a_little_unread_tissue_in_deep_stroma_flags_nothing(top, side, expected):
    labels = strip(3000, depth=300)
    unread = np.zeros_like(labels)
    unread[top : top + side, 200 : 200 + side] = 3
    assessment = grade(labels, unread=unread)
    assert assessment.grade == expected
    assert assessment.assessed_share == pytest.approx(1 - side**2 / (600 * 340))


def patients(random, count, diagnosis, middle):
    return [Score(diagnosis, share, 0, 0) for share in from_log_odds(random.normal(middle, 0.7, count))]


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
    assert 0.94 <= np.mean(caught) < 0.995


def test_with_too_few_patients_the_point_can_only_fall():
    sure, doubtful = ([Score(Diagnosis.HSIL, share, 0, 0)] * 3 for share in (0.99, 0.05))
    assert fit_calibration(sure, DEFAULT).operating_point == pytest.approx(DEFAULT.operating_point)
    assert fit_calibration(doubtful, DEFAULT).operating_point < 0.05
