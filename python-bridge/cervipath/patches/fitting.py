"""Gradient descent on patches: focal loss, balanced sampling, AdamW and a cosine schedule."""

import math
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torchvision.ops import sigmoid_focal_loss

from cervipath.evaluation.metrics import auc
from cervipath.networks.checkpoints import load_checkpoint, save_checkpoint
from cervipath.networks.device import device, mixed_precision
from cervipath.networks.optimising import averaging_copy, rate_share, update_average
from cervipath.patches.augmentation import fine_tuning_augmentation, paper_augmentation
from cervipath.patches.batches import batches, logits_of
from cervipath.patches.network import PatchNetwork
from cervipath.patches.recipe import PatchRecipe
from cervipath.patches.samples import Indices, Samples
from cervipath.slides.slide import Rgb
from cervipath.support.errors import CervipathError
from cervipath.support.progress import Progress

_HELD_OUT_SHARE = 0.7


class Epoch(NamedTuple):
    learning_rate: float
    """The highest that the optimiser held."""
    loss: float
    training_auc: float
    validation_auc: float
    """NaN once the validation patients are learnt from too."""


class PatchFitting:
    """Each epoch has its own seed and ends with a checkpoint, so a resumed run equals an unbroken one.

    The paper keeps the best epoch. Fine-tuning keeps a running average, and ends on all the patients.
    """

    def __init__(
        self, network: PatchNetwork, samples: Samples, recipe: PatchRecipe, seed: int, checkpoint: Path | None
    ) -> None:
        self._network, self._samples, self._recipe = network, samples, recipe
        self._seed, self._checkpoint = seed, checkpoint
        self._optimiser = torch.optim.AdamW(
            network.begin_training(recipe), recipe.learning_rate, weight_decay=recipe.weight_decay
        )
        self._kept = averaging_copy(network)
        self._history: list[Epoch] = []
        self._unseen_logits: list[float] = []
        if checkpoint and checkpoint.exists():
            self._resume(checkpoint)

    def run(self, training: Indices, validation: Indices, progress: Progress) -> tuple[list[Epoch], NDArray]:
        """Leaves the network with the kept weights. The logits are the validation patches', while unseen."""
        recipe = self._recipe
        steps = math.ceil((recipe.patches_per_epoch or len(training)) / recipe.batch_size)
        for epoch in range(len(self._history), recipe.epochs):
            holds_out = not recipe.fine_tuning or epoch < _HELD_OUT_SHARE * recipe.epochs
            figures = self._train(
                epoch, steps, training if holds_out else np.r_[training, validation], progress
            )
            self._history.append(Epoch(*figures, self._validate(validation) if holds_out else math.nan))
            if self._checkpoint:
                weights = {"now": self._network.state_dict(), "kept": self._kept.state_dict()}
                notes = {"history": self._history, "unseen_logits": self._unseen_logits}
                save_checkpoint(self._checkpoint, weights, self._optimiser, notes)
        self._network.load_state_dict(self._kept.state_dict())
        # A checkpoint of format 1 has none.
        return self._history, np.array(
            self._unseen_logits or logits_of(self._network, self._samples, validation)
        )

    def _validate(self, validation: Indices) -> float:
        is_averaged = self._recipe.fine_tuning
        logits = logits_of(self._kept if is_averaged else self._network, self._samples, validation)
        score = auc(self._samples.labels[validation], logits)
        # Without validation every AUC is NaN, so the last epoch is kept.
        if is_averaged or not any(earlier.validation_auc > score for earlier in self._history):
            self._unseen_logits = logits.tolist()
            if not is_averaged:
                self._kept.load_state_dict(self._network.state_dict())
        return score

    def _train(
        self, epoch: int, steps: int, training: Indices, progress: Progress
    ) -> tuple[float, float, float]:
        recipe, samples, rng = self._recipe, self._samples, np.random.default_rng([self._seed, epoch])
        torch.manual_seed(int(rng.integers(2**31)))
        self._network.begin_training(recipe)
        drawn = rng.choice(training, steps * recipe.batch_size, p=samples.weights(training))
        augmentation = fine_tuning_augmentation if recipe.fine_tuning else paper_augmentation

        def augmented(place: int) -> Rgb:
            return augmentation(
                samples.load(drawn[place]), np.random.default_rng([self._seed, epoch, place + 1])
            )

        truths = torch.from_numpy(samples.labels[drawn]).float().to(device()).split(recipe.batch_size)
        losses, seen, rates, total = [], [], [], recipe.epochs * steps
        for step, rgb in enumerate(batches(augmented, range(len(drawn)), recipe.batch_size), epoch * steps):
            progress("Training", step, total)
            by_epoch = (1 + math.cos(math.pi * epoch / recipe.epochs)) / 2
            rates.append(recipe.learning_rate * (rate_share(step, total) if recipe.fine_tuning else by_epoch))
            self._optimiser.param_groups[0]["lr"] = rates[-1]
            with mixed_precision():
                logits = self._network(rgb).float()
            loss = sigmoid_focal_loss(
                logits, truths[step % steps], recipe.focal_alpha, recipe.focal_gamma, "mean"
            )
            self._optimiser.zero_grad()
            loss.backward()
            self._optimiser.step()
            if recipe.fine_tuning:
                update_average(self._kept, self._network, step, total)
            losses.append(loss.detach())
            seen.append(logits.detach())
        mean_loss = torch.stack(losses).mean().item()
        if not math.isfinite(mean_loss):
            raise CervipathError(f"Training diverged in epoch {epoch + 1}. Lower the learning rate.")
        return max(rates), mean_loss, auc(samples.labels[drawn], torch.cat(seen).cpu().numpy())

    def _resume(self, path: Path) -> None:
        (now, kept), notes = load_checkpoint(path, self._optimiser, "now", "kept")
        self._network.load_state_dict(now)
        self._kept.load_state_dict(kept)
        self._history = [Epoch(*each) for each in notes["history"]]
        self._unseen_logits = notes.get("unseen_logits", [])
