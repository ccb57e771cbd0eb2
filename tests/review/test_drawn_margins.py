"""However a margin is drawn, or left undrawn, it is not clear while HSIL reaches the cut."""

from pathlib import Path

import numpy as np
import pytest
import shapely
from PIL import Image

from cervipath import grade_cohort, load_results, measure_cohort
from cervipath.domain.assessment import Grade
from cervipath.phantom.biopsy import make_biopsy
from cervipath.reports.grades.cohort import write_cohort
from cervipath.results.folder_names import case_report_path
from cervipath.review.drawn import drawn_objects
from cervipath.slides.annotations import Annotation
from qupath_support import annotation, write_geojson

pytestmark = pytest.mark.filterwarnings("ignore::cervipath.CervipathWarning")


def line(x_um, kind="Endocervical margin"):
    return annotation(shapely.LineString([(x_um / 4, 25), (x_um / 4, 175)]), kind)


def box(kind, left_um, right_um):
    return annotation(shapely.box(left_um / 4, 38, right_um / 4, 100), kind)


BENIGN, HSIL = box("Normal", 100, 1500), box("HSIL", 1000, 1500)
DRAWN = {
    "glass_A": (BENIGN, HSIL, line(1560)),
    "outside_A": (BENIGN, HSIL, line(2400)),
    "named_A": (BENIGN, HSIL, line(100), line(1500) | {"properties": {"name": "Endocervical margin"}}),
    "misspelt_A": (BENIGN, HSIL, line(100), line(1500, "Endocervical marign")),
    "undrawn_A": (BENIGN, HSIL),
    "undrawn_B": (BENIGN, line(1500)),
    "missed_A": (BENIGN, box("Missed HSIL", 1000, 1500), line(1500)),
    "stroke_A": (BENIGN, HSIL, line(100), line(120, "HSIL")),
    "tumour_A": (BENIGN, HSIL, line(100), box("Tumor", 100, 300)),
    "sound_A": (BENIGN, HSIL, line(100)),
}


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    folder, rgb = tmp_path_factory.mktemp("margins"), np.full((200, 450, 3), 245, np.uint8)
    rgb[38:162, 25:375] = 200, 130, 180
    for name, features in DRAWN.items():
        Image.fromarray(rgb).save(folder / f"{name}.png", dpi=(25400 / 4,) * 2)
        write_geojson(folder / f"{name}.geojson", list(features))
    out = tmp_path_factory.mktemp("out")
    grade_cohort(folder, None, out, case_pattern="^([^_]+)_", workers=1)
    return out


@pytest.mark.parametrize(
    ("case", "status"),
    [
        *((each, "involved") for each in ("glass", "missed")),
        *((each, "not assessed") for each in ("outside", "named", "misspelt", "undrawn")),
        *((each, "uncertain") for each in ("stroke", "tumour")),
        ("sound", "clear"),
    ],
)
def test_every_table_and_page_agrees(out, case, status):
    results = load_results(out)
    assert set(results.margins[results.margins.slide.str.startswith(case)].status) == {status}
    assert results.cases.set_index("case").endocervical_margin[case] == status
    assert f"Endocervical margin: {status}" in (out / case_report_path(case)).read_text("utf-8")


def test_the_slide_that_lacks_the_line_is_named(out):
    assert "no such margin is drawn (undrawn_A.png)" in (out / case_report_path("undrawn")).read_text("utf-8")


def test_missed_hsil_makes_the_case_hsil_though_a_model_cleared_it(tmp_path):
    classifier_file = Path(__file__).parents[1] / "formats/version-2/classifier.json"
    make_biopsy(Grade.NO_SIL, 13, length_um=800).save(tmp_path / "1_a.tif", 1)
    (row,) = grade_cohort(
        tmp_path / "1_a.tif", classifier_file, tmp_path / "out", case_pattern="^(.)_", workers=1
    )
    drawn = [
        Annotation(shapely.box(0, 0, 800, 800), "Missed HSIL"),
        Annotation(shapely.LineString([(800, 0), (800, 800)]), "Deep margin"),
        Annotation(shapely.LineString([(9000, 0), (9000, 800)]), "Ectocervical margin"),
    ]
    (tmp_path / "out" / row.folder / "drawn.geojson").write_bytes(drawn_objects(drawn))
    assert write_cohort(tmp_path / "out")[0].grade != "HSIL"
    case = load_results(tmp_path / "out").cases.iloc[0]
    assert list(case[["grade", "deep_margin", "ectocervical_margin"]]) == ["HSIL", "involved", "not assessed"]


def test_outlined_ais_is_measured_to_its_margin_and_is_not_hsil(tmp_path):
    make_biopsy(Grade.NO_SIL, 13, length_um=800).save(tmp_path / "1_a.tif", 1)
    cut = shapely.LineString([(600, 0), (600, 900)])
    drawn = [annotation(shapely.box(400, 400, 590, 600), "AIS"), annotation(cut, "Deep margin")]
    write_geojson(tmp_path / "1_a.geojson", drawn)
    measure_cohort(tmp_path / "1_a.tif", tmp_path / "out", case_pattern="^(.)_", workers=1)
    case = load_results(tmp_path / "out").cases.iloc[0]
    assert (case.grade, case.slides_with_hsil, case.margin_notes) == (
        "Review",
        0,
        "Deep margin involved (AIS)",
    )
