import json
import math

import pandas as pd
import pytest

import cervipath
from cervipath import CervipathError
from cervipath.cli.main import main
from cytology_support import BRIEF, needs_cytology, write_cric
from patch_support import FINE_TUNING, needs_training, write_patches


@pytest.fixture
def rates():
    """The rate of every step that any torch optimiser takes."""
    from torch.optim.optimizer import register_optimizer_step_pre_hook

    seen = []
    with register_optimizer_step_pre_hook(lambda optimiser, *_: seen.append(optimiser.param_groups[0]["lr"])):
        yield seen


@pytest.fixture
def labs(tmp_path):
    table = write_patches(tmp_path / "patches", {f"p{n}": [0, 0, 1, 1] for n in range(18)})
    rows = pd.read_csv(table)
    # Some wrong labels, so that every step has an error to learn from.
    rows.loc[::7, "label"] ^= 1
    rows.assign(Centre=["ABC"[int(name[1:]) % 3] for name in rows.patient]).to_csv(table, index=False)
    (tmp_path / "recipe.json").write_text(FINE_TUNING.but(macenko=False, epochs=2).model_dump_json())
    return table, tmp_path / "recipe.json"


def changed_share(before, after):
    from safetensors.torch import load_file

    first, second = (load_file(folder / "weights.safetensors") for folder in (before, after))
    return sum(first[key].numel() for key in first if not first[key].equal(second[key])) / sum(
        each.numel() for each in first.values()
    )


@needs_cytology
def test_detectors_are_fused_at_the_computed_rate_with_early_layers_frozen(tmp_path, rates):
    cervipath.prepare_cytology(write_cric(tmp_path / "cric", 12), tmp_path / "halves", parts=2)
    (tmp_path / "recipe.json").write_text(BRIEF.but(epochs=1).model_dump_json())
    options = ["--out", tmp_path / "run", "--preset", tmp_path / "recipe.json", "--lambda", 0.0003]
    with pytest.raises(SystemExit, match="0"):
        main(["fuse", *map(str, [tmp_path / "halves", *options])])
    assert rates[::2] == pytest.approx([0.004] * 3 + [0.0003] * 2)
    steps = tmp_path / "run" / "steps"
    assert changed_share(steps / "baseline-1", steps / "chain-1-step-1") == pytest.approx(0.35, abs=0.06)
    images = [
        json.loads((steps / step / "run.json").read_bytes())["images"]
        for step in ("global", "chain-2-step-1")
    ]
    assert images[0] == images[1]
    assert cervipath.load_detector(tmp_path / "run" / "models" / "2-b.onnx").notes.pixel_size_um == 2

    cervipath.prepare_cytology(tmp_path / "cric", tmp_path / "whole")
    with pytest.raises(CervipathError, match="is in both"):
        cervipath.learner_for([tmp_path / "whole", tmp_path / "halves" / "a"])


@needs_training
def test_patch_models_are_fused_across_labs_without_seeing_a_test_patient(labs, tmp_path, rates, monkeypatch):
    from cervipath.workflows.fusion import patch_models

    learnt, fit = set(), patch_models.fit
    monkeypatch.setattr(
        patch_models,
        "fit",
        lambda samples, chosen, *more, **named: (
            learnt.update(samples.patients[chosen]) or fit(samples, chosen, *more, **named)
        ),
    )
    comparison = cervipath.fuse(
        cervipath.learner_for(*labs), tmp_path / "run", rate_cap=0.3, transfer_epochs=1
    )
    steps = [step for chain in comparison.family.chains for step in chain]
    computed = {min(math.sqrt(0.3) * step.error, 0.3) for step in steps}
    assert computed <= set(rates) and max(rates) == max(computed) and min(computed) < 0.3
    tested = {patient for evidence in comparison.family.overall.evidence for patient in evidence.groups}
    assert (len(tested), len(learnt), tested & learnt) == (6, 12, set())
    assert comparison.names == ["A", "B", "C"]
    assert cervipath.load_patch_model(tmp_path / "run" / "models" / "1-A.onnx").preprocessing.patch_px == 64


@needs_training
def test_labs_can_be_chosen_but_must_exist_and_share_no_patient(labs):
    assert cervipath.learner_for(*labs, only=["c", "A"]).names == ["C", "A"]
    with pytest.raises(CervipathError, match="no patches from D"):
        cervipath.learner_for(*labs, only=["A", "D"])
    labs[0].write_text(labs[0].read_text().replace("p1,", "p0,"))
    with pytest.raises(CervipathError, match="p0 is in both A and B"):
        cervipath.learner_for(*labs)
