"""What Cervipath 0.2.0 wrote, from synthetic slides, still opens whole."""

import json
import shutil
from pathlib import Path

import pytest

import cervipath
from cervipath import CervipathError, Grade
from cervipath.cytology.dataset import load_dataset
from cervipath.grading.calibration import Calibration
from cervipath.phantom.biopsy import make_biopsy
from cervipath.reports.grades.cohort import write_cohort
from cytology_support import BRIEF, needs_cytology, write_cric
from patch_support import needs_training

STORED = Path(__file__).with_name("version-1")


def test_a_classifier_keeps_its_notes_and_its_lowered_operating_point(tmp_path):
    classifier = cervipath.load_classifier(STORED / "classifier.json")
    assert classifier.notes == json.loads((STORED / "classifier.json").read_bytes())["cervipath"]
    assert classifier.calibration.operating_point == pytest.approx(Calibration.operating_point / 2)
    make_biopsy(Grade.HSIL, 7, length_um=800).save(tmp_path / "a.tif", 1)
    assert cervipath.grade_slide(tmp_path / "a.tif", classifier).findings[0].is_flagged


def test_results_receipts_and_reviews_are_listed_and_evaluated(tmp_path):
    results = shutil.copytree(STORED / "results", tmp_path / "results")
    stored = json.loads(next(results.glob("*/result.json")).read_bytes())
    (row,) = write_cohort(results)
    assert (row.grade, row.involvement, row.error) == (stored["grade"], stored["involvement"], None)
    assert (row.case, row.reviewed_grade, row.comment) == ("bio", "LSIL", "tangential")
    assert len(cervipath.load_results(results).findings) == len(stored["findings"]) > 0
    (tmp_path / "t.csv").write_text("slide,diagnosis\nbiopsy,HSIL")
    assert cervipath.evaluate(results, tmp_path / "t.csv").figures["hsil_flagged"].value == 1
    with pytest.raises(CervipathError, match="another scale"):
        cervipath.calibrate(results, tmp_path / "t.csv", STORED / "classifier.json")


def test_onnx_models_load_and_are_not_taken_for_a_tissue_network():
    assert cervipath.load_patch_model(STORED / "patches.onnx").preprocessing.patch_px == 64
    assert len(cervipath.load_detector(STORED / "cells.onnx").notes.classes) == 2
    with pytest.raises(CervipathError, match="not a tissue network"):
        cervipath.load_classifier(STORED / "patches.onnx")


@needs_training
def test_runs_open():
    from cervipath.cytology import runs as cell_runs
    from cervipath.patches import runs as patch_runs

    assert patch_runs.read_run(STORED / "patch-run").patients == 6
    assert len(cell_runs.read_run(STORED / "cell-run").history) == 2


@needs_cytology
def test_a_detectors_unfinished_run_resumes_from_torchs_archive(tmp_path):
    import torch

    from cervipath.cytology.training import DetectorFitting

    cervipath.prepare_cytology(write_cric(tmp_path / "cric", 12), tmp_path / "dataset")
    dataset = load_dataset(tmp_path / "dataset")
    fitting = DetectorFitting(dataset, BRIEF, 0)
    finished = fitting.run(tmp_path / "whole.safetensors")
    state = [each.state_dict() for each in (fitting._network, fitting._average.ema, fitting._optimiser)]
    torch.save([state, finished.weights, list(map(tuple, finished.history))], tmp_path / "checkpoint.pt")
    steps = []
    resumed = DetectorFitting(dataset, BRIEF, 1).run(
        tmp_path / "checkpoint.safetensors", lambda *step: steps.append(step)
    )
    assert (resumed.history, steps) == (finished.history, [])
    assert all(torch.equal(resumed.weights[name], each) for name, each in finished.weights.items())
