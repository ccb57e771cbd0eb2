from dataclasses import replace
from pathlib import Path

import pytest

import cervipath
from cervipath import CervipathError, Grade
from cervipath.reports.audit import audit_text
from cervipath.review.audit import audit_cases
from cervipath.workflows.auditing import calibrate_from_sign_outs, may_calibrate
from review_support import Bench, section

HSIL = "HSIL (CIN3)"


def signed(slide, diagnosis, accepted=None, **automatic):
    bench = Bench(replace(slide, automatic=slide.automatic.model_copy(update=automatic)))
    bench.open()
    if accepted:
        bench.mark(slide.name, "accepted", accepted)
    bench.sign(diagnosis)
    return bench


def test_it_counts_by_model_and_names_each_miss_and_place():
    benches = [
        signed(section("a", Review=500, HSIL=900), HSIL, accepted=2),
        signed(section("b", added={"HSIL": 400}), HSIL),
        signed(section("c"), "Negative"),
        signed(section("d", Review=500), "Negative", model_sha256="77"),
        signed(section("e"), "AIS"),
        Bench(section("unsigned")),
    ]
    found = audit_cases(each.case for each in benches)
    assert found.rows == [("m 5e", "2026-03", 2, 1, 1, 1, 2, 1), ("m 77", "2026-03", 0, 0, 1, 0, 0, 0)]
    assert found.left_out == 1
    missed, flagged = audit_text(found).split("Missed: 1")[1].split("Flagged: 1")
    assert "graded No SIL" in missed and "not in the list" in missed and "lesion at place 2" in flagged


def test_a_regrade_and_an_amendment_do_not_hide_a_miss():
    bench = signed(section("a"), "Negative")
    bench.change("a", automatic=section("a", HSIL=500).automatic)
    bench.open()
    bench.sign(HSIL, reason="Seen again")
    (miss,) = audit_cases([bench.case]).misses
    assert (miss.grade, miss.diagnosis) == (Grade.NO_SIL, HSIL)


def test_enough_sign_outs_of_its_own_set_a_models_threshold():
    classifier = cervipath.load_classifier(Path(__file__).parents[2] / "models/anatomy/anatomy.onnx")

    def audit(count, sha256):
        slide = section("a", Review=500)
        chances = [0.6 + number / 100 for number in range(count)]
        return audit_cases(signed(slide, HSIL, probability=p, model_sha256=sha256).case for p in chances)

    enough = audit(19, classifier.sha256)
    assert may_calibrate(enough) and not may_calibrate(audit(18, classifier.sha256))
    done = calibrate_from_sign_outs(enough, classifier)
    assert done.classifier.calibration.operating_point == pytest.approx(0.6, abs=0.001)
    with pytest.raises(CervipathError, match="graded 0 of the cases"):
        calibrate_from_sign_outs(audit(19, "another"), classifier)
