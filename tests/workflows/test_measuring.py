"""`cervipath measure`, from the slide to the results folder."""

import json
import shutil

import numpy as np
import pytest
import shapely
import tifffile

import cervipath
from cervipath import CervipathError, Grade
from cervipath.cli.main import main
from cervipath.phantom.biopsy import make_biopsy
from cervipath.results.folder_names import RESULT_FILE
from cervipath.slides.annotations import Annotation
from cohort_support import table
from qupath_support import annotation, write_geojson

MARGIN = annotation(shapely.LineString([(5, 5), (5, 100)]), "Deep margin")


@pytest.fixture
def biopsy(tmp_path):
    (tmp_path / "in").mkdir()
    make_biopsy(Grade.HSIL, 3, length_um=800).save(tmp_path / "in/1_a.tif", 1.0)
    return tmp_path / "in/1_a.tif"


def test_a_slide_is_measured_and_is_graded_once_its_lesion_is_outlined(biopsy, tmp_path, capsys):
    out = tmp_path / "out"
    write_geojson(biopsy.with_suffix(".geojson"), [MARGIN])
    with pytest.raises(SystemExit, match="0"):
        main(["measure", str(biopsy), "--out", str(out), "--case-pattern", "^(.)_"])
    assert "Measured, not graded" in capsys.readouterr().out
    (row,), (case,) = table(out / "summary.csv"), table(out / "cases.csv")
    assert [row[name] for name in ("grade", "score", "involvement", "error")] == [""] * 4
    assert (case["grade"], case["deep_margin"]) == ("", "not assessed")
    folder = out / row["folder"]
    assert not np.isin(tifffile.imread(folder / "labels.tif"), (0, 1)).any()
    for page in (out / "index.html", folder / "report.html", *out.glob("case-reports/*")):
        assert "Measured, not graded" in page.read_text("utf-8")
    assert cervipath.load_results(out).slides.grade.isna().all()
    (tmp_path / "truth.csv").write_text("slide,diagnosis\n1_a,HSIL")
    with pytest.raises(CervipathError, match="measured, not graded"):
        cervipath.evaluate(out, tmp_path / "truth.csv")
    with pytest.raises(CervipathError, match="holds a measurement"):
        cervipath.grade_cohort(biopsy, None, out)

    written = (folder / RESULT_FILE).stat().st_mtime_ns
    cervipath.measure_cohort(biopsy, out)
    assert (folder / RESULT_FILE).stat().st_mtime_ns == written
    write_geojson(biopsy.with_suffix(".geojson"), [annotation(shapely.box(0, 0, 900, 900), "Missed HSIL")])
    assert cervipath.measure_cohort(biopsy, out)[0].grade in (Grade.HSIL, Grade.REVIEW)


def test_a_measurement_does_not_overwrite_a_models_grade(biopsy, tmp_path):
    (tmp_path / RESULT_FILE).write_text(json.dumps({"provenance": {"classifier_sha256": "5e"}}))
    with pytest.raises(CervipathError, match="a grade from a classifier"):
        cervipath.measure_slide(biopsy, out=tmp_path)


@pytest.mark.parametrize(
    "mark",
    [(shapely.Point(9, 9), "HSIL"), (shapely.box(0, 0, 99, 99), None), (shapely.box(-99, 0, -9, 99), "LSIL")],
)
def test_a_mark_that_may_be_a_lesion_is_not_passed_over(biopsy, mark):
    with pytest.raises(CervipathError, match="may mark a lesion"):
        cervipath.measure_slide(biopsy, annotations=[Annotation(*mark)])


def test_a_lasso_on_real_skin_is_graded_and_an_unmarked_slide_clears_nothing(shared_data, tmp_path):
    slides = [shutil.copy(shared_data / "slides/skin.svs", tmp_path / f"1_{name}.svs") for name in "ab"]
    plain = cervipath.measure_slide(slides[0])
    assert plain.grade is None and plain.assessment.squamous_present
    profile = max(plain.assessment.profiles, key=lambda each: len(each.x_um))
    middle = len(profile.x_um) // 2
    centre = np.array([profile.x_um[middle], profile.y_um[middle]]) / plain.pixel_width_um
    lasso = Annotation(shapely.Point(centre).buffer(500), "CIN3")
    outlined = cervipath.measure_slide(slides[0], annotations=[lasso])
    assert outlined.grade == Grade.HSIL and outlined.involvement > 0.8

    write_geojson(tmp_path / "1_a.geojson", [annotation(lasso.geometry, "LSIL"), MARGIN])
    cervipath.measure_cohort(slides, tmp_path / "out", case_pattern="^(.)_", workers=1)
    (case,) = table(tmp_path / "out/cases.csv")
    assert [row["grade"] for row in table(tmp_path / "out/summary.csv")] == ["", "LSIL"]
    assert (case["grade"], case["deep_margin"]) == ("", "not assessed")
