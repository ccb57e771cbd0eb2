import os
import subprocess
import sys

import numpy as np
import pytest

import cervipath
from cervipath import CervipathError
from cervipath.cytology.recipe import DetectorRecipe
from cytology_support import BRIEF, needs_cytology, write_cric

pytestmark = needs_cytology

_WATCHED = """
import os, sys
def watch(event, details):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto"):
        print("attempted", event, details, flush=True)
        os._exit(3)
sys.addaudithook(watch)
import cervipath
cervipath.train_detector(*sys.argv[1:])
assert not [name for name in os.environ if name.startswith("YOLO_")]
"""


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cytology")
    cervipath.prepare_cytology(write_cric(folder / "cric", 12), folder / "dataset")
    return folder / "dataset"


def test_the_paper_preset_has_the_papers_settings():
    paper = DetectorRecipe.load("paper")
    assert (paper.optimiser, paper.learning_rate, paper.epochs, paper.patience) == ("Adam", 0.001, 300, 50)
    assert (paper.batch_size, paper.crop_px, paper.mosaic) == (16, 640, True)


def test_a_detector_learns_synthetic_cells_and_states_its_pixel_size(dataset, tmp_path, monkeypatch):
    monkeypatch.setattr("cervipath.workflows.cytology.exporting._FEWEST_ABNORMAL_TO_JUDGE", 1)
    monkeypatch.setattr("cervipath.workflows.cytology.exporting._MOST_INT8_LOSS", 1)
    run = cervipath.train_detector(dataset, tmp_path, BRIEF.but(batch_size=8, epochs=3, batches_per_epoch=60))
    assert run.test[0].by_overlap.f1 > 0.7
    detector = cervipath.load_detector(tmp_path / "model.onnx")
    notes = detector.notes
    assert (notes.pixel_size_um, notes.box_um, notes.precision, run.started_from) == (2, 24, "int8", None)
    for side in range(1, 70, 7):
        assert detector(np.full((side, 70 - side, 3), 243, np.uint8)).chances.max(initial=0) < 0.5


def test_int8_is_dropped_when_it_loses_accuracy(dataset, tmp_path, monkeypatch):
    monkeypatch.setattr("cervipath.workflows.cytology.exporting._FEWEST_ABNORMAL_TO_JUDGE", 1)
    monkeypatch.setattr("cervipath.workflows.cytology.exporting._MOST_INT8_LOSS", -2)
    assert cervipath.train_detector(dataset, tmp_path, BRIEF).notes.precision == "float32"
    assert (tmp_path / "model.onnx").read_bytes() == (tmp_path / "model-float32.onnx").read_bytes()


def test_an_interrupted_run_resumes_and_ends_as_an_unbroken_one(dataset, tmp_path):
    steps = []

    def stop_once(stage, done, total):
        steps.append(done)
        if steps == [0, 1, 2, 3]:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cervipath.train_detector(dataset, tmp_path / "broken", BRIEF, progress=stop_once)
    cervipath.train_detector(dataset, tmp_path / "broken", BRIEF, progress=stop_once)
    cervipath.train_detector(dataset, tmp_path / "whole", BRIEF)
    assert steps == [0, 1, 2, 3, 2, 3]
    assert len({(tmp_path / run / "weights.safetensors").read_bytes() for run in ("broken", "whole")}) == 1
    with pytest.raises(CervipathError, match="differs in its epochs"):
        cervipath.train_detector(dataset, tmp_path / "whole", BRIEF.but(epochs=3))


def test_training_reaches_for_no_network_and_leaves_ultralytics_settings_alone(dataset, tmp_path):
    home, recipe = tmp_path / "home", tmp_path / "recipe.json"
    home.mkdir()
    recipe.write_text(BRIEF.but(network="yolov8n", optimiser="Adam", mosaic=True, epochs=1).model_dump_json())
    # Ultralytics keeps quiet when it sees that it is under test.
    variables = {
        name: value for name, value in os.environ.items() if not name.startswith(("PYTEST", "GITHUB"))
    }
    variables |= {"HOME": str(home), "XDG_CONFIG_HOME": str(home)}
    command = [sys.executable, "-c", _WATCHED, dataset, tmp_path / "run", recipe]
    done = subprocess.run(command, env=variables, cwd=home, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, ""), done.stderr
    assert not list(home.rglob("*ltralytics*"))


def test_weights_from_ultralytics_with_other_classes_can_be_started_from(dataset, tmp_path):
    import torch

    from cervipath.cytology.network import build, read_weights

    recipe = BRIEF.but(network="yolov8n")
    coco = build(recipe, 80)
    torch.save({"model": coco}, tmp_path / "yolov8n.pt")
    network = build(recipe, 2, read_weights(tmp_path / "yolov8n.pt"))
    assert torch.equal(network.model[9].cv1.conv.weight, coco.model[9].cv1.conv.weight)
    with pytest.raises(CervipathError, match="not those of the slim network"):
        cervipath.train_detector(dataset, tmp_path / "run", BRIEF, weights=tmp_path / "yolov8n.pt")
    with pytest.raises(CervipathError, match="none are downloaded"):
        cervipath.train_detector(dataset, tmp_path / "run", recipe, weights="yolov8s.pt")
