"""The rules of signing out, amending and holding."""

from dataclasses import replace

import pytest
from pydantic import ValidationError

from cervipath import CervipathError
from cervipath.review.events import Automatic, Hold, Note
from review_support import Bench, section


def test_negative_amended_to_cin3_is_as_if_cin3_at_first_and_is_marked():
    amended, direct = (Bench(section("a", cut=900, HSIL=900), section("b", cut=900)) for _ in range(2))
    first = amended.sign("Negative")
    assert amended.taught == ["Normal", "Normal"]
    with pytest.raises(CervipathError, match="reason"):
        amended.sign("HSIL (CIN3)")
    amended.sign("HSIL (CIN3)", reason="Levels"), direct.sign("HSIL (CIN3)")
    assert amended.margins == direct.margins == {"HSIL": "involved"}
    assert amended.taught == direct.taught == ["HSIL", "HSIL"]
    assert amended.case.text.startswith("AMENDED REPORT. Reason: Levels\n")
    assert amended.case.history[0].text == first.text and amended.case.state == "signed out"


def test_slides_diagnosed_negative_give_way_to_a_case_signed_as_hsil():
    bench = Bench(section("a", cut=900, HSIL=900), section("b", cut=900))
    bench.diagnose("a", "Negative"), bench.diagnose("b", "Negative")
    assert bench.case.state == "in review" and bench.asked("HSIL (CIN3)").count("milder slide") == 2
    bench.sign("HSIL (CIN3)")
    assert bench.margins == {"HSIL": "involved"} and "Normal" not in bench.taught


def test_a_dismissal_after_a_sign_out_changes_neither_text_nor_margin():
    bench = Bench(section("a", cut=900, HSIL=900), section("b", cut=900, HSIL=300))
    offered = bench.preview(bench.draft("HSIL (CIN2)")).offered
    signed = bench.sign("HSIL (CIN2)", confirmed=offered)
    bench.mark("a", "dismissed")
    assert bench.case.text == signed.text and "involved by HSIL (a)" in signed.text
    assert bench.margins == {"HSIL": "involved"} and bench.case.margins.of_slides[0][0].status == "involved"
    bench.sign("HSIL (CIN2)", reason="Tangential", confirmed=offered)
    assert bench.margins == {"HSIL": "clear"} and "involved" not in bench.case.text


def test_an_import_keeps_both_histories_and_two_sign_outs_need_an_amendment():
    mine, theirs = Bench(section("a", HSIL=300)), Bench(section("a", HSIL=300))
    signed = theirs.sign("LSIL (CIN1)", author="Dr B")
    mine.mark("a", "seen")
    mine.add("a", signed)
    assert (mine.case.text, mine.case.state, len(mine.slides["a"].review.marks)) == (
        signed.text,
        "signed out",
        1,
    )
    mine.add("a", Bench(section("a", HSIL=300)).sign("HSIL (CIN2)"))
    assert (mine.case.state, mine.case.diagnosis.name, mine.taught) == ("in review", "HSIL (CIN2)", [None])
    mine.sign("HSIL (CIN2)", reason="Agreed")
    assert (mine.case.state, len(mine.case.history)) == ("signed out", 3)


def test_a_slide_that_joins_or_leaves_a_signed_case_reopens_it():
    bench = Bench(section("a"), section("b"))
    bench.sign("Negative")
    assert "with 2 slides, and has 1" in Bench(bench.slides["a"]).case.stale[0]
    joined = Bench(*bench.slides.values(), section("c", HSIL=300))
    assert (joined.case.state, joined.case.stale) == ("in review", ["c: the sign-out does not cover it."])
    assert joined.taught[2] is None and joined.case.with_hsil == ["c"]


def test_a_diagnosis_stays_with_the_image_that_it_was_made_on():
    bench = Bench(section("a", HSIL=300), section("b"))
    bench.diagnose("a", "Negative")
    bench.rescan("a", "another")
    assert bench.case.diagnosis is None and "earlier scan" in bench.case.stale[0]
    bench.sign("HSIL (CIN3)")
    assert bench.case.slides[0].standing.own is None and bench.taught == ["HSIL", "HSIL"]


@pytest.mark.parametrize(
    "later", [{"grade": "HSIL", "pixel_size_um": 1}, {"grade": "No SIL", "pixel_size_um": 2}]
)
def test_a_worse_rerun_or_another_scale_reopens_the_case_but_keeps_its_text(later):
    bench = Bench(replace(section("a"), automatic=Automatic(grade="No SIL", pixel_size_um=1)))
    signed = bench.sign("Negative")
    bench.change("a", automatic=Automatic(**later))
    assert (bench.case.state, bench.case.text) == ("in review", signed.text)


def test_signing_asks_of_an_unopened_slide_of_contradicted_marks_and_of_pending_p16():
    bench = Bench(section("a", HSIL=300), section("b", added={"HSIL": 300}))
    bench.open("b")
    assert bench.asked("HSIL (CIN2)") == ["unopened"]
    bench.open("a")
    assert bench.asked("HSIL (CIN2)") == ["unseen"]
    bench.mark("a", "accepted")
    assert bench.asked("HSIL (CIN2)") == [] and bench.asked("Negative") == ["contradicted"] * 2
    draft = bench.draft("HSIL (CIN2)", items={"p16": "pending"})
    with pytest.raises(CervipathError, match="p16 is pending"):
        bench.submit(bench.read(draft).model_copy(update={"answered": ()}))


def test_the_text_holds_only_what_was_shown_and_confirmed():
    bench = Bench(section("a", HSIL=300, gland_um=90))
    bench.mark("a", "accepted")
    depth = "Depth of gland involvement: 90 µm from the surface"
    first, _, *figures = bench.case.text.splitlines()
    assert "NOT SIGNED OUT" in first and all(each.endswith("(automatic)") for each in figures)
    draft = bench.read(bench.draft("Invasive", confirmed=["Longest HSIL: 9 µm"]))
    assert depth in bench.preview(draft).offered
    text = bench.submit(draft).text
    assert text.rpartition("\n")[0] == draft.shown == "Case C1, 1 slide\nDiagnosis: Invasive carcinoma"
    assert depth in bench.sign("Invasive", reason="Depth", confirmed=[depth]).text


def test_a_text_that_changed_after_it_was_shown_is_not_signed():
    bench = Bench(section("a", HSIL=300))
    draft = bench.read(bench.draft("HSIL (CIN2)", confirmed=["Longest HSIL: 200 µm"]))
    bench.mark("a", "dismissed")
    with pytest.raises(CervipathError, match="not the one that was shown"):
        bench.submit(draft)


def test_a_hold_and_its_note_are_private():
    bench = Bench(section("a"))
    bench.do(Hold, note="Is this real?"), bench.do(Note, note="Ask Dr B")
    assert (bench.case.state, bench.taught) == ("in review", [None]) and "real" not in bench.case.text
    signed = bench.sign("Negative")
    assert "real" not in signed.model_dump_json() and bench.case.state == "signed out"
    assert [each.note for each in bench.case.notes] == ["Is this real?", "Ask Dr B"]
    bench.do(Hold)
    assert (bench.case.state, bench.case.text) == ("in review", signed.text)


def test_signing_one_form_twice_signs_once_and_finishes_an_interrupted_save():
    bench = Bench(section("a"), section("b"))
    draft = bench.read(bench.draft("Negative"))
    bench.submit(draft)
    whole = dict(bench.slides)
    bench.slides["b"] = section("b")
    bench.submit(draft)
    assert [each.review for each in bench.slides.values()] == [each.review for each in whole.values()]


@pytest.mark.parametrize(
    ("diagnoses", "hsil", "taught"),
    [(["AIS"], [], None), (["HSIL (CIN3)", "AIS"], ["a"], "HSIL"), (["AIS", "LSIL (CIN1)"], [], None)],
)
def test_ais_is_not_hsil_and_may_go_with_cin(diagnoses, hsil, taught):
    bench = Bench(section("a", Review=300))
    bench.sign(*diagnoses)
    assert (bench.case.with_hsil, bench.taught, bench.case.state) == (hsil, [taught], "signed out")
    assert (bench.case.diagnosis.grade == "HSIL") == bool(hsil)


def test_each_part_has_its_own_diagnosis():
    bench = Bench(section("a", HSIL=300), section("b"))
    carcinoma = {
        "type": "Squamous cell carcinoma",
        "depth_mm": 2.5,
        "lymphovascular_invasion": "not identified",
    }
    parts = [
        {
            "name": "A, loop",
            "slides": ["a"],
            "diagnoses": ["HSIL (CIN3)", "Invasive"],
            "carcinoma": carcinoma,
        },
        {"name": "B, curettings", "slides": ["b"], "diagnoses": ["Cervicitis", "Squamous metaplasia"]},
    ]
    with pytest.raises(CervipathError, match="in one part"):
        bench.sign(parts=parts[:1])
    assert bench.sign(parts=parts).text.splitlines()[1:-1] == [
        "Diagnosis of A, loop: Invasive carcinoma; High-grade squamous intraepithelial lesion (HSIL, CIN3)",
        "  Type: Squamous cell carcinoma",
        "  Depth of invasion: 2.5 mm",
        "  Lymphovascular invasion: not identified",
        "Diagnosis of B, curettings: Squamous metaplasia; Cervicitis",
    ]
    assert bench.taught == ["Invasive", "Normal"]


@pytest.mark.parametrize(
    "diagnoses", [[], ["Negative", "AIS"], ["HSIL (CIN2)", "HSIL (CIN3)"], ["Undecided"], ["CIN9"]]
)
def test_a_form_that_is_no_diagnosis_is_refused(diagnoses):
    with pytest.raises(ValidationError):
        Bench().draft(*diagnoses)


def test_a_sign_out_keeps_what_an_audit_needs():
    bench = Bench(section("a", Review=300, HSIL=900, added={"HSIL": 1000, "AIS": 2000}))
    met = bench.slides["a"].automatic
    bench.open()
    bench.change("a", automatic=Automatic(grade="HSIL", model="newer"))
    bench.mark("a", "accepted", place=2)
    (kept,) = bench.sign("HSIL (CIN2)").figures.slides
    assert (kept.before_review, kept.at_signing.model) == (met, "newer")
    assert [(each.action, each.place) for each in kept.lesions] == [
        ("accepted", 2),
        ("added", 2),
        ("added", None),
    ]
