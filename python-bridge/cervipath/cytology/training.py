"""Gradient descent for the detector.

Ultralytics' trainer stretches every image to one size, which loses the pixel size and so the size of a
nucleus. This loop feeds its network and loss with crops at a stated pixel size instead.
"""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch.utils._pytree import tree_map_only

from cervipath.cytology.augmentation import Crops
from cervipath.cytology.candidates import Candidates
from cervipath.cytology.cells import Cells
from cervipath.cytology.dataset import Dataset
from cervipath.cytology.network import WeightAverage, build, freeze, input_stride
from cervipath.cytology.pictures import padded, whole_picture
from cervipath.cytology.recipe import DetectorRecipe
from cervipath.cytology.runs import Epoch
from cervipath.cytology.scoring import choose_thresholds, tally, total
from cervipath.networks.checkpoints import Weights, load_checkpoint, save_checkpoint
from cervipath.networks.device import device, mixed_precision
from cervipath.slides.slide import Rgb
from cervipath.support.errors import CervipathError
from cervipath.support.progress import Progress, no_progress


class Trained(NamedTuple):
    weights: Weights
    """Of the epoch that did best on the validation images."""
    history: list[Epoch]
    trained_share: float


class DetectorFitting:
    """Each batch has its own seed and each epoch a checkpoint, so a resumed run equals an unbroken one."""

    def __init__(
        self, dataset: Dataset, recipe: DetectorRecipe, seed: int, start: Weights | None = None
    ) -> None:
        self._dataset, self._recipe, self._seed = dataset, recipe, seed
        self._device = device()
        torch.manual_seed(seed)
        self._network = build(recipe, len(dataset.classes), start)
        self._network.to(self._device, memory_format=torch.channels_last)
        self._frozen = freeze(self._network, recipe.trainable_share)
        self._crops = Crops(dataset.split("train"), recipe)
        self._batches = recipe.batches_per_epoch or math.ceil(len(dataset.split("train")) / recipe.batch_size)
        self._trained = [each for each in self._network.parameters() if each.requires_grad]
        decayed = {"params": [each for each in self._trained if each.ndim > 1]}
        plain = {"params": [each for each in self._trained if each.ndim == 1], "weight_decay": 0}
        self._optimiser = getattr(torch.optim, recipe.optimiser)(
            [decayed, plain], weight_decay=recipe.weight_decay
        )
        self._average = WeightAverage(self._network, decay=1 - 1 / self._batches, tau=self._batches)
        self._history: list[Epoch] = []
        self._best: Weights = {}

    def run(self, checkpoint: Path, progress: Progress = no_progress) -> Trained:
        if (old := checkpoint.with_suffix(".pt")).exists():
            self._migrate(old, checkpoint)
        if checkpoint.exists():
            self._resume(checkpoint)
        while len(self._history) < self._recipe.epochs and self._epochs_since_best() != self._recipe.patience:
            self._history.append(Epoch(*self._train(len(self._history), progress), self._validate()))
            if not self._epochs_since_best():
                averaged = self._average.ema.state_dict()
                self._best = {name: each.cpu().contiguous().clone() for name, each in averaged.items()}
            self._save(checkpoint)
        sizes = [sum(map(torch.numel, part)) for part in (self._trained, self._network.parameters())]
        return Trained(self._best, self._history, sizes[0] / sizes[1])

    def _epochs_since_best(self) -> int:
        return int(np.argmax([epoch.validation_f1 for epoch in reversed(self._history)] or [0]))

    def _rate(self, step: int) -> float:
        recipe = self._recipe
        rising, steps = (
            min(recipe.warm_up_epochs, recipe.epochs - 1) * self._batches,
            recipe.epochs * self._batches,
        )
        factor = (step + 1) / rising if step < rising else 1 - 0.99 * (step - rising) / (steps - rising)
        return recipe.learning_rate * factor

    def _train(self, epoch: int, progress: Progress) -> tuple[float, float]:
        self._network.train()
        for block in self._frozen:
            block.eval()
        rates, losses, groups = [], [], self._optimiser.param_groups
        for step in range(epoch * self._batches, (epoch + 1) * self._batches):
            progress("Training", step, self._recipe.epochs * self._batches)
            for group in groups:
                group["lr"] = self._rate(step)
            batch = self._batch(self._crops.batch(self._seed, step))
            with mixed_precision():
                outputs = self._network(batch["img"])
            outputs = tree_map_only(torch.Tensor, torch.Tensor.float, outputs)
            loss = self._network.loss(batch, outputs)[0].sum()
            self._optimiser.zero_grad()
            loss.backward()
            torch.nn.utils.clip_grad_norm_(self._trained, 10)
            self._optimiser.step()
            self._average.update(self._network)
            rates += [group["lr"] for group in groups]
            losses.append(loss.item() / self._recipe.batch_size)
        if not np.isfinite(losses).all():
            raise CervipathError(f"Training diverged in epoch {epoch + 1}. Lower the learning rate.")
        return max(rates), float(np.mean(losses))

    def _tensor(self, pictures: Sequence[Rgb]) -> torch.Tensor:
        return torch.from_numpy(np.stack(pictures)).to(self._device).permute(0, 3, 1, 2) / 255

    def _batch(self, crops: Sequence[tuple[Rgb, Cells]]) -> dict[str, torch.Tensor]:
        pictures, parts = zip(*crops, strict=True)
        cells = Cells.joined(parts)
        targets = {
            "batch_idx": np.repeat(np.arange(len(parts)), [len(part.boxes) for part in parts]),
            "cls": cells.classes,
            "bboxes": cells.boxes / self._recipe.crop_px,
        }
        return {"img": self._tensor(pictures)} | {
            key: torch.tensor(each).float() for key, each in targets.items()
        }

    @torch.no_grad()
    def _validate(self) -> float:
        found, images, pixel_size_um = [], self._dataset.split("val"), self._recipe.pixel_size_um
        for image in images:
            rgb = padded(whole_picture(image, pixel_size_um), input_stride(self._network))
            output = self._average.ema(self._tensor([rgb]))[0][0]
            found.append(Candidates.from_output(output.cpu().numpy(), pixel_size_um).distinct())
        truths = [image.cells for image in images]
        pairs = zip(map(choose_thresholds(found, truths).call, found), truths, strict=True)
        return total(np.array([tally(*pair, len(self._dataset.classes)) for pair in pairs])).f1

    def _save(self, path: Path) -> None:
        weights = {"now": self._network.state_dict(), "average": self._average.ema.state_dict()}
        save_checkpoint(path, weights | {"best": self._best}, self._optimiser, self._history)

    def _resume(self, path: Path) -> None:
        (now, average, self._best), history = load_checkpoint(path, self._optimiser, "now", "average", "best")
        self._network.load_state_dict(now)
        self._average.ema.load_state_dict(average)
        self._history = [Epoch(*each) for each in history]
        self._average.updates = len(history) * self._batches

    def _migrate(self, old: Path, path: Path) -> None:
        """Format 1 kept an unfinished run in torch's own archive."""
        try:
            (now, average, optimiser), best, history = torch.load(old, "cpu", weights_only=True)
        except Exception as error:  # a damaged archive raises many kinds
            raise CervipathError(f"{old} is damaged. Delete it to train from the start.") from error
        self._optimiser.load_state_dict(optimiser)
        save_checkpoint(path, {"now": now, "average": average, "best": best}, self._optimiser, history)
        old.unlink()
