"""What a signer never saw is not overruled by their signature."""

from dataclasses import replace

import pytest

from cervipath.domain.margins import Lesion
from cervipath.review.audit import audit_cases
from cervipath.review.events import Hold
from review_support import Bench, at, section

CIN3 = "HSIL (CIN3)"
CLEAR = [{"margin": "endocervical", "status": "clear"}]


def merge(bench, other):
    for name, slide in other.slides.items():
        bench.add(name, *slide.review.events)


def draw(bench, lesion, x):
    evidence = bench.slides["a"].evidence
    bench.change("a", evidence=replace(evidence, added=[*evidence.added, (lesion, at(x))]))


@pytest.mark.parametrize("act", [lambda b: b.diagnose("a", CIN3), lambda b: b.do(Hold)])
def test_a_colleagues_earlier_diagnosis_or_hold_reopens_the_case(act):
    mine, theirs = Bench(section("a")), Bench(section("a"))
    act(theirs)
    mine.sign("Negative")
    merge(mine, theirs)
    assert mine.case.state == "in review" and mine.taught != ["Normal"]
    mine.sign("Negative", reason="Seen together")
    assert mine.case.state == "signed out" and mine.taught == ["Normal"]


@pytest.mark.parametrize("act", [lambda b: draw(b, Lesion.CARCINOMA, 900), lambda b: b.mark("a", "accepted")])
def test_a_lesion_marked_after_a_negative_sign_out_reopens_it_and_teaches_nothing(act):
    bench = Bench(section("a", cut=900, HSIL=900))
    bench.sign("Negative")
    act(bench)
    assert bench.case.state == "in review" and bench.taught == [None]
    assert "involved" in bench.margins.values()
    bench.sign("Negative", reason="A mimic")
    assert bench.case.state == "signed out"


@pytest.mark.parametrize("lesion", [Lesion.HSIL, Lesion.CARCINOMA])
def test_a_statement_does_not_clear_a_lesion_drawn_since(lesion):
    bench = Bench(section("a", cut=900, HSIL=300))
    bench.sign(CIN3, margins=CLEAR)
    draw(bench, lesion, 900)
    assert bench.margins[lesion] == "involved"
    bench.sign(CIN3, margins=CLEAR, reason="It is a floater")
    assert bench.margins[lesion] == "clear"


def test_a_finding_accepted_after_its_slides_diagnosis_counts_at_the_margin():
    bench = Bench(section("a", cut=900, HSIL=300), section("b", cut=900, HSIL=900))
    bench.diagnose("b", "LSIL (CIN1)")
    bench.mark("b", "accepted")
    assert "margin" in bench.asked(CIN3)


def test_ais_does_not_hide_cin3():
    bench = Bench(section("a"))
    bench.sign("AIS")
    bench.diagnose("a", CIN3)
    assert bench.case.state == "in review" and "worse slide" in bench.asked("AIS")
    assert "worse slide" not in bench.asked("AIS", CIN3)


def test_a_rivals_involved_margin_stands():
    mine, theirs = Bench(section("a")), Bench(section("a"))
    mine.sign("Invasive")
    theirs.sign("AIS", margins=[{"margin": "deep", "lesion": "AIS", "status": "involved"}])
    merge(mine, theirs)
    assert mine.margins[Lesion.AIS] == "involved"


def test_a_rescan_hides_no_miss():
    bench = Bench(section("a"))
    bench.sign(CIN3)
    bench.rescan("a", "another")
    bench.change("a", automatic=section("a", HSIL=300).automatic)
    assert len(audit_cases([bench.case]).misses) == 1
    bench.sign(CIN3, reason="Scanned again")
    assert len(audit_cases([bench.case]).misses) == 1
