"""What a sign-out teaches."""

import pytest
import shapely

from cervipath.domain.diagnosis import Diagnosis
from cervipath.domain.tissue import Tissue
from cervipath.review.log import parse_review
from cervipath.tissue_maps.painted import TrainingImage
from cervipath.workflows.lessons import ReviewedImage, with_lessons

SIGNED = {"reviewer": "A", "time": "2026-03-01T09:30:00+01:00"}


def reviewed(name, diagnosis=None, slides=1, read=1.0, **more):
    decisions = (
        [{"diagnosis": diagnosis, "case_slides": slides, "comment": "", **SIGNED}] if diagnosis else []
    )
    review = parse_review({"format_version": 2, "decisions": decisions, **more})
    return ReviewedImage(TrainingImage(name, None, [], None, "p"), review, read)


@pytest.mark.parametrize(
    ("said", "taught"),
    [
        ("Negative", Diagnosis.NORMAL),
        ("HSIL (CIN3)", Diagnosis.HSIL),
        ("AIS", None),
        ("Awaiting p16 or levels", None),
    ],
)
def test_only_a_final_squamous_diagnosis_teaches(said, taught):
    assert with_lessons([reviewed("a", said)])[0].diagnosis == taught


@pytest.mark.parametrize("fault", [{"read": 0.1}, {"rescanned": True}])
def test_a_slide_that_was_not_read_or_has_changed_teaches_nothing(fault):
    assert with_lessons([reviewed("a", "Negative", **fault)])[0].diagnosis is None


def test_a_cases_hsil_is_sought_over_its_slides_together():
    first, second = with_lessons([reviewed(name, "HSIL (CIN2)", slides=2) for name in "ab"])
    assert first.diagnosis == Diagnosis.HSIL and first.case == second.case != ""


def test_a_case_with_a_slide_missing_teaches_no_hsil():
    assert [
        each.diagnosis for each in with_lessons([reviewed(n, "HSIL (CIN2)", slides=3) for n in "ab"])
    ] == [None] * 2


def test_a_reclassification_teaches_its_own_cells_and_a_dismissal_nothing():
    cells = shapely.box(0, 0, 9, 9)
    mark = {"grade": "HSIL", "reason": "detached", "x_um": 1, "y_um": 1, "class_name": "Stroma", **SIGNED}
    marks = [
        mark | {"action": each, "x_um": len(each), "teachable": cells.__geo_interface__}
        for each in ("reclassified", "dismissed")
    ]
    (taught,) = with_lessons([reviewed("a", marks=marks)])[0].annotations
    assert taught.tissue == Tissue.STROMA and taught.geometry.equals(cells)
