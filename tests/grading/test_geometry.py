"""The grade follows from the shape, whatever its angle, handedness, thickness and pixel size."""

import csv

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from cervipath.domain.assessment import Reason
from cervipath.grading.rule import Rule, grade_label_map
from grading import label_shapes as shapes
from grading.label_shapes import GLASS, HSIL, LSIL, NORMAL, STROMA, Scene, painted

scenes = st.builds(
    Scene,
    thickness=st.integers(80, 600),
    pixel=st.floats(3, 6),
    angle=st.integers(0, 359),
    mirrored=st.booleans(),
    seed=st.integers(0, 999),
)
levels = st.floats(0.15, 0.26) | st.floats(0.41, 1)


def grade(shape, *arguments, **scene):
    scene = Scene(**scene)
    return grade_label_map(shape(scene, *arguments), scene.pixel)


@pytest.mark.parametrize("shape", shapes.MEASURABLE, ids=lambda shape: shape.__name__)
@settings(max_examples=8)
@given(scene=scenes, level=levels)
def test_involvement_is_measured(shape, scene, level):
    assessment = grade_label_map(shape(scene, level), scene.pixel)
    assert assessment.grade == ("HSIL" if level > 1 / 3 else "LSIL")
    # Thin epithelium is drawn only to the nearest pixel.
    assert assessment.involvement == pytest.approx(level, abs=max(0.05, scene.pixel / scene.thickness))


@pytest.mark.parametrize("name", shapes.GRADED)
@settings(max_examples=6)
@given(scene=scenes)
def test_traps_get_a_right_grade(name, scene):
    shape, accepted = shapes.GRADED[name]
    assert grade_label_map(shape(scene), scene.pixel).grade in accepted.split("|")


@pytest.mark.parametrize("pixel", [1, 1.172, 1.7, 2, 10])
@pytest.mark.parametrize("level", [0.24, 0.44])
def test_fine_and_coarse_maps_agree(pixel, level):
    assessment = grade(shapes.speckled, level, pixel=pixel)
    assert assessment.involvement == pytest.approx(level, abs=0.03)
    assert assessment.assessed_length_um == pytest.approx(1600, rel=0.08)


def test_shared_thickness_cases(shared_data):
    folder = shared_data / "thickness-cases"
    cases = list(csv.DictReader((folder / "expected.csv").read_text().splitlines()))
    assert len(cases) == 36
    for case in cases:
        assessment = grade_label_map(Image.open(folder / case["map"]), float(case["pixel_size_um"]))
        assert assessment.grade in case["accepted_grades"].split("|"), case
        if case["involvement"]:
            assert assessment.involvement == pytest.approx(float(case["involvement"]), abs=0.05), case


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("small focus", Reason.ABOVE_LOWER_THIRD),
        ("detached high grade", Reason.DETACHED),
        ("overhanging flap", Reason.DETACHED),
        ("HSIL, cut tangentially", Reason.TANGENTIAL),
        ("gland", Reason.IN_GLAND),
        ("gland with a neck", Reason.IN_GLAND),
        ("torn", Reason.TORN),
        ("confetti", Reason.PATCHY),
        ("narrow focus", Reason.NARROW),
        ("rete pegs", Reason.WITHIN_LOWER_THIRD),
        ("low grade", Reason.LOW_GRADE),
    ],
)
def test_the_worst_finding_names_the_cause(name, reason):
    assert grade(shapes.GRADED[name][0]).findings[0].reason == reason


@pytest.mark.parametrize(("width", "expected"), [(90, "Review"), (110, "HSIL")])
@pytest.mark.parametrize("angle", [0, 30, 45])
def test_a_focus_must_span_100_um(width, expected, angle):
    assert grade(shapes.focus, width, angle=angle).grade == expected


def test_involvement_is_the_highest_level_that_spans():
    def stepped(scene):
        labels = painted(shapes.flat(scene, 0.4), scene.box(130, 0, 0.6 * scene.thickness), HSIL)
        return painted(labels, scene.box(50, 0, scene.thickness), HSIL)

    assert grade(stepped).involvement == pytest.approx(0.6, abs=0.02)


def test_thresholds_come_from_the_rule():
    assessment = grade_label_map(shapes.focus(Scene()), 4, rule=Rule(focus_span_um=200))
    assert assessment.grade == "Review"
    assert assessment.settings["focus_span_um"] == 200


def tile(*rows):
    return np.concatenate([np.full((height, 64), tissue) for tissue, height in rows])


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ([(GLASS, 8), (NORMAL, 20), (HSIL, 24), (STROMA, 12)], "HSIL"),
        ([(GLASS, 8), (NORMAL, 36), (HSIL, 8), (STROMA, 12)], "LSIL"),
        ([(NORMAL, 24), (HSIL, 28), (STROMA, 12)], "Review"),
        ([(NORMAL, 44), (HSIL, 8), (STROMA, 12)], "LSIL"),
        ([(GLASS, 8), (NORMAL, 26), (HSIL, 30)], "Review"),
        ([(HSIL, 8), (STROMA, 56)], "Review"),
        ([(LSIL, 64)], "LSIL"),
        ([(NORMAL, 64)], "No SIL"),
        ([(STROMA, 64)], "Insufficient"),
    ],
)
@pytest.mark.parametrize("turns", range(4))
def test_the_image_edge_is_neither_base_nor_surface(rows, expected, turns):
    assert grade_label_map(np.rot90(tile(*rows), turns), 4.688).grade == expected


@pytest.mark.parametrize("shape", [(3, 3), (4, 40), (8, 8), (64, 64)])
@pytest.mark.parametrize("pixel", [4.688, 20])
def test_a_map_of_nothing_but_hsil_is_never_cleared(shape, pixel):
    assert grade_label_map(np.full(shape, HSIL), pixel).grade == "Review"
