import json
import shutil

import numpy as np
import pytest
from cervipath.tissue_network.fields import SIDE, UNPAINTED, Field, Fields

import cervipath
from cervipath import CervipathError, CervipathWarning, Tissue
from cervipath.domain.diagnosis import Diagnosis
from cervipath.phantom.biopsy import make_biopsy
from cervipath.support.progress import no_progress
from cervipath.tissue_maps.painted import TrainingImage, paint
from patch_support import needs_training

pytestmark = needs_training


def train(lab, out, numbers=range(9), **options):
    slides = [lab / f"slides/{number}.tif" for number in numbers]
    return cervipath.train_classifier(slides, out=out, **{"preset": lab / "brief.json", "steps": 4} | options)


def test_unpainted_slides_count_and_held_out_patients_set_the_calibration(network):
    notes = cervipath.load_classifier(network).notes
    assert notes["training_slides"] == [f"{number}.tif" for number in range(9)]
    assert len(notes["held_out"]) == 2
    assert 0 < notes["operating_point"] <= 0.1
    assert not list(network.parent.glob("*.unfinished"))


def test_an_interrupted_run_resumes_and_ends_as_an_unbroken_one(lab, network, tmp_path, monkeypatch):
    monkeypatch.setattr("cervipath.tissue_network.fitting._CHECKPOINT_INTERVAL_S", 0)
    steps, options = [], {"truth": lab / "truth.csv"}

    def stop_once(stage, done, total):
        if stage == "Training":
            steps.append(done)
            if steps == [0, 1, 2, 3]:
                raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(lab, tmp_path / "broken.onnx", progress=stop_once, **options)
    resumed = train(lab, tmp_path / "broken.onnx", progress=stop_once, **options)
    assert steps == [0, 1, 2, 3, 3, 4]
    assert resumed.to_bytes() == train(lab, tmp_path / "whole.onnx", **options).to_bytes()


def test_going_on_keeps_what_was_learnt(lab, network, tmp_path):
    earlier, later = (
        cervipath.load_classifier(network),
        train(lab, tmp_path / "b.onnx", range(6), start=network),
    )
    assert later.notes["training_slides"] == earlier.notes["training_slides"]
    assert later.class_names == earlier.class_names
    assert later.calibration.probability(0.3) >= earlier.calibration.probability(0.3)
    assert cervipath.grade_slide(lab / "slides/6.tif", later).findings[0].is_flagged


@pytest.mark.parametrize(
    ("numbers", "options", "cause"),
    [
        ([1, 2], {"start": "lab.onnx"}, "would forget HSIL"),
        ([0, 2], {}, "Paint HSIL on 1 more image"),
        (range(6), {"weights": "slides"}, "folder with model.safetensors"),
        (range(6), {"weights": "truth.csv"}, "does not hold the weights"),
    ],
)
def test_what_cannot_be_learnt_from_says_what_to_add(lab, network, tmp_path, numbers, options, cause):
    with pytest.raises(CervipathError, match=cause):
        train(lab, tmp_path / "b.onnx", numbers, **{name: lab / value for name, value in options.items()})
    assert list(tmp_path.iterdir()) == []


def test_options_for_the_other_kind_of_model_are_refused(lab, network, tmp_path):
    with pytest.raises(CervipathError, match="are for a network"):
        train(lab, tmp_path / "b.json")
    with pytest.raises(CervipathError, match="is for the other kind"):
        train(lab, tmp_path / "b.onnx", features="paper")
    with pytest.raises(CervipathError, match="is an input"):
        train(lab, network, start=network)


def test_starting_weights_come_from_a_folder_too(lab, network, tmp_path):
    import torch
    from cervipath.tissue_network.architecture import Segmenter, weights_file
    from huggingface_hub import hf_hub_download

    name = json.loads((lab / "brief.json").read_text())["backbone"]
    shutil.copy(hf_hub_download(f"timm/{name}", "model.safetensors"), tmp_path)
    local, hub = (
        Segmenter(name, True, file).backbone.state_dict() for file in (weights_file(tmp_path), None)
    )
    assert all(torch.equal(local[key], hub[key]) for key in hub)


def test_only_the_lesion_of_an_hsil_slide_is_taught_as_hsil(lab, network):
    from cervipath.tissue_network.export import trainable
    from cervipath.tissue_network.mining import mine

    (slide,) = cervipath.find_inputs(lab / "slides/6.tif")
    store = Fields([TrainingImage(slide.name, slide.open, [], Diagnosis.HSIL)], [{}], 100, None)
    store.gather(0, no_progress)
    assert store.all == [] and len(store.candidates[0]) > 4
    (found,) = mine(trainable(cervipath.load_classifier(network)), store, [0], [], [0], no_progress)
    store.close()
    [(x, y)] = found.corners
    truth = make_biopsy(cervipath.Grade.HSIL, 6, length_um=800).truth(1.172)
    assert found.is_lesion and np.mean(truth[y : y + SIDE, x : x + SIDE] == Tissue.HSIL) > 0.1


@pytest.mark.parametrize(
    ("diagnosis", "shows", "direction"),
    [
        (Diagnosis.NORMAL, False, 1),
        (Diagnosis.LSIL, True, 1),
        (Diagnosis.HSIL, True, -1),
        (Diagnosis.HSIL, False, 0),
    ],
)
def test_a_diagnosis_moves_the_grade_and_never_the_anatomy(diagnosis, shows, direction):
    import torch
    from cervipath.tissue_network.architecture import ANATOMY, HIGH_GRADE
    from cervipath.tissue_network.batches import Batch
    from cervipath.tissue_network.losses import batch_loss

    logits, labels = torch.zeros(1, 8, 24, 24, requires_grad=True), np.full((1, 24, 24), UNPAINTED, np.uint8)
    batch_loss(logits, Batch(labels, labels, [Field(0, 0, 0, frozenset(), diagnosis, shows, 0)])).backward()
    assert not logits.grad[:, ANATOMY].any()
    assert logits.grad[:, HIGH_GRADE].sum().sign() == direction


def test_strokes_overrule_a_milder_diagnosis(lab):
    (slide,) = cervipath.find_inputs(lab / "slides/0.tif")
    with pytest.warns(CervipathWarning, match="is diagnosed Normal, but has HSIL painted"):
        (image,), _ = paint(
            [TrainingImage(slide.name, slide.open, slide.annotations, Diagnosis.NORMAL)], 1.172
        )
    assert image.diagnosis is None


@pytest.mark.parametrize("native", [True, False])
def test_bfloat16_only_where_the_processor_has_it(native, monkeypatch):
    import torch

    from cervipath.networks import device

    monkeypatch.setattr(device, "device", lambda: torch.device("cpu"))
    monkeypatch.setattr(device, "get_host_cpu_features", lambda: {"avx512f": True, "avx512bf16": native})
    assert device.has_bfloat16.__wrapped__() is native


def test_cross_validation_takes_a_network(lab, network, tmp_path):
    slides = sorted(lab.glob("slides/*.tif"))[:6] + [tmp_path / f"copy {n}.tif" for n in (0, 3)]
    for number in (0, 3):
        for suffix in (".tif", ".geojson"):
            shutil.copy(lab / f"slides/{number}{suffix}", tmp_path / f"copy {number}{suffix}")
    (tmp_path / "t.csv").write_text((lab / "truth.csv").read_text() + "\ncopy 0,HSIL\ncopy 3,HSIL")
    done = cervipath.cross_validate(
        slides, tmp_path / "t.csv", tmp_path / "out", folds=2, features=["network"], steps=1
    )
    assert len(done["network-8"].pairs) == 8
