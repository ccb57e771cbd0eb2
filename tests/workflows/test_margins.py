"""Margins, from outlines whose distances are known. The images are 1 mm wide, at 4 µm/px."""

import json

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from cervipath import CervipathWarning, grade_cohort, load_results
from cervipath.domain.margins import Margin, margin_named
from cervipath.grading.margins import measure_margin
from cervipath.reports.grades.cohort import write_cohort
from cohort_support import table
from qupath_support import annotation, write_geojson


def section(path, hsil_um, **margins_um):
    """HSIL between two x, and an upright line for each margin."""
    rgb = np.full((150, 250, 3), 245, np.uint8)
    rgb[15:] = 200, 120, 180
    path.parent.mkdir(exist_ok=True)
    Image.fromarray(rgb).save(path, dpi=(25400 / 4,) * 2)
    shapes = [annotation(shapely.box(0, 15, 250, 65), "Normal")]
    if hsil_um:
        shapes.append(annotation(shapely.box(hsil_um[0] / 4, 25, hsil_um[1] / 4, 65), "HSIL"))
    for name, x in margins_um.items():
        shapes.append(annotation(shapely.LineString([(x / 4, 0), (x / 4, 150)]), f"{name} margin"))
    write_geojson(path.with_suffix(".geojson"), shapes)


def graded(folder):
    grade_cohort(folder / "in", None, folder / "out", case_pattern="^(.)_", workers=1)
    return folder / "out"


def test_a_case_has_the_closest_of_each_margin(tmp_path):
    section(tmp_path / "in/1_a.png", (300, 600), Ectocervical=20, Endocervical=900)
    section(tmp_path / "in/1_b.png", (500, 880), Ectocervical=20, Endocervical=900)
    section(tmp_path / "in/1_c.png", None, Ectocervical=20)
    out = graded(tmp_path)
    margins = load_results(out).margins.set_index(["slide", "margin"])
    assert margins.distance_um["1_a.png", "endocervical"] == pytest.approx(300, abs=12)
    assert list(margins.status[:, "endocervical"].sort_index()) == ["clear", "involved"]
    assert np.isnan(margins.distance_um["1_c.png", "ectocervical"])
    (case,) = table(out / "cases.csv")
    assert (case["ectocervical_margin"], case["endocervical_margin"]) == ("clear", "involved")
    assert float(case["ectocervical_distance_um"]) == pytest.approx(280, abs=12)
    assert case["slides_with_hsil"] == "2" and float(case["longest_hsil_um"]) == pytest.approx(380, abs=30)
    assert "Endocervical margin: involved" in next(out.glob("case-reports/*")).read_text("utf-8")


def test_a_dismissed_finding_does_not_count(tmp_path):
    section(tmp_path / "in/1_a.png", (500, 880), Endocervical=900)
    out = graded(tmp_path)
    (folder,) = out.glob("1_a*")
    finding = json.loads((folder / "result.json").read_bytes())["findings"][0]
    mark = finding | {"x_um": 690, "y_um": 180, "action": "dismissed"}
    mark |= {"reviewer": "A", "time": "2026-03-01T09:30:00+01:00"}
    (folder / "review.json").write_text(json.dumps({"format_version": 2, "marks": [mark]}))
    write_cohort(out)
    assert [row["status"] for row in table(out / "margins.csv")] == ["clear"]


def test_a_margin_of_no_known_kind_is_not_passed_over(tmp_path):
    section(tmp_path / "in/1_a.png", (500, 880), Left=900)
    with pytest.warns(CervipathWarning, match="Left margin"):
        graded(tmp_path)


@pytest.mark.parametrize("name", ["Deep margin", "margin: DEEP", "Deep (stromal) margin", "radial_margin"])
def test_a_margin_is_known_however_it_is_spelt(name):
    assert margin_named(name) == Margin.DEEP


PLACES = st.lists(st.integers(0, 900), max_size=3)


@given(PLACES, PLACES)
def test_a_margin_is_clear_only_if_nothing_doubtful_is_nearer_than_the_hsil(hsil, doubtful):
    line = shapely.LineString([(0, 0), (0, 100)])
    shapes = ([shapely.box(x, 10, x + 50, 50) for x in each] for each in (hsil, doubtful))
    found, nearest = measure_margin(Margin.DEEP, line, *shapes), min(hsil, default=np.inf)
    assert found.distance_um == min(hsil, default=None)
    assert (found.status == "involved") == (nearest <= 50)
    assert (found.status == "clear") == (nearest > 50 and min(doubtful, default=np.inf) >= nearest)
