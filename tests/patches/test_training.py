import sys

import numpy as np
import pandas as pd
import pytest

import cervipath
from cervipath import CervipathError, CervipathWarning
from cervipath.cli.main import main
from cervipath.evaluation.metrics import auc
from cervipath.patches.table import read_patch_table
from patch_support import AS_PAPER, FINE_TUNING, needs_training, save, tissue, write_patches

pytestmark = needs_training


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    return write_patches(tmp_path_factory.mktemp("patches"), {f"p{n}": [0, 0, 0, 1, 1, 1] for n in range(10)})


@pytest.fixture(scope="module")
def samples(table):
    patches = read_patch_table(table)
    return patches.samples(patches.preprocessing(FINE_TUNING))


@pytest.fixture(scope="module")
def runs(table, tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    for name, recipe in {"fine-tuned": FINE_TUNING, "paper": AS_PAPER}.items():
        cervipath.train_patch_model(table, folder / name, recipe)
    return folder


def weights(run):
    from cervipath.networks.checkpoints import load_tensors

    return load_tensors(run / "weights.safetensors")[0]


def cli(*arguments):
    with pytest.raises(SystemExit) as done:
        main(["patches", *map(str, arguments)])
    assert not done.value.code


@pytest.mark.parametrize("name", ["fine-tuned", "paper"])
def test_the_exported_model_scores_images_as_torch_did(runs, table, samples, name, tmp_path):
    from scipy.special import expit

    from cervipath.patches.batches import logits_of
    from cervipath.patches.network import PatchNetwork

    cervipath.export_patch_model(runs / name, tmp_path / "m.onnx", int8=False)
    model = cervipath.load_patch_model(tmp_path / "m.onnx")
    assert (model.preprocessing.pixel_size_um, model.preprocessing.patch_px) == (1, 64)
    network = PatchNetwork({"fine-tuned": FINE_TUNING, "paper": AS_PAPER}[name], weights(runs / name))
    patches = [
        cervipath.predict_patches(table.parent / image, model).patches[0] for image in samples.names[:12]
    ]
    served = [patch.probability for patch in patches]
    assert served == pytest.approx(expit(logits_of(network, samples, np.arange(12))), abs=1e-4)
    assert served == pytest.approx([expit(patch.activation.mean()) for patch in patches], abs=1e-4)
    assert auc(samples.labels[:12], served) > 0.9


def test_the_written_out_gradient_is_autograds():
    import torch

    from cervipath.patches.network import PaperHead

    head, pooled = PaperHead(2048).eval(), torch.rand(3, 2048, requires_grad=True)
    head(pooled).sum().backward()
    assert torch.allclose(head.slopes(pooled), pooled.grad, atol=1e-6)


@pytest.mark.parametrize(("most_shift", "precision"), [(1, "int8"), (0, "float32")])
def test_int8_is_used_only_if_it_passes(runs, tmp_path, monkeypatch, most_shift, precision):
    monkeypatch.setattr("cervipath.patches.export.MOST_MEAN_SHIFT", most_shift)
    monkeypatch.setattr("cervipath.patches.export._FEWEST_OF_A_CLASS", 1)
    export = cervipath.export_patch_model(runs / "fine-tuned", tmp_path / "m.onnx")
    assert 0 < export.int8.mean_shift < 0.2
    assert cervipath.load_patch_model(tmp_path / "m.onnx").notes.precision == precision
    assert (b"QuantizeLinear" in (tmp_path / "m.onnx").read_bytes()) == (precision == "int8")


def test_an_interrupted_run_resumes_to_the_same_weights(runs, table, tmp_path):
    steps = []

    def watch(stage, done, total):
        steps.append(done)
        if len(steps) == 5:
            raise KeyboardInterrupt

    (tmp_path / "slurm-1.out").touch()
    with pytest.raises(KeyboardInterrupt):
        cervipath.train_patch_model(table, tmp_path, AS_PAPER, progress=watch)
    with pytest.raises(CervipathError, match="no finished run"):
        cervipath.export_patch_model(tmp_path, tmp_path / "m.onnx")
    cervipath.train_patch_model(table, tmp_path, AS_PAPER, progress=watch)
    assert steps == [0, 1, 2, 3, 4, 3, 4, 5, 6, 7, 8]
    resumed = weights(tmp_path)
    assert all(tensor.equal(resumed[name]) for name, tensor in weights(runs / "paper").items())


def test_a_run_with_other_settings_is_not_overwritten(runs, table):
    with pytest.raises(CervipathError, match="differs in its epochs"):
        cervipath.train_patch_model(table, runs / "paper", AS_PAPER.but(epochs=4))


def test_the_best_validation_epoch_is_kept_on_a_cosine_schedule(runs, table):
    run = cervipath.train_patch_model(table, runs / "paper", AS_PAPER)
    assert [epoch.learning_rate for epoch in run.history] == pytest.approx([0.003, 0.00225, 0.00075])
    assert run.validation_auc == max(epoch.validation_auc for epoch in run.history)


def test_it_goes_on_from_given_weights_with_early_layers_frozen(runs, samples):
    from cervipath.patches.training import fit

    start = weights(runs / "fine-tuned")
    recipe = FINE_TUNING.but(fine_tuning=False, epochs=1, learning_rate=0.01, trainable_share=0.35)
    fitted = fit(samples, samples.everything, recipe, start)
    changed = {name for name, tensor in fitted.weights.items() if not tensor.equal(start[name])}
    assert "head.out.weight" in changed
    assert {name.split(".")[1] for name in changed if name.startswith("trunk")} == {"layer2"}
    assert fitted.history[0].learning_rate == 0.01


@pytest.mark.parametrize("recipe", [FINE_TUNING, AS_PAPER.but(epochs=1)])
def test_one_patient_trains_with_a_warning(tmp_path, recipe):
    table = write_patches(tmp_path, {"only": [0, 1, 0, 1]})
    with pytest.warns(CervipathWarning, match="accuracy is unknown"):
        cervipath.train_patch_model(table, tmp_path / "run", recipe)
    export = cervipath.export_patch_model(tmp_path / "run", tmp_path / "m.onnx")
    assert (export.int8, export.notes.threshold) == (None, 0.5)


def test_pretraining_then_the_ablation_with_one_class_folds(tmp_path, capsys):
    for number in range(8):
        folder = tmp_path / "cells" / ("im_Koilocytotic" if number % 2 else "im_Parabasal") / "CROPPED"
        save(folder / f"00{number}_01.bmp", tissue(number, number % 2), None)
    preset = tmp_path / "tiny.json"
    preset.write_text(FINE_TUNING.but(pretraining={"epochs": 1}).model_dump_json())
    cli("pretrain", tmp_path / "cells", "--out", tmp_path / "pap", "--preset", preset)
    table = write_patches(tmp_path, {"a": [0, 1] * 3, "b": [0, 1] * 3, "c": [0, 1] * 3, "benign": [0] * 4})
    out = tmp_path / "out"
    cli(
        "evaluate", table, "--out", out, "--preset", preset, "--leave-one-out", "--cytology", tmp_path / "pap"
    )
    said = capsys.readouterr().out
    assert "1 of 4 folds lack a label" in said and "There is no estimate" in said

    scores = pd.read_csv(out / "predictions.csv")
    assert list(scores.columns[4:]) == ["Random start", "Cytology", "Logistic regression", "XGBoost"]
    assert (scores.groupby("patient").fold.nunique() == 1).all()
    assert (scores["Random start"] != scores.Cytology).any()
    metrics = pd.read_csv(out / "metrics.csv").set_index(["method", "figure"])
    assert metrics.value["Cytology", "auc"] == pytest.approx(auc(scores.label, scores.Cytology), abs=1e-5)
    assert "One label only" in (out / "index.html").read_text(encoding="utf-8")
    with pytest.raises(CervipathError, match="Use the same --preset"):
        cervipath.train_patch_model(
            table, tmp_path / "run", FINE_TUNING.but(layers=["layer3"]), init=tmp_path / "pap"
        )


def test_the_other_results_survive_an_xgboost_that_does_not_load(table, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "xgboost", None)
    with pytest.warns(CervipathWarning, match="brew install libomp"):
        results = cervipath.evaluate_patch_model(table, tmp_path, FINE_TUNING.but(epochs=1), folds=2)
    assert list(results) == ["Random start", "Logistic regression"]


def test_an_int8_model_has_a_float_form_for_gpus(runs, samples, tmp_path, monkeypatch):
    from cervipath.networks.float_form import without_rounding
    from cervipath.networks.runtime import Network

    monkeypatch.setattr("cervipath.patches.export.MOST_MEAN_SHIFT", 1)
    monkeypatch.setattr("cervipath.patches.export._FEWEST_OF_A_CLASS", 1)
    cervipath.export_patch_model(runs / "fine-tuned", tmp_path / "m.onnx")
    content, batch = (tmp_path / "m.onnx").read_bytes(), np.stack(list(map(samples.load, range(12))))
    rounded, exact = (Network(each, "m")(batch)[0] for each in (content, without_rounding(content)))
    assert b"QuantizeLinear" in content and np.ptp(rounded) > 0.5
    assert exact == pytest.approx(rounded, abs=0.1 * float(np.ptp(rounded)))
