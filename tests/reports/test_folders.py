import csv
import json
import re
import shutil
import unicodedata
from urllib.parse import unquote

import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st

from cervipath.domain.assessment import Grade, Reason
from cervipath.domain.tissue import Tissue
from cervipath.reports.grades.cohort import write_cohort
from cervipath.reports.grades.loading import load_results
from cervipath.results.folder_names import folder_name
from cervipath.results.record import result_record
from cervipath.results.slide_folder import write_failure
from cervipath.support.errors import CervipathError


def list_with_failure(out, name, error):
    write_failure(out / folder_name(name), name, error)
    return write_cohort(out)


def summary(out):
    with (out / "summary.csv").open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_a_slides_folder_holds_its_record_and_label_map(write, graded):
    folder, (result, _) = write(), graded()
    assert {path.name for path in folder.iterdir()} == {
        "result.json",
        "objects.geojson",
        "labels.tif",
        "pictures.zip",
        "report.html",
    }
    assert json.loads((folder / "result.json").read_bytes()) == result_record(result)
    with tifffile.TiffFile(folder / "labels.tif") as tiff:
        page = tiff.pages.first
        assert np.array_equal(page.asarray(), result.labels)
        assert page.get_resolution(tifffile.RESUNIT.MICROMETER) == pytest.approx((1 / 4, 1 / 4))
        assert tuple(page.colormap[:, Tissue.HSIL] >> 8) == Tissue.HSIL.color


def test_a_half_rewritten_folder_is_not_taken_for_a_result(write, tmp_path):
    folder = write()
    (folder / "labels.tif").unlink()
    (folder / "labels.tif").mkdir()
    with pytest.raises(CervipathError, match=r"Cannot write .*labels\.tif"):
        write(reasons=())
    assert write_cohort(tmp_path) == []


@given(
    st.one_of(st.text(), st.sampled_from(["con", "NUL.svs", "..", "a. ", "é" * 300, "𠀀" * 300, "a/b\\c:d"]))
)
def test_folder_names_are_legal_and_distinct(name):
    folder = folder_name(name)
    assert re.fullmatch(r"\w[\w-]*-[0-9a-f]{12}", folder)
    assert len(folder.encode()) < 255
    alike = {name, name.upper(), name.lower(), f"{name} ", f"{name}.", unicodedata.normalize("NFD", name)}
    assert len({unicodedata.normalize("NFD", folder_name(each)).casefold() for each in alike}) == len(alike)


def test_slides_are_listed_worst_first_with_links_that_work(write, tmp_path):
    write("normal é #1.svs", ())
    write("low", [Reason.LOW_GRADE])
    write("bare", (), grade=Grade.INSUFFICIENT, score=0.0)
    write("doubtful", [Reason.TORN])
    write("high", score=0.8)
    write("higher", score=0.9)
    list_with_failure(tmp_path, "broken", "It is truncated.")
    rows = summary(tmp_path)
    assert list(rows[0].items())[:4] == [
        ("slide", "higher"),
        ("grade", "HSIL"),
        ("score", "0.9"),
        ("involvement", "0.6"),
    ]
    assert [row["slide"] for row in rows] == [
        "higher",
        "high",
        "doubtful",
        "broken",
        "low",
        "normal é #1.svs",
        "bare",
    ]
    page = (tmp_path / "index.html").read_text("utf-8")
    assert [(tmp_path / unquote(link)).is_file() for link in re.findall('href="(.*?)"', page)] == [True] * 6
    assert "It is truncated." in page


def test_a_failure_hides_an_earlier_grade_until_the_slide_is_graded_again(write, tmp_path):
    folder = write(reasons=())
    list_with_failure(tmp_path, "a.svs", "It is truncated.")
    write_cohort(tmp_path)
    assert [(row["grade"], row["error"]) for row in summary(tmp_path)] == [("", "It is truncated.")]
    loaded = load_results(folder)
    assert loaded.slides["grade"].isna().all()
    assert loaded.profiles.empty

    write()
    assert [(row.grade, row.error) for row in write_cohort(tmp_path)] == [(Grade.HSIL, None)]


@pytest.mark.parametrize("name", ["=1+1", "+a", "-a", "@SUM(A1)", " =a", "\ta"])
def test_a_name_is_no_formula_in_the_table_but_loads_exactly(write, tmp_path, name):
    write(name)
    write_cohort(tmp_path)
    assert summary(tmp_path)[0]["slide"] == f"'{name}"
    assert list(load_results(tmp_path).slides["slide"]) == [name]


def test_names_and_errors_stay_text_in_the_index(write, tmp_path):
    write("<i>a")
    list_with_failure(tmp_path, "<i>b", "<i>c")
    assert re.findall("&lt;i&gt;(.)", (tmp_path / "index.html").read_text("utf-8")) == ["a", "b", "c"]


def test_a_file_name_that_is_not_unicode_is_spelt_out(write, tmp_path):
    write("caf\udce9.svs")
    assert [row.slide for row in list_with_failure(tmp_path, "\udcff", "\udcff")] == [
        "caf\\udce9.svs",
        "\\udcff",
    ]


def test_results_load_as_three_tables(write, tmp_path):
    write("NA", ())
    folder = write("007", [Reason.ABOVE_LOWER_THIRD, Reason.DETACHED])
    results = load_results(str(tmp_path))
    assert results.slides[["slide", "grade", "findings", "HSIL mm2"]].to_numpy().tolist() == [
        ["007", "HSIL", 2, 0.036],
        ["NA", "No SIL", 0, 0.036],
    ]
    assert results.findings["reason"].tolist() == ["above lower third", "detached"]
    assert results.findings["thickness_um"].tolist() == pytest.approx([300, np.nan], nan_ok=True)
    assert results.profiles.query("slide == '007' and height > 0")["x_um"].tolist() == [200, 300, 400]
    assert load_results(folder).findings.equals(results.findings)

    columns = list(results.findings)
    shutil.rmtree(folder)
    assert list(load_results(tmp_path).findings) == columns


@pytest.mark.parametrize(
    ("content", "cause"),
    [('{"slide', "Cannot read"), ("{}", "names no slide"), ('{"format_version": 99}', "version 99")],
)
def test_an_unreadable_result_is_named(write, tmp_path, content, cause):
    (write() / "result.json").write_text(content)
    assert cause in write_cohort(tmp_path)[0].error
    assert cause in load_results(tmp_path).slides.error[0]


def test_a_folder_without_results_is_refused(tmp_path):
    with pytest.raises(CervipathError, match="no results"):
        load_results(tmp_path / "missing")
