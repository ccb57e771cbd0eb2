"""The test data's inputs that once gave a wrong result."""

import shutil

import pytest

import cervipath
from cervipath import CervipathError, Grade

pytestmark = pytest.mark.filterwarnings("ignore::cervipath.CervipathWarning")
FLAGGED = Grade.HSIL, Grade.REVIEW


@pytest.fixture
def faults(shared_data):
    return shared_data / "faults"


@pytest.mark.parametrize(
    ("name", "classifier", "grades", "reason"),
    [
        ("blur_real_4um.tif", "real", [Grade.REVIEW], "out of focus"),
        ("blur_real_6um.tif", "real", [Grade.REVIEW], "out of focus"),
        ("blur_one_piece_6um.tif", "real", [Grade.REVIEW], "out of focus"),
        ("blur_real_sharp.tif", "real", FLAGGED, None),
        ("pad_hsil_after.tif", "real", FLAGGED, None),
        ("pad_invasive_after.tif", "real", FLAGGED, None),
        ("dim70_real.tif", "real", FLAGGED, None),
        ("blackink_real.tif", "real", FLAGGED, None),
        ("grey_red_scalebar.tif", "synthetic", [Grade.REVIEW], "unfamiliar stain"),
        ("grey_plain.tif", "synthetic", [Grade.REVIEW], "unfamiliar stain"),
        ("black-fields.tif", "synthetic", [Grade.HSIL], None),
        ("wrong-size.tif", "synthetic", [Grade.REVIEW], "wrong scale"),
        ("dpi4800.jpg", "synthetic", list(Grade), None),
        ("planes.ome.tif", "synthetic", list(Grade), None),
        ("reuse/hsil.tif", "string-labels", FLAGGED, None),
    ],
)
def test_slides(faults, name, classifier, grades, reason):
    result = cervipath.grade_slide(faults / name, faults / f"{classifier}.json", pixel_size_um=1)
    assert result.grade in grades
    assert reason is None or reason in [each.reason for each in result.findings]


def test_one_pixels_shift(faults):
    one, other = (cervipath.grade_slide(faults / f"shift_{x}.tif", faults / "synthetic.json") for x in "ab")
    assert one.grade == other.grade
    assert one.involvement == pytest.approx(other.involvement, abs=0.1)


@pytest.mark.parametrize(("name", "count"), [("formats", 4), ("no-extension", 2), ("two_sheets.xlsx", 2)])
def test_every_input_is_graded(faults, tmp_path, name, count):
    rows = cervipath.grade_cohort(faults / name, faults / "synthetic.json", tmp_path, pixel_size_um=1)
    assert [row.error for row in rows] == [None] * count


@pytest.mark.parametrize(
    ("name", "cause"),
    [("second_scene.tif", "several scenes"), ("mrxs-without-folder/mirax.mrxs", "folder mirax")],
)
def test_refusals(faults, name, cause):
    with pytest.raises(CervipathError, match=cause):
        cervipath.open_slide(faults / name)


def test_a_namesake_takes_no_review(faults, tmp_path):
    out = shutil.copytree(faults / "namesake/res", tmp_path / "res", copy_function=shutil.copyfile)
    for folder in (out, *out.glob("*/")):
        folder.chmod(0o755)
    cervipath.grade_cohort(faults / "namesake/week2", faults / "namesake/old.json", out, pixel_size_um=1)
    slides = cervipath.load_results(out).slides
    assert len(slides) == 4
    assert slides.reviewed_grade.notna().tolist() == slides.slide.str.contains("replaced").tolist()
