"""What a diagnosis, or a statement, makes of a margin."""

from dataclasses import replace

import pytest
import shapely

from cervipath.review.slide import SlideFacts
from review_support import Bench, section


@pytest.mark.parametrize(
    ("diagnosis", "lesion"),
    [("HSIL (CIN3)", "HSIL"), ("CIN (ungraded)", "HSIL"), ("AIS", "AIS"), ("Invasive", "carcinoma")],
)
@pytest.mark.parametrize("names", ["a", "ab"])
def test_a_lesion_that_is_not_outlined_clears_no_margin_and_lsil_there_is_said(diagnosis, lesion, names):
    bench = Bench(*(section(name, cut=900, LSIL=1000) for name in names))
    assert "margin" in bench.asked(diagnosis)
    offered = bench.preview(bench.draft(diagnosis)).offered
    text = bench.sign(diagnosis, confirmed=offered).text
    assert bench.margins == {lesion: "not assessed", "LSIL": "involved"}
    assert "clear" not in text and "involved by LSIL" in text
    assert {each.status for some in bench.case.margins.of_slides for each in some} == {"not assessed"}


def test_each_lesion_has_its_own_margin_and_the_table_the_worst():
    bench = Bench(section("a", cut=900, HSIL=300, added={"AIS": 880}))
    bench.sign("AIS", "HSIL (CIN3)")
    assert bench.margins == {"AIS": "involved", "HSIL": "clear"}
    assert bench.case.margins.of_slides[0][0].status == "involved"


def test_a_slide_must_be_ruled_out_for_ais_since_nothing_looks_for_it():
    bench = Bench(section("a", cut=900, added={"AIS": 300}), section("b", cut=900))
    bench.sign("AIS")
    assert bench.margins == {"AIS": "not assessed"}
    bench.diagnose("b", "HSIL (CIN2)")
    bench.sign("AIS", "HSIL (CIN2)", reason="Looked at b")
    assert bench.margins["AIS"] == "clear"


def test_an_unreadable_slide_clears_nothing_and_is_not_credited_with_the_distance():
    case = Bench(section("a", cut=900, HSIL=300), SlideFacts("b")).case
    (margin,) = case.margins.of_case
    assert (margin.status, margin.slides, margin.nearest_slide) == ("not assessed", ("b",), "a")
    assert "has no result (b); the nearest measured is at 600 µm (a)" in case.text


def test_a_slide_diagnosed_with_hsil_must_show_it_though_another_does():
    bench = Bench(section("a", cut=900, HSIL=300), section("b", cut=900))
    assert bench.margins == {"HSIL": "clear"}
    bench.diagnose("b", "HSIL (CIN2)")
    assert bench.margins == {"HSIL": "not assessed"}


def test_a_missing_slide_of_a_signed_case_clears_nothing():
    bench = Bench(section("a", cut=900, HSIL=300), section("b", cut=900))
    bench.sign("HSIL (CIN2)")
    assert Bench(bench.slides["a"]).margins == {"HSIL": "not assessed"}


def test_low_grade_change_beyond_its_examples_is_seen_at_the_margin():
    slide = section("a", cut=900, LSIL=300)
    tinted = replace(slide, evidence=replace(slide.evidence, low_grade=shapely.box(100, 0, 900, 200)))
    assert Bench(tinted).margins["LSIL"] == "involved" and "LSIL" not in Bench(slide).margins


@pytest.mark.parametrize(
    ("stated", "status", "line"),
    [
        ({"status": "clear", "distance_mm": 1.5}, "clear", "clear, at 1.5 mm"),
        ({"status": "involved", "lesion": "HSIL"}, "involved", "involved by HSIL"),
        (
            {"status": "cannot be assessed", "reason": "diathermy"},
            "not assessed",
            "cannot be assessed (diathermy)",
        ),
    ],
)
@pytest.mark.parametrize("cut", [None, 300, 900])
def test_the_pathologists_statement_overrules(stated, status, line, cut):
    bench, margins = Bench(section("a", cut=cut, HSIL=300)), [{"margin": "endocervical", **stated}]
    assert ("margin" in bench.asked("HSIL (CIN2)", margins=margins)) == (cut == 300 and status == "clear")
    assert f"\nEndocervical margin: {line}\n" in bench.sign("HSIL (CIN2)", margins=margins).text
    assert bench.margins == {"HSIL": status} and bench.case.margins.of_slides[0][0].status == status


def test_a_statement_does_not_clear_a_slide_that_came_later():
    bench = Bench(section("a", HSIL=300))
    bench.sign("HSIL (CIN2)", margins=[{"margin": "endocervical", "status": "clear"}])
    assert Bench(bench.slides["a"], section("b", cut=900, HSIL=900)).margins == {"HSIL": "involved"}


def test_a_margin_that_was_clear_when_signed_is_pointed_out_once_it_is_not():
    bench = Bench(section("a", cut=900, HSIL=300))
    bench.sign("HSIL (CIN2)")
    bench.change("a", evidence=section("a", cut=900, HSIL=300, added={"HSIL": 900}).evidence)
    assert bench.case.worse_than_signed == ["Endocervical margin: involved by HSIL (a)"]
