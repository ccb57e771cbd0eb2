"""The reviews and reports of Cervipath 0.2 and 0.3 migrate whole."""

import html
import json
import re
import shutil
from pathlib import Path

import pytest

from cervipath import load_results
from cervipath.reports.grades.cohort import write_cohort
from cervipath.reports.grades.slide_folder import write_report
from cervipath.review.folder import read_review
from cervipath.review.log import parse_review


@pytest.fixture
def folder(tmp_path, version):
    out = shutil.copytree(Path(__file__).with_name(f"version-{version}") / "outlined", tmp_path / "out")
    (folder,) = out.iterdir()
    (folder / "case.txt").write_text("C1")
    return folder


def pictures(folder):
    return sorted(re.findall('href="(data:[^"]+)"', (folder / "report.html").read_text("utf-8")))


@pytest.mark.parametrize("version", [1, 2])
def test_every_picture_moves_into_its_file_once(folder):
    before = pictures(folder)
    write_report(folder)
    assert pictures(folder) == before != []
    page = (folder / "report.html").read_text("utf-8")
    assert "Finding 1: HSIL" in page and 'class="line base"' in page and 'class="scale" style' in page
    (folder / "report.html").unlink()
    write_report(folder)
    assert (folder / "report.html").read_text("utf-8") == page and "Ask Dr B" not in page


@pytest.mark.parametrize("version", [1, 2])
def test_every_entry_becomes_an_event_and_always_the_same_one(folder):
    stored, review = json.loads((folder / "review.json").read_bytes()), read_review(folder)
    assert len(review.events) == sum(
        len(stored.get(each, ())) for each in ("decisions", "marks", "dismissed")
    )
    written = json.dumps(review.document(), ensure_ascii=False)
    for each in stored["decisions"]:
        assert all(said in written for said in (each["comment"], each["reviewer"], each["time"]))
    assert parse_review(json.loads(written)) == review
    assert parse_review(stored | review.document()) == review


@pytest.mark.parametrize("version", [1])
def test_format_1_is_still_signed_out_with_its_dismissal(folder):
    results = load_results(folder.parent)
    assert list(results.cases.loc[0, ["state", "diagnosis"]]) == ["signed out", "LSIL (CIN1)"]
    assert (results.findings.mark[0], results.slides.comment[0]) == ("dismissed", "Tangential")


@pytest.mark.parametrize("version", [2])
def test_format_2_is_amended_and_gains_no_figure_that_was_not_signed(folder):
    (row,) = write_cohort(folder.parent)
    assert (row.diagnosis, row.p16, row.reviewer) == ("HSIL (CIN3)", "block positive", "Dr Ünal")
    page = next(folder.parent.glob("case-reports/*")).read_text("utf-8")
    assert html.unescape(re.search('<pre id="text">(.*?)</pre>', page, re.S)[1]).splitlines() == [
        "AMENDED REPORT. Reason: not recorded",
        "Case C1, 1 slide",
        "Diagnosis: High-grade squamous intraepithelial lesion (HSIL, CIN3)",
        "Transformation zone: present",
        "p16: block positive",
        "Comment: On levels",
        "Amended by Dr Ünal, 2026-03-04 09:30",
    ]
    assert "At first" in page and "Ask Dr B" not in page and read_review(folder).marks[0].teachable
