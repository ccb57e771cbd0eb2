"""The patch model as fusion's learner, with the labs of one table as datasets."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

import cervipath.workflows.patches.extra  # noqa: F401
from cervipath.evaluation.metrics import Confusion, auc
from cervipath.fusion.learner import HeldOutAnswers, Transfer
from cervipath.networks.checkpoints import load_tensors, save_tensors
from cervipath.networks.notes import with_notes
from cervipath.networks.run_folder import CHECKPOINT_FILE, WEIGHTS_FILE
from cervipath.patches.batches import logits_of
from cervipath.patches.export import checked_onnx
from cervipath.patches.model import ModelNotes
from cervipath.patches.network import PatchNetwork
from cervipath.patches.recipe import PatchRecipe
from cervipath.patches.samples import Indices
from cervipath.patches.table import read_patch_table
from cervipath.patches.training import fit
from cervipath.slides.cases import one_spelling
from cervipath.support.errors import CervipathError
from cervipath.support.files import write_atomically
from cervipath.support.progress import Progress
from cervipath.support.tables import Line, read_table

_LAB_HEADINGS = ("centre", "center", "site", "dataset")
# A third, not the paper's fifth: a lab has far fewer patients than a Pap set has cells.
_TEST_FOLDS = 3


class PatchLearner:
    metrics = ("auc", "f1", "balanced_accuracy", "accuracy", "sensitivity", "specificity")

    def __init__(
        self,
        table: Path,
        recipe: PatchRecipe,
        column: str | None,
        only: Sequence[str],
        pixel_size_um: float | None,
        seed: int,
        progress: Progress,
    ) -> None:
        self._recipe, self._seed, self._progress = recipe, seed, progress
        patches = read_patch_table(table, pixel_size_um)
        self._preprocessing = patches.preprocessing(recipe)
        self._samples = patches.samples(self._preprocessing)
        labs = _labs(table, column, [row.line for row in patches.rows])
        self.names = list(dict.fromkeys(one_spelling([*labs, *only])[len(labs) :] or sorted(labs)))
        members = [np.flatnonzero(np.array(labs) == name) for name in self.names]
        self._refuse_shared_patients(members)
        self._splits = list(map(self._split, self.names, members))
        self.transfer_epochs = max(3, recipe.epochs // 3)
        self.settings = recipe.model_dump(mode="json") | {
            "data": self._samples.fingerprint,
            "labs": hashlib.sha256(ascii(labs).encode()).hexdigest(),
            "pixel_size": self._preprocessing.pixel_size_um,
            "seed": seed,
        }
        self.description = (
            f"Patch models ({recipe.backbone}), trained from {'ImageNet' if recipe.imagenet else 'scratch'}. "
            "A third of each dataset's patients is kept for the test."
        )

    def _refuse_shared_patients(self, members: list[Indices]) -> None:
        owners: dict[str, str] = {}
        for name, chosen in zip(self.names, members, strict=True):
            for patient in self._samples.patients[chosen]:
                if (owner := owners.setdefault(patient, name)) != name:
                    raise CervipathError(
                        f"The patient {patient} is in both {owner} and {name}, so a model could be tested "
                        "on a patient it learnt from. Keep one lab for each patient, or give different ids."
                    )

    def _split(self, name: str, chosen: Indices) -> tuple[Indices, Indices]:
        """What may be learnt from, and the test."""
        if not len(chosen):
            raise CervipathError(f"The table has no patches from {name}. Check its spelling.")
        for test in self._samples.folds(chosen, _TEST_FOLDS, self._seed):
            rest = np.setdiff1d(chosen, test)
            if self._samples.has_both_classes(rest) and self._samples.has_both_classes(test):
                return rest, test
        raise CervipathError(
            f"{name} has too few patients of each label to keep some for a test. Choose the datasets to fuse "
            "with --only, or merge it with another in the table."
        )

    def train(self, datasets: Sequence[int], folder: Path, transfer: Transfer | None) -> float:
        recipe, start = self._recipe, None
        if transfer:
            start = load_tensors(transfer.start / WEIGHTS_FILE)[0]
            recipe = recipe.but(
                epochs=transfer.epochs,
                learning_rate=transfer.learning_rate,
                trainable_share=transfer.trainable_share,
            )
        fitted = fit(
            self._samples,
            np.sort(np.concatenate([self._splits[each][0] for each in datasets])),
            recipe,
            start,
            seed=self._seed,
            checkpoint=folder / CHECKPOINT_FILE,
            progress=self._progress,
        )
        save_tensors(folder / WEIGHTS_FILE, fitted.weights, {"threshold": fitted.threshold})
        (folder / CHECKPOINT_FILE).unlink(missing_ok=True)
        return max((epoch.learning_rate for epoch in fitted.history), default=0)

    def error(self, model: Path, dataset: int) -> float:
        """On all but the test patches, since a chain has learnt from none of them before this step."""
        truth, _, called = self._answers(model, self._splits[dataset][0]).T
        return float(np.mean(truth != called))

    def test(self, model: Path, dataset: int) -> HeldOutAnswers:
        chosen = self._splits[dataset][1]
        return HeldOutAnswers(self._samples.patients[chosen].tolist(), self._answers(model, chosen).tolist())

    def measure(self, metric: str, rows: NDArray) -> float:
        if metric == "auc":
            return auc(rows[:, 0], rows[:, 1])
        counts = Confusion.of(rows[:, 0], rows[:, 2])
        if metric == "balanced_accuracy":
            return (counts.recall + counts.specificity) / 2
        return getattr(counts, "recall" if metric == "sensitivity" else metric)

    def export(self, model: Path, file: Path) -> None:
        network, threshold = self._load(model)
        content, _ = checked_onnx(network, np.stack([self._samples.load(each) for each in (0, 1)]))
        notes = ModelNotes(preprocessing=self._preprocessing, threshold=threshold)
        write_atomically(file, with_notes(content, notes.model_dump(mode="json")))

    def _load(self, model: Path) -> tuple[PatchNetwork, float]:
        weights, notes = load_tensors(model / WEIGHTS_FILE)
        return PatchNetwork(self._recipe, weights), notes["threshold"]

    def _answers(self, model: Path, chosen: Indices) -> NDArray:
        network, threshold = self._load(model)
        logits = logits_of(network, self._samples, chosen)
        return np.column_stack([self._samples.labels[chosen], logits, expit(logits) >= threshold])


def _labs(table: Path, column: str | None, lines: list[Line]) -> list[str]:
    columns = {column: ()} if column else {"lab": _LAB_HEADINGS}
    named = {row.line: row.cells[column or "lab"] for row in read_table(table, columns)}
    if missing := [line for line in lines if line not in named]:
        raise CervipathError(f"Line {missing[0]} of {table} has no {column or 'lab'}. Give every patch one.")
    return one_spelling([named[line] for line in lines])
