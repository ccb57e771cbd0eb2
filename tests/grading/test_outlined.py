"""Rough outlines on a drawn anatomy: a strip of mucosa whose top 300 µm is squamous epithelium."""

import numpy as np
import pytest
import shapely

from cervipath.domain.assessment import UNREAD, Grade, Reason
from cervipath.domain.margins import Margin
from cervipath.domain.result import Method, Provenance, SlideResult
from cervipath.domain.tissue import SKIPPED, Tissue
from cervipath.grading.outlined import measure_map
from cervipath.slides.annotations import Annotation
from cervipath.slides.slide import ArraySlide
from cervipath.workflows.drawing import LESIONS, draw, sorted_out
from cervipath.workflows.finishing import finish

CELL, SURFACE, BASE, LEFT, RIGHT = 5, 300, 600, 300, 3300
SHAPE = 300, 720
MISCALLS = Tissue.STROMA, Tissue.ENDOCERVIX, Tissue.IMMUNE, Tissue.ERYTHROCYTES
LASSO = shapely.box(2000, 150, RIGHT + 100, BASE + 150)
"""Loosely round the epithelium, as far as the cut."""


def cells(left, right, top=SURFACE, bottom=BASE):
    return np.s_[top // CELL : bottom // CELL, left // CELL : right // CELL]


def mucosa(called=Tissue.EXOCERVIX, *where):
    labels = np.full(SHAPE, SKIPPED, np.uint8)
    labels[cells(LEFT, RIGHT, SURFACE, 1300)] = Tissue.STROMA
    labels[cells(LEFT, RIGHT)] = Tissue.EXOCERVIX
    if where:
        labels[cells(*where)] = called
    return labels


def cut(x=RIGHT):
    return shapely.LineString([(x, 100), (x, 1400)]), "Endocervical margin"


def measured(labels, *drawn, unread=None):
    """One pixel is a micrometre."""
    slide = ArraySlide("a", np.broadcast_to(np.uint8(200), (1500, 3600, 3)), 1, 1)
    annotations = [Annotation(*each) for each in drawn]
    outlines, _ = sorted_out(slide, annotations)
    anatomy = [each for each in outlines if each.tissue not in LESIONS]
    found = measure_map(
        labels, CELL, *(draw(slide, each, SHAPE, CELL) for each in (outlines, anatomy)), unread
    )
    made = Provenance("anatomy", "5e" * 32, None, (), 1, CELL, False, "1", method=Method.MEASUREMENT)
    result = SlideResult(
        "a", 3600, 1500, 1, 1, found.labels, CELL, found.assessment, made, (), (), *found[2:]
    )
    return finish(result, slide, annotations, None)


def test_with_no_lesion_outlined_there_is_no_grade_and_no_clear_margin():
    result = measured(mucosa(Tissue.HSIL, 1000, 2000), (shapely.box(400, 300, 900, 600), "Normal"), cut())
    assert (result.grade, result.score, result.involvement, result.findings) == (None, None, None, ())
    assert set(np.unique(result.labels)) == {Tissue.EXOCERVIX, Tissue.STROMA, SKIPPED}
    assert np.median(result.assessment.profiles[0].thickness_um) == pytest.approx(300, abs=15)
    assert result.margins[0].status == "not assessed"


@pytest.mark.parametrize("spill", [0, 100, 280])
@pytest.mark.parametrize(("top", "involvement"), [(SURFACE - 200, 1), (450, 0.5)])
def test_what_spills_over_stroma_and_glass_is_trimmed_off(spill, top, involvement):
    deep = shapely.LineString([(0, 1300), (3600, 1300)]), "Deep margin"
    result = measured(mucosa(), (shapely.box(1000, top, 2000, BASE + spill), "CIN2"), deep)
    assert [each.grade for each in result.findings] == [Grade.HSIL] == [result.grade]
    assert result.involvement == pytest.approx(involvement, abs=0.05)
    assert result.margins[0][1:3] == ("clear", pytest.approx(700, abs=15))


def test_hsil_outlined_in_the_lower_third_alone_is_lsil():
    assert measured(mucosa(), (shapely.box(1000, 530, 2000, BASE), "HSIL")).grade == Grade.LSIL


@pytest.mark.parametrize("called", [*MISCALLS, Tissue.GLASS])
def test_hsil_that_the_model_calls_something_else_is_for_review_and_involves_the_margin(called):
    result = measured(mucosa(called, 1900, RIGHT), (LASSO, "HSIL"), cut())
    assert result.grade == Grade.REVIEW and "outlined as HSIL" in result.findings[0].sentence
    assert LASSO.contains(shapely.Point(result.findings[0].x_um, result.findings[0].y_um))
    assert result.margins[0].status == "involved"


@pytest.mark.parametrize("called", MISCALLS)
@pytest.mark.parametrize("top", [SURFACE, 450])
def test_the_miscalled_end_of_a_measured_lesion_still_reaches_the_margin(called, top):
    outline = shapely.box(2000, top, RIGHT, BASE)
    result = measured(mucosa(called, 2800, RIGHT, top), (outline, "HSIL"), cut())
    assert result.grade == Grade.HSIL and result.margins[0].status == "involved"
    assert any(each.grade == Grade.REVIEW and each.x_um > 2800 for each in result.findings)


def test_a_margin_that_only_trimmed_tissue_reaches_is_not_clear():
    result = measured(mucosa(Tissue.STROMA, RIGHT - 100, RIGHT), (LASSO, "HSIL"), cut())
    assert result.margins[0].status != "clear"


@pytest.mark.parametrize("called", MISCALLS)
def test_a_miscalled_base_does_not_bring_hsil_down_to_lsil(called):
    result = measured(mucosa(called, LEFT, RIGHT, 500), (shapely.box(1000, 450, 2000, BASE), "HSIL"))
    assert result.grade == Grade.REVIEW


@pytest.mark.parametrize("called", [Tissue.EXOCERVIX, Tissue.GLASS])
def test_unread_hsil_is_for_review_and_involves_the_margin(called):
    unread = np.zeros(SHAPE, np.uint8)
    unread[cells(1900, RIGHT)] = UNREAD.index(Reason.TOO_DARK) + 1
    result = measured(mucosa(called, 1900, RIGHT), (LASSO, "HSIL"), cut(), unread=unread)
    assert result.grade == Grade.REVIEW and result.findings[0].reason not in UNREAD
    assert result.margins[0].status == "involved"


@pytest.mark.parametrize("labels", [mucosa(), np.full(SHAPE, SKIPPED, np.uint8)])
@pytest.mark.parametrize("outline", [shapely.box(10, 10, 200, 200), shapely.box(900, 400, 902, 402)])
@pytest.mark.parametrize(("name", "grade"), [("HSIL", Grade.REVIEW), ("LSIL", Grade.LSIL)])
def test_an_outline_on_the_glass_or_of_a_speck_is_not_lost(labels, outline, name, grade):
    assert measured(labels, (outline, name)).grade == grade


def test_a_smaller_outline_of_normal_epithelium_does_not_clear_the_lasso_round_it():
    result = measured(mucosa(), (LASSO, "HSIL"), (shapely.box(1990, 290, RIGHT, BASE), "Normal"), cut())
    assert result.grade == Grade.REVIEW and result.margins[0].status == "involved"


def test_outlines_of_the_anatomy_overrule_the_model():
    epithelium = shapely.box(0, 100, 3600, BASE), "Normal"
    result = measured(
        mucosa(Tissue.IMMUNE, 1900, RIGHT), epithelium, (shapely.box(2200, 450, 3000, 700), "HSIL")
    )
    assert (result.grade, result.involvement) == (Grade.HSIL, pytest.approx(0.5, abs=0.05))
    stroma = shapely.box(LEFT, SURFACE, 1500, BASE), "Stroma"
    assert (measured(mucosa(), stroma).labels[cells(400, 1400)] == Tissue.STROMA).all()


@pytest.mark.parametrize(
    "ends", [[(3360, 100), (3360, 1400)], [(3590, 200), (3290, 1300)], [(3500, 400), (3500, 500)]]
)
@pytest.mark.parametrize(("right", "status", "distance"), [(RIGHT, "involved", 0), (2900, "clear", 400)])
def test_glass_is_no_clearance(ends, right, status, distance):
    line = shapely.LineString(ends), "Endocervical margin"
    result = measured(mucosa(), (shapely.box(2000, 200, right, BASE), "HSIL"), line)
    assert result.margins[0] == (
        Margin.ENDOCERVICAL,
        status,
        pytest.approx(distance, abs=15),
        result.margins[0][3],
    )


@pytest.mark.filterwarnings("ignore:.*off the image")
@pytest.mark.parametrize("x", [3700, 90_000])
def test_a_margin_off_the_image_is_not_assessed(x):
    result = measured(mucosa(), (shapely.box(1000, 200, 2000, BASE), "HSIL"), cut(x))
    assert result.margins[0][1:3] == ("not assessed", None)
