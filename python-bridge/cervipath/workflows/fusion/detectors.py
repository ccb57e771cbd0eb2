"""The cell detector as fusion's learner, with prepared datasets."""

import math
from collections.abc import Sequence
from pathlib import Path

from numpy.typing import NDArray

from cervipath.cytology.dataset import load_dataset, union
from cervipath.cytology.model import load_detector
from cervipath.cytology.recipe import DetectorRecipe
from cervipath.cytology.runs import MODEL_FILE
from cervipath.cytology.scoring import total
from cervipath.fusion.learner import HeldOutAnswers, Transfer
from cervipath.support.errors import CervipathError
from cervipath.support.files import write_atomically
from cervipath.support.progress import Progress
from cervipath.workflows.cytology.evaluating import tally_images
from cervipath.workflows.cytology.training import (
    check_trainable,
    origin_of,
    starting_weights,
    train_detector,
)

# The row of `scoring.tallies`, and what is taken of it.
_METRICS = {
    "f1": (0, "f1"),
    "precision": (0, "precision"),
    "recall": (0, "recall"),
    "abnormal_f1": (1, "f1"),
    "abnormal_recall": (1, "recall"),
}


class DetectorLearner:
    metrics = tuple(_METRICS)

    def __init__(
        self,
        folders: dict[str, Path],
        recipe: DetectorRecipe,
        weights: Path | None,
        seed: int,
        progress: Progress,
    ) -> None:
        self.names, self._datasets = list(folders), [load_dataset(folder) for folder in folders.values()]
        self._recipe, self._weights, self._seed, self._progress = recipe, weights, seed, progress
        self._check()
        # The paper's transfer steps took about a third of the time of its baselines.
        self.transfer_epochs = math.ceil(recipe.epochs / 3)
        self.settings = recipe.model_dump() | {
            "data": [dataset.fingerprint() for dataset in self._datasets],
            "weights": weights and origin_of(starting_weights(weights)),
            "seed": seed,
        }
        box_um = union(self._datasets).box_um
        self.description = (
            f"Cell detectors ({recipe.network}), trained from {weights.name if weights else 'scratch'} for "
            f"up to {recipe.epochs} epochs. A cell is right if it has its label's class and overlaps it at "
            f"IoU 0.5{f', with boxes of {box_um:g} µm' if box_um else ''}."
        )

    def _check(self) -> None:
        owners: dict[str, str] = {}
        for name, dataset in zip(self.names, self._datasets, strict=True):
            check_trainable(dataset, name)
            if dataset.classes != self._datasets[0].classes:
                raise CervipathError(f"{name} and {self.names[0]} differ in --classes. Prepare them alike.")
            for _, entry, _ in dataset.images:
                if (owner := owners.setdefault(entry.sha256, name)) != name:
                    raise CervipathError(
                        f"{entry.name} is in both {owner} and {name}, so a model could be tested on what it "
                        "learnt. To divide one source, prepare it once, with --parts."
                    )

    def train(self, datasets: Sequence[int], folder: Path, transfer: Transfer | None) -> float:
        recipe, weights = self._recipe, self._weights
        if transfer:
            weights = transfer.start
            recipe = recipe.but(
                learning_rate=transfer.learning_rate,
                warm_up_epochs=0,
                trainable_share=transfer.trainable_share,
                epochs=transfer.epochs,
            )
        data = union([self._datasets[each] for each in datasets])
        run = train_detector(data, folder, recipe, weights=weights, seed=self._seed, progress=self._progress)
        return max(epoch.learning_rate for epoch in run.history)

    def error(self, model: Path, dataset: int) -> float:
        """The share of the validation cells that no box of their class overlaps at IoU 0.5."""
        counts = tally_images(load_detector(model / MODEL_FILE), self._datasets[dataset].split("val"))
        return 1 - total(counts[:, 0, 0]).recall

    def test(self, model: Path, dataset: int) -> HeldOutAnswers:
        images = self._datasets[dataset].split("test")
        counts = tally_images(load_detector(model / MODEL_FILE), images)[:, 0, :2]
        return HeldOutAnswers(
            [image.entry.smear for image in images], counts.reshape(-1, 6).astype(float).tolist()
        )

    def measure(self, metric: str, rows: NDArray) -> float:
        row, figure = _METRICS[metric]
        counts = total(rows.reshape(-1, 2, 3)[:, row].astype(int))
        return getattr(counts, figure) if counts.labelled else math.nan

    def export(self, model: Path, file: Path) -> None:
        write_atomically(file, (model / MODEL_FILE).read_bytes())
