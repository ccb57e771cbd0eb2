"""Every term of the form is understood in a table of diagnoses."""

import pytest

from cervipath import CervipathError, evaluate
from cervipath.domain.sign_out import CHOICES, TERMS, terms_in
from cervipath.evaluation.truth import read_truth
from cervipath.workflows.cohort import grade_cohort
from cohort_support import slide

WORDINGS = {
    "Negative for dysplasia": "Normal",
    "chronic cervicitis": "Normal",
    "HPV changes": "LSIL",
    "HSIL (ungraded)": "HSIL",
    "AIS + HSIL (CIN3)": "HSIL",
    "CIN3 with AIS": "HSIL",
    "CIN1 and chronic cervicitis": "LSIL",
    **dict.fromkeys(CHOICES["type"], "Invasive"),
    **dict.fromkeys(["AIS", "CGIN", "pending", "Insufficient", "ungraded CIN", "AIS + LSIL (CIN1)"]),
    **{text: each.teaches for each in TERMS.values() for text in (each.name, each.words)},
}


def truth(folder, *lines):
    (folder / "t.csv").write_text("\n".join(lines))
    return folder / "t.csv"


def test_each_is_a_grade_or_is_set_aside(tmp_path):
    rows = read_truth(truth(tmp_path, "slide;diagnosis", *(f"{n};{text}" for n, text in enumerate(WORDINGS))))
    assert dict(zip(WORDINGS, (each.diagnosis for each in rows), strict=True)) == WORDINGS
    assert all(each.diagnosis or each.set_aside for each in rows)


@pytest.mark.parametrize("text", ["HSIL?", "CIN1/CIN2", "CIN1, CIN2", "LSIL and HSIL", "AIS?", "no AIS"])
def test_a_hedge_is_not_understood(text):
    assert terms_in(text) is None


def test_what_is_set_aside_is_listed(tmp_path):
    slide(tmp_path / "in/a.png", "HSIL"), slide(tmp_path / "in/b.png")
    grade_cohort(tmp_path / "in", None, tmp_path / "out", workers=1)
    evaluation = evaluate(tmp_path / "out", truth(tmp_path, "slide,diagnosis", "a,CIN3", "b,CGIN"))
    assert evaluation.left_out == {"Slides diagnosed as AIS": ["b.png"]}
    slide(tmp_path / "in/b.png", "LSIL")
    grade_cohort(tmp_path / "in", None, tmp_path / "out", workers=1)
    page = (tmp_path / "out/evaluation.html").read_text("utf-8")
    assert "<title>Out of date" in page and "Sensitivity" in page


def test_an_accession_names_the_patient_and_a_final_diagnosis_is_read(tmp_path):
    (row,) = read_truth(truth(tmp_path, "Accession,Slide,Final diagnosis", "S26-1,a,CIN2"))
    assert (row.patient, row.diagnosis) == ("s26-1", "HSIL")


@pytest.mark.parametrize("rival", ["Diagnosis", "Label"])
def test_two_columns_of_diagnoses_are_asked_about(tmp_path, rival):
    with pytest.raises(CervipathError, match="Which"):
        read_truth(truth(tmp_path, f"Slide,{rival},Final diagnosis", "a,CIN1,CIN2"))
