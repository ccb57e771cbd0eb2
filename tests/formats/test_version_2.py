"""The models that Cervipath 0.3.0 wrote, from synthetic slides and random weights, still open and grade."""

from pathlib import Path

import pytest

import cervipath
from cervipath import CervipathError, Grade
from cervipath.phantom.biopsy import make_biopsy
from cervipath.slides.slide import ArraySlide

STORED = Path(__file__).with_name("version-2")


@pytest.mark.parametrize("name", ["network.onnx", "classifier.json"])
def test_a_model_keeps_its_notes_and_flags_hsil(name):
    model = cervipath.load_classifier(STORED / name)
    assert (model.notes["format_version"], len(model.notes["held_out"])) == (2, 2)
    assert model.calibration.operating_point == model.notes["operating_point"]
    assert model.with_notes(seed=1).calibration == model.calibration
    assert model.calibration.probability(0.05) > 0.05
    slide = ArraySlide("a", make_biopsy(Grade.HSIL, 7, length_um=800).render(1.0), 1.0)
    assert cervipath.grade_slide(slide, model).findings[0].is_flagged


def test_a_network_that_would_forget_is_not_taught(tmp_path):
    make_biopsy(Grade.HSIL, 7, length_um=800).save(tmp_path / "a.tif", 1, annotated=True)
    with pytest.raises(CervipathError, match=r"would forget.*without --start"):
        cervipath.train_classifier(tmp_path / "a.tif", start=STORED / "network.onnx")
