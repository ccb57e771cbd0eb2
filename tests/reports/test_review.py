import json

import pytest

from cervipath import load_results
from cervipath.domain.assessment import Reason
from cervipath.reports.grades.cohort import write_cohort
from cervipath.reports.grades.slide_folder import write_report

SIGNED = {"reviewer": "Dr Ünal", "time": "2026-03-01T09:30:00+01:00"}
DISMISSAL = {"grade": "HSIL", "reason": "above lower third", "x_um": 300, "y_um": 400, **SIGNED}


def review(folder, grade, automatic, comment="", dismissed=()):
    decision = {"grade": grade, "automatic_grade": automatic, "comment": comment, **SIGNED}
    (folder / "review.json").write_text(json.dumps({"decisions": [decision], "dismissed": dismissed}))
    write_report(folder)
    return (folder / "report.html").read_text("utf-8")


def test_a_later_review_takes_the_place_of_an_earlier_one_in_the_report(write):
    folder = write()
    first = review(folder, "LSIL", "HSIL", r"<!--/review--> \1 <b>", [DISMISSAL])
    assert "Dr Ünal, 2026-03-01 09:30" in first and r"\1 &lt;b&gt;" in first
    assert "<title>a.svs: LSIL (CIN1)" in first and "Dismissed" in first
    second = review(folder, "HSIL", "HSIL")
    assert "<title>a.svs: HSIL (ungraded)" in second and r"\1" not in second


def test_grading_again_keeps_the_review_and_says_when_it_is_out_of_date(write, tmp_path):
    review(write(reasons=[Reason.LOW_GRADE]), "LSIL", "LSIL")
    assert "Review the slide again" in (write() / "report.html").read_text("utf-8")
    row = load_results(tmp_path).slides.iloc[0]
    assert list(row[["grade", "reviewed_grade", "grade_at_review"]]) == ["HSIL", "LSIL", "LSIL"]


def test_a_slide_sorts_by_the_worse_of_its_grades(write, tmp_path):
    write("low", [Reason.LOW_GRADE])
    review(write("missed", ()), "HSIL", "No SIL")
    review(write("overcalled"), "No SIL", "HSIL")
    assert [row.slide for row in write_cohort(tmp_path)] == ["overcalled", "missed", "low"]
    assert "Automatic grade" in (tmp_path / "index.html").read_text("utf-8")


@pytest.mark.parametrize("content", ["", "[]", '{"decisions": [{"grade": "CIN9"}]}'])
def test_a_damaged_review_is_named(write, tmp_path, content):
    (write() / "review.json").write_text(content)
    assert "review.json" in write_cohort(tmp_path)[0].error
