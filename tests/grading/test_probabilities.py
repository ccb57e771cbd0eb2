"""Deciding from a model's probabilities, and from what could not be read."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from cervipath import Grade, Tissue
from cervipath.domain.assessment import UNREAD, Reason
from cervipath.grading.calibration import Calibration
from cervipath.grading.deciding import grade_model_map
from cervipath.grading.lesions import shape_of
from cervipath.grading.probabilities import decide_labels

PIXEL_UM = 5
DEFAULT = Calibration()
BLURRED, INKED = (UNREAD.index(reason) + 1 for reason in (Reason.OUT_OF_FOCUS, Reason.UNDER_INK))


def strip(length_um=1500, depth=60):
    """Normal epithelium 200 µm thick, in rows 20 to 60."""
    labels = np.full((80 + depth, length_um // PIXEL_UM + 40), Tissue.GLASS, np.uint8)
    labels[20:60, 20:-20], labels[60:-20, 20:-20] = Tissue.EXOCERVIX, Tissue.STROMA
    return labels


def shares_of(labels, hsil_share=1.0):
    """Where the labels say HSIL, the rest of the probability goes to normal epithelium."""
    shares = np.stack([labels == tissue for tissue in Tissue]).astype(float)
    shares[Tissue.EXOCERVIX] += (1 - hsil_share) * shares[Tissue.HSIL]
    shares[Tissue.HSIL] *= hsil_share
    return (shares * 255).astype(np.uint8)


def decide(shares, calibration=DEFAULT, **options):
    return grade_model_map(decide_labels(shares, calibration), shares, PIXEL_UM, calibration, **options)


def grade(labels, hsil_share=1.0, calibration=DEFAULT, **options):
    return decide(shares_of(labels, hsil_share), calibration, **options)[1]


def at(point):
    return replace(DEFAULT, operating_point=point)


def reasons(assessment):
    return [finding.reason for finding in assessment.findings]


def covers(finding, row, column):
    return shape_of(finding).contains(shapely.Point((column + 0.5) * PIXEL_UM, (row + 0.5) * PIXEL_UM))


@pytest.mark.parametrize("side", [2, 6, 10])
def test_a_certain_speck_does_not_outscore_a_doubtful_lesion(side):
    speck, lesion = strip(depth=200), strip(depth=200)
    speck[160 : 160 + side, 150 : 150 + side] = lesion[20:60, 100:200] = Tissue.HSIL
    assert grade(speck).score < grade(lesion, 0.5).score / 1.5


def test_a_loose_fragment_is_flagged():
    labels = np.pad(strip(), [(0, 160), (0, 0)], "edge")
    labels[220:245, 100:140] = Tissue.HSIL
    (finding,) = grade(labels).findings
    assert (finding.reason, finding.piece) == (Reason.DETACHED, 2)


def test_crumbs_add_up_to_one_finding_with_no_corridor_between_them():
    one, all_four = np.full((2, 200, 200), Tissue.GLASS, np.uint8)
    one[80:92, 80:92] = Tissue.HSIL
    corners = [(row, column) for row in (80, 112) for column in (80, 112)]
    for row, column in corners:
        all_four[row : row + 12, column : column + 12] = Tissue.HSIL
    point = at(grade(one).score + 0.05)
    assert grade(one, calibration=point).findings == ()
    (finding,) = grade(all_four, calibration=point).findings
    assert finding.grade == Grade.REVIEW and len(finding.outlines_um) == 4
    assert all(covers(finding, row + 6, column + 6) for row, column in corners)
    assert not any(
        covers(finding, *gap) for gap in [(86, 102), (102, 86), (102, 102), (118, 102), (102, 118)]
    )


@pytest.mark.parametrize(
    ("length_um", "share", "expected"),
    [
        (1500, 0.9, Reason.ABOVE_LOWER_THIRD),
        (1500, 0.7, Reason.UNCONVINCING),
        (20_000, 0.97, Reason.ABOVE_LOWER_THIRD),
        (20_000, 0.9, Reason.UNCONVINCING),
    ],
)
def test_a_measured_focus_is_hsil_if_firm_and_otherwise_review(length_um, share, expected):
    labels = strip(length_um)
    labels[32:60, 100:160] = Tissue.HSIL
    assessment = grade(labels, share)
    assert (assessment.grade, reasons(assessment)) == (expected.grade, [expected])
    assert assessment.involvement == pytest.approx(0.7, abs=0.03)


def test_a_firm_focus_150_um_long_and_half_way_up_is_hsil():
    labels = strip()
    labels[40:60, 100:130] = Tissue.HSIL
    assessment = grade(labels, 0.9)
    assert (assessment.grade, assessment.involvement) == (Grade.HSIL, pytest.approx(0.5, abs=0.03))


def test_a_firm_focus_in_an_improbable_place_is_review():
    labels = strip()
    labels[32:60, 100:160] = Tissue.HSIL
    doubting = replace(DEFAULT, firm_probability=grade(labels).score + 0.01)
    assert reasons(grade(labels, calibration=doubting)) == [Reason.UNCONVINCING]


def test_a_focus_that_is_not_flagged_leaves_no_finding_and_no_hsil_in_the_map():
    labels = strip(6000)
    labels[20:60, 100:200] = labels[20:44, 800:815] = Tissue.HSIL
    first, second = grade(labels).findings
    decided, assessment = decide(shares_of(labels), at((first.suspicion + second.suspicion) / 2))
    assert [finding.x_um for finding in assessment.findings] == [first.x_um]
    assert (decided[:, :500] == labels[:, :500]).all()
    assert (decided[20:44, 800:815] == Tissue.EXOCERVIX).all()


def test_the_operating_point_and_not_the_likeliest_class_decides():
    labels = strip()
    labels[20:60, 100:200] = Tissue.HSIL
    unsure = grade(labels, 0.45)
    assert reasons(unsure) == [Reason.NOT_BENIGN]
    assert 500 < unsure.findings[0].x_um < 1000
    for change, expected in ((-0.01, Grade.REVIEW), (0.01, Grade.NO_SIL)):
        assert grade(labels, 0.45, at(unsure.suspicion + change)).grade == expected


def test_a_basal_band_raises_no_suspicion():
    labels = strip()
    labels[50:60, 20:-20] = Tissue.HSIL
    assessment = grade(labels, calibration=at(0.05))
    assert (assessment.grade, reasons(assessment)) == (Grade.LSIL, [Reason.WITHIN_LOWER_THIRD])
    assert assessment.score < 0.01


@pytest.mark.parametrize(("share", "expected"), [(0.45, Grade.REVIEW), (0.9, Grade.HSIL)])
@pytest.mark.parametrize("column", [130, 440])
def test_a_finding_opens_on_its_most_suspect_cells_and_reaches_both_ends(share, expected, column):
    labels, hsil_share = strip(3000), np.full(640, share)
    labels[20:60, 100:500], hsil_share[column : column + 30] = Tissue.HSIL, share + 0.1
    (finding,) = grade(labels, hsil_share).findings
    assert finding.grade == expected
    assert column < finding.x_um / PIXEL_UM < column + 30 and 20 < finding.y_um / PIXEL_UM < 60
    assert shape_of(finding).bounds[::2] == pytest.approx((500, 2500), abs=25)


def test_two_lesions_are_two_findings_in_order_of_score():
    labels = strip(6000)
    labels[20:60, 100:300] = labels[20:60, 700:780] = Tissue.HSIL
    assessment = grade(labels, np.where(np.arange(1240) < 500, 0.35, 0.6))
    first, second = assessment.findings
    assert (first.number, second.number) == (1, 2)
    assert 3500 < first.x_um < 3900 and 500 < second.x_um < 1500
    assert assessment.score == pytest.approx(first.suspicion) and first.suspicion > second.suspicion


def test_the_headline_is_one_findings_and_the_profile_is_not_clipped_to_it():
    labels = strip(6000)
    labels[38:60, 100:150] = labels[20:60, 600:650] = Tissue.HSIL
    assessment = grade(labels, np.where(np.arange(1240) < 500, 1, 0.7))
    assert reasons(assessment) == [Reason.ABOVE_LOWER_THIRD, Reason.UNCONVINCING]
    (profile,) = assessment.profiles
    assert assessment.involvement == assessment.findings[0].involvement == pytest.approx(0.55, abs=0.03)
    assert profile.height[profile.x_um < 2500].max() == pytest.approx(assessment.involvement, abs=0.03)
    assert profile.height.max() == pytest.approx(1, abs=0.03)


def level(angle, lesions):
    """A piece of tissue, turned by so many degrees, with a lesion 300 µm long from each of these columns."""
    labels = strip(2000, depth=160)
    for column in lesions:
        labels[20:60, column : column + 60] = Tissue.HSIL
    labels = np.pad(labels, 60, "edge")
    turn = cv2.getRotationMatrix2D((280, 180), angle, 1)
    return cv2.warpAffine(labels, turn, (560, 360), flags=cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE)


@pytest.mark.parametrize("angle", [0, 7, -12])
def test_the_same_place_on_a_second_level_is_a_repeat_and_comes_later(angle):
    labels = np.hstack([level(0, [60]), level(angle, [60, 320])])
    findings = grade(labels, np.repeat([0.6, 0.5, 0.35], [560, 280, 280])).findings
    assert [(each.x_um // 1400, each.is_repeat) for each in findings] == [(0, False), (3, False), (2, True)]
    assert findings[2].suspicion > findings[1].suspicion


def test_a_lesion_on_an_unlike_piece_is_no_repeat():
    other = level(0, [60])
    other[200:] = Tissue.GLASS
    assert [each.is_repeat for each in grade(np.hstack([level(0, [60]), other])).findings] == [False, False]


def test_low_grade_change_has_two_examples_and_its_whole_length():
    labels = strip(9000)
    for column, width in ((100, 30), (500, 120), (900, 40), (1300, 100)):
        labels[20:60, column : column + width] = Tissue.LSIL
    assessment = grade(labels)
    assert (assessment.grade, reasons(assessment)) == (Grade.LSIL, [Reason.LOW_GRADE] * 2)
    assert sorted(each.length_um for each in assessment.findings) == pytest.approx([500, 600], abs=40)
    assert [each.suspicion for each in assessment.findings] == [None, None]
    assert len(assessment.low_grade_outlines) == 4
    # An extent is the longer side, and the shortest stretch is deeper than it is long.
    assert assessment.low_grade_length_um == pytest.approx(200 + 600 + 200 + 500, rel=0.1)


@pytest.mark.parametrize("where", [np.s_[-24:-20, 20:-20], np.s_[100:-20, 20:24], np.s_[150:160, 150:160]])
def test_a_rim_or_a_speck_is_no_low_grade_change(where):
    labels = strip(depth=200)
    labels[where] = Tissue.LSIL
    assert grade(labels).grade == Grade.NO_SIL


def test_doubt_about_stroma_is_no_low_grade_change():
    shares = shares_of(strip(depth=200))
    shares[Tissue.LSIL] = shares[Tissue.STROMA] // 5
    shares[Tissue.STROMA] -= shares[Tissue.LSIL]
    assert decide(shares)[1].grade == Grade.NO_SIL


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


def test_unread_tissue_is_one_finding_and_the_last_that_is_flagged():
    labels = strip(9000)
    labels[20:60, 1200:1260], labels[20:60, 1500:1600] = Tissue.HSIL, Tissue.LSIL
    unread = np.zeros_like(labels)
    unread[20:60, 100:200], unread[20:60, 400:500], unread[20:60, 700:820] = BLURRED, BLURRED, INKED
    assessment = grade(labels, 0.4, unread=unread)
    assert reasons(assessment) == [Reason.NOT_BENIGN, Reason.OUT_OF_FOCUS, Reason.LOW_GRADE]
    gap = assessment.findings[1]
    assert (len(gap.outlines_um), gap.length_um) == (3, pytest.approx(1600, abs=30))
    assert assessment.suspicion == 1 > assessment.score


@pytest.mark.parametrize(
    ("top", "side", "reason", "expected"),
    [
        (20, 40, BLURRED, Grade.REVIEW),
        (20, 10, BLURRED, Grade.NO_SIL),
        (160, 40, INKED, Grade.NO_SIL),
        (130, 110, BLURRED, Grade.NO_SIL),
        (130, 110, INKED, Grade.REVIEW),
    ],
)
def test_unread_tissue_forbids_a_low_grade_where_it_could_hold_epithelium(top, side, reason, expected):
    labels = strip(3000, depth=300)
    unread = np.zeros_like(labels)
    unread[top : top + side, 200 : 200 + side] = reason
    assessment = grade(labels, unread=unread)
    assert assessment.grade == expected
    assert assessment.assessed_share == pytest.approx(1 - side**2 / (600 * 340))


@given(
    width=st.integers(8, 100), top=st.integers(20, 45), share=st.floats(0.1, 1), point=st.floats(0.01, 0.99)
)
def test_the_score_alone_decides_whether_a_slide_is_flagged(width, top, share, point):
    labels = strip()
    labels[top:60, 100 : 100 + width] = Tissue.HSIL
    assessment = grade(labels, share, at(point))
    assert assessment.score == grade(labels, share).score
    assert (assessment.grade in (Grade.HSIL, Grade.REVIEW)) == (assessment.score >= point)


@given(width=st.integers(4, 80), more=st.integers(0, 40), share=st.floats(0.1, 0.9), surer=st.floats(0, 0.1))
def test_more_or_surer_high_grade_tissue_never_scores_lower(width, more, share, surer):
    less, most = strip(), strip()
    less[20:46, 100 : 100 + width] = most[20:46, 100 : 100 + width + more] = Tissue.HSIL
    assert grade(most, share + surer).score >= grade(less, share).score - 1e-3


@given(
    shape=st.tuples(st.integers(1, 250), st.integers(1, 250)),
    grain=st.integers(4, 80),
    seed=st.integers(0, 9999),
    point=st.floats(0.02, 0.6),
)
def test_any_probabilities_get_a_consistent_assessment(shape, grain, seed, point):
    random = np.random.default_rng(seed)
    coarse = random.random((shape[0] // grain + 2, shape[1] // grain + 2, 8), np.float32)
    odds = np.exp(12 * (cv2.resize(coarse, shape[::-1]) + 0.4 * random.random(8))).transpose(2, 0, 1)
    decided, assessment = decide((255 * odds / odds.sum(axis=0)).astype(np.uint8), at(point))
    findings, flagged = assessment.findings, [each for each in assessment.findings if each.is_flagged]

    assert decided.shape == shape and 0 <= assessment.score <= 1
    assert bool(flagged) == (assessment.score >= point and bool(assessment.pieces))
    assert assessment.grade in ([findings[0].grade] if findings else [Grade.NO_SIL, Grade.INSUFFICIENT])
    assert [each.number for each in findings] == list(range(1, len(findings) + 1))
    assert list(findings[: len(flagged)]) == flagged and len(findings) <= len(flagged) + 2
    assert all(point - 1e-6 <= each.suspicion <= assessment.score + 1e-6 for each in flagged)
    assert assessment.grade != Grade.HSIL or assessment.involvement > 1 / 3
    assert assessment.hsil_length_um <= assessment.assessed_length_um
