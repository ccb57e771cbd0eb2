"""The evidence that comes with a grade."""

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cervipath.domain.assessment import Grade
from cervipath.domain.tissue import Tissue
from cervipath.grading.rule import grade_label_map
from grading import label_shapes as shapes
from grading.label_shapes import GLAND, GLASS, HSIL, NORMAL, STROMA, Scene


def two_pieces(pixel):
    """Normal on the left. On the right, a focus 300 µm long rises 160 µm into epithelium 200 µm thick."""
    labels = np.full((1000 // pixel, 3000 // pixel), GLASS, np.uint8)
    for tissue, left, top, right, bottom in [
        (STROMA, 100, 400, 1100, 900),
        (NORMAL, 100, 200, 1100, 400),
        (GLAND, 400, 600, 600, 700),
        (STROMA, 1600, 400, 2800, 900),
        (NORMAL, 1600, 200, 2800, 400),
        (HSIL, 2000, 240, 2300, 400),
    ]:
        labels[top // pixel : bottom // pixel, left // pixel : right // pixel] = tissue
    return labels


@pytest.fixture(scope="module", params=[1, 4])
def assessment(request):
    return grade_label_map(two_pieces(request.param), request.param)


def test_a_finding_says_where_and_how_much(assessment):
    (finding,) = assessment.findings
    assert (finding.number, finding.piece, finding.pattern) == (1, 2, "CIN3")
    assert (finding.x_um, finding.length_um, finding.thickness_um) == pytest.approx((2150, 300, 200), abs=8)
    assert finding.involvement == pytest.approx(0.8, abs=0.02)
    assert finding.outline_um.min(axis=0) == pytest.approx([2000, 240], abs=8)
    assert assessment.hsil_length_um == pytest.approx(finding.length_um, abs=25)


def test_pieces_are_numbered_and_graded_apart(assessment):
    assert [(piece.number, piece.grade) for piece in assessment.pieces] == [(1, "No SIL"), (2, "HSIL")]
    assert [piece.area_mm2 for piece in assessment.pieces] == pytest.approx([0.7, 0.84], rel=0.01)
    assert [piece.assessed_length_um for piece in assessment.pieces] == pytest.approx([1000, 1200], abs=30)
    assert assessment.area_mm2[Tissue.HSIL] == pytest.approx(0.048)
    assert assessment.endocervix_present


def test_guides_lie_at_thirds_and_leave_out_cut_ends(assessment):
    for name, y in {"base": 400, "one_third": 333, "two_thirds": 267, "surface": 200}.items():
        points = np.concatenate(getattr(assessment.guides, name))
        assert points[:, 1] == pytest.approx(y, abs=12), name
        assert len(points) < 20


def test_the_profile_follows_the_focus(assessment):
    profile = assessment.profiles[1]
    assert profile.piece == 2
    assert profile.thickness_um == pytest.approx(200, abs=8)
    assert profile.height[abs(profile.x_um - 2150) < 140] == pytest.approx(0.8, abs=0.03)
    assert not profile.height[abs(profile.x_um - 2150) > 160].any()


def test_the_profile_shows_the_basal_band_beside_a_focus():
    scene = Scene()
    labels = shapes.painted(scene.layers(0.2), scene.box(300, 0, 200), HSIL)
    (profile,) = grade_label_map(labels, scene.pixel).profiles
    assert (profile.height.min(), profile.height.max()) == pytest.approx((0.2, 0.8), abs=0.04)


def test_the_length_of_a_curved_focus_follows_the_curve():
    assessment = grade_label_map(shapes.polyp(Scene(), 0.6), 4)
    assert assessment.findings[0].length_um == pytest.approx(2 * np.pi * (80 + 0.6 * 250), rel=0.05)
    assert assessment.hsil_length_um == pytest.approx(2 * np.pi * (80 + 250), rel=0.05)


def test_the_score_follows_the_grade_and_then_the_amount():
    scene = Scene()
    rising = [
        shapes.endocervix(scene),
        scene.layers(0, NORMAL),
        shapes.scattered(scene, 0.05, 0),
        scene.layers(0),
        scene.layers(0.25),
        shapes.fragment(scene),
        shapes.detached(scene, 1, NORMAL),
        shapes.focus(scene),
        scene.layers(0.5),
        scene.layers(1),
    ]
    assert (np.diff([grade_label_map(labels, scene.pixel).score for labels in rising]) > 0).all()


@settings(max_examples=150)
@given(
    shape=st.tuples(st.integers(1, 150), st.integers(1, 150)),
    pixel=st.floats(0.5, 25),
    grain=st.integers(1, 40),
    seed=st.integers(0, 9999),
)
def test_any_map_gets_a_consistent_assessment(shape, pixel, grain, seed):
    random = np.random.default_rng(seed)
    coarse = random.random((shape[0] // grain + 2, shape[1] // grain + 2, 8), np.float32)
    labels = (cv2.resize(coarse, shape[::-1]) + 0.4 * random.random(8)).argmax(axis=2)
    assessment = grade_label_map(labels, pixel)
    findings = assessment.findings

    assert 0 <= assessment.score <= 1
    assert (assessment.grade == Grade.HSIL) == (1 >= assessment.involvement > 1 / 3)
    assert assessment.grade in ([findings[0].grade] if findings else [Grade.NO_SIL, Grade.INSUFFICIENT])
    assert [finding.number for finding in findings] == list(range(1, len(findings) + 1))
    for finding in findings:
        assert assessment.pieces[finding.piece - 1].grade.rank <= finding.grade.rank
        assert 0 < finding.x_um < shape[1] * pixel + 4
        assert 0 < finding.y_um < shape[0] * pixel + 4
        assert 0 < finding.length_um <= np.pi * (np.hypot(*np.ptp(finding.outline_um, axis=0)) + 4 * pixel)
    if findings and findings[0].is_flagged:
        assert assessment.measured_involvement == findings[0].involvement
    assert assessment.hsil_length_um <= assessment.assessed_length_um + 1e-6
    for profile in assessment.profiles:
        assert ((profile.height >= 0) & (profile.height <= 1) & (profile.thickness_um > 0)).all()
        assert profile.height.max() <= max(assessment.involvement, 1 / 3) + 0.01
