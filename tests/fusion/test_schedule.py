import json
import shutil

import numpy as np
import pandas as pd
import pytest

from cervipath import CervipathError, fuse
from cervipath.fusion.learner import HeldOutAnswers


class Diary:
    """A model that is the list of what it was trained on, so that every score shows where it came from."""

    names, metrics = ("=x", "<y>", "z"), ("score", "half")
    transfer_epochs, settings, description = 2, {"data": 1}, "Diaries."

    def __init__(self, errors=(0.5, 0.01, 0.5), stop_at=None):
        self.errors, self.stop_at, self.trained = errors, stop_at, []

    def train(self, datasets, folder, transfer):
        if len(self.trained) == self.stop_at:
            raise KeyboardInterrupt
        self.trained.append((list(datasets), transfer))
        folder.mkdir(parents=True)
        (folder / "model").write_text(
            json.dumps([*(self.read(transfer.start) if transfer else []), datasets])
        )
        return transfer.learning_rate if transfer else 1

    def read(self, model):
        return json.loads((model / "model").read_text())

    def error(self, model, dataset):
        return self.errors[dataset]

    def test(self, model, dataset):
        lessons = self.read(model)
        score = 0.9 if len(lessons[0]) == 3 else 0.2 * len(lessons) + 0.01 * lessons[0][0]
        return HeldOutAnswers(["p", "q"], [[score + 0.001 * dataset]] * 2)

    def measure(self, metric, rows):
        return rows.mean() / (2 if metric == "half" else 1)

    def export(self, model, file):
        file.parent.mkdir(exist_ok=True)
        file.write_text(json.dumps(self.read(model)))


def test_each_chain_goes_round_from_its_baseline_with_the_computed_rates(tmp_path):
    fuse(learner := Diary(), tmp_path)
    assert [datasets for datasets, transfer in learner.trained if not transfer] == [[0], [1], [2], [0, 1, 2]]
    assert json.loads((tmp_path / "models" / "3-z.onnx").read_text()) == [[2], [2, 0], [2, 1]]
    transfers = [transfer for _, transfer in learner.trained if transfer]
    assert [1e4 * each.learning_rate for each in transfers] == pytest.approx(
        [10**0.5, 10, 10, 10, 10, 10**0.5]
    )
    assert {(each.trainable_share, each.epochs) for each in transfers} == {(0.35, 2)}


def test_a_step_can_learn_the_new_dataset_alone_and_one_without_error_changes_nothing(tmp_path):
    fuse(Diary(errors=(0.5, 0, 0.5)), tmp_path, with_source=False)
    models = [json.loads(file.read_text()) for file in sorted((tmp_path / "models").iterdir())]
    assert models == [[[0], [2]], [[1], [2], [0]], [[2], [0]]]


def test_b_has_the_global_model_on_its_diagonal_and_the_rows_baseline_elsewhere(tmp_path):
    comparison = fuse(Diary(), tmp_path)
    m, b = (pd.read_csv(tmp_path / f"{name}.csv", index_col=0) for name in "MB")
    assert m.to_numpy() == pytest.approx(0.6 + np.add.outer([0, 0.01, 0.02], [0, 0.001, 0.002]))
    assert b.to_numpy() == pytest.approx(
        np.array([[0.9, 0.201, 0.202], [0.21, 0.901, 0.212], [0.22, 0.221, 0.902]])
    )
    assert pd.read_csv(tmp_path / "summary.csv").cdgs.tolist() == pytest.approx([0.6015, 0.611, 0.6205])
    assert "won 6, lost 3" in comparison.summary
    page = (tmp_path / "index.html").read_text(encoding="utf-8")
    assert (page.count("Won +0.400"), page.count("Lost -"), "<y>" in page) == (6, 3, False)
    assert m.index[0] == m.columns[0] == "'=x"


def test_a_run_resumes_at_its_step_and_another_metric_trains_nothing(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        fuse(Diary(stop_at=7), tmp_path / "broken")
    resumed = fuse(learner := Diary(), tmp_path / "broken")
    assert [datasets for datasets, _ in learner.trained] == [[1, 0], [2, 0], [2, 1]]
    assert resumed.contests == fuse(Diary(), tmp_path / "whole").contests
    assert fuse(Diary(stop_at=0), tmp_path / "broken", metric="Half").m == pytest.approx(resumed.m / 2)
    with pytest.raises(CervipathError, match="differs in its rate_cap"):
        fuse(Diary(), tmp_path / "broken", rate_cap=0.01)


def test_a_step_that_is_taken_again_outdates_the_rest_of_its_chain(tmp_path):
    fuse(Diary(), tmp_path)
    shutil.rmtree(tmp_path / "steps" / "chain-1-step-1")
    fuse(learner := Diary(errors=(0.5, 0, 0.5)), tmp_path)
    assert [datasets for datasets, _ in learner.trained] == [[0, 2]]
    assert json.loads((tmp_path / "models" / "1-_x.onnx").read_text()) == [[0], [0, 2]]


def test_an_optimiser_that_ignores_the_rate_stops_the_run(tmp_path):
    class Automatic(Diary):
        def train(self, *arguments):
            super().train(*arguments)
            return 0.002

    with pytest.raises(CervipathError, match=r"held a learning rate of 0\.002"):
        fuse(Automatic(), tmp_path)


@pytest.mark.parametrize(
    ("options", "message"), [({"metric": "auc"}, "score, half"), ({"rate_cap": 0}, "lambda")]
)
def test_a_wrong_option_is_refused_before_any_training(tmp_path, options, message):
    with pytest.raises(CervipathError, match=message):
        fuse(Diary(stop_at=0), tmp_path, **options)


def test_a_folder_with_other_files_is_left_alone(tmp_path):
    (tmp_path / "index.html").write_text("mine")
    with pytest.raises(CervipathError, match="other files"):
        fuse(Diary(), tmp_path)
