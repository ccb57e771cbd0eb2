"""Training by gradient descent: focal loss, balanced sampling, AdamW and a cosine schedule."""

import math
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torchvision.ops import sigmoid_focal_loss

from cervipath.evaluation.metrics import auc
from cervipath.networks.checkpoints import Weights, load_checkpoint, save_checkpoint
from cervipath.networks.device import device, mixed_precision
from cervipath.patches.augmentation import jitter_stains, paper_augmentation
from cervipath.patches.batches import batches, logits_of
from cervipath.patches.network import PatchNetwork
from cervipath.patches.recipe import Recipe
from cervipath.patches.samples import Indices, Samples
from cervipath.slides.slide import Rgb
from cervipath.support.errors import CervipathError
from cervipath.support.progress import Progress


class Epoch(NamedTuple):
    learning_rate: float
    """As the optimiser held it."""
    loss: float
    training_auc: float
    validation_auc: float


class Descent:
    """Each epoch has its own seed and ends with a checkpoint, so a resumed run equals an unbroken one."""

    def __init__(
        self, network: PatchNetwork, samples: Samples, recipe: Recipe, seed: int, checkpoint: Path | None
    ) -> None:
        self._network, self._samples, self._recipe = network, samples, recipe
        self._seed, self._checkpoint = seed, checkpoint
        self._optimiser = torch.optim.AdamW(
            network.begin_training(recipe), recipe.learning_rate, weight_decay=recipe.weight_decay
        )
        self._scaler = torch.amp.GradScaler(enabled=device().type == "cuda")
        self._history: list[Epoch] = []
        self._kept: Weights = {}
        if checkpoint and checkpoint.exists():
            self._resume(checkpoint)

    def run(self, training: Indices, validation: Indices, progress: Progress) -> list[Epoch]:
        """Leaves the network with the weights that were kept."""
        for epoch in range(len(self._history), self._recipe.epochs):
            loss, training_auc = self._train(epoch, training, progress)
            logits = logits_of(self._network, self._samples, validation)
            validation_auc = auc(self._samples.labels[validation], logits)
            self._keep(epoch, validation_auc)
            rate = self._optimiser.param_groups[0]["lr"]
            self._history.append(Epoch(rate, loss, training_auc, validation_auc))
            if self._checkpoint:
                self._save(self._checkpoint)
        self._network.load_state_dict(self._kept)
        return self._history

    def _train(self, epoch: int, training: Indices, progress: Progress) -> tuple[float, float]:
        recipe, samples, rng = self._recipe, self._samples, np.random.default_rng([self._seed, epoch])
        torch.manual_seed(int(rng.integers(2**31)))
        self._network.begin_training(recipe)
        self._optimiser.param_groups[0]["lr"] = (
            recipe.learning_rate * (1 + math.cos(math.pi * epoch / recipe.epochs)) / 2
        )
        steps = math.ceil((recipe.patches_per_epoch or len(training)) / recipe.batch_size)
        drawn = rng.choice(
            training, steps * recipe.batch_size, p=samples.weights(training, recipe.balance_patients)
        )

        def augmented(place: int) -> Rgb:
            own = np.random.default_rng([self._seed, epoch, place + 1])
            return paper_augmentation(
                jitter_stains(samples.load(drawn[place]), recipe.stain_jitter, own), own
            )

        truths = torch.from_numpy(samples.labels[drawn]).float().to(device()).split(recipe.batch_size)
        losses, seen = [], []
        for step, rgb in enumerate(batches(augmented, range(len(drawn)), recipe.batch_size)):
            progress("Training", epoch * steps + step, recipe.epochs * steps)
            with mixed_precision():
                logits = self._network(rgb).float()
            loss = sigmoid_focal_loss(logits, truths[step], recipe.focal_alpha, recipe.focal_gamma, "mean")
            self._optimiser.zero_grad()
            self._scaler.scale(loss).backward()
            self._scaler.step(self._optimiser)
            self._scaler.update()
            losses.append(loss.detach())
            seen.append(logits.detach())
        mean_loss = torch.stack(losses).mean().item()
        if not math.isfinite(mean_loss):
            raise CervipathError(f"Training diverged in epoch {epoch + 1}. Lower the learning rate.")
        return mean_loss, auc(samples.labels[drawn], torch.cat(seen).cpu().numpy())

    def _keep(self, epoch: int, validation_auc: float) -> None:
        now = {name: tensor.detach().cpu().clone() for name, tensor in self._network.state_dict().items()}
        if self._recipe.average_weights:
            count = epoch - self._recipe.epochs // 2 + 1
            for name, tensor in now.items():
                if count > 1 and tensor.is_floating_point():
                    now[name] = self._kept[name].lerp(tensor, 1 / count)
        # Without validation every AUC is NaN, so the last epoch is kept.
        elif any(earlier.validation_auc > validation_auc for earlier in self._history):
            return
        self._kept = now

    def _save(self, path: Path) -> None:
        weights = {"now": self._network.state_dict(), "kept": self._kept}
        notes = {"history": self._history, "scaler": self._scaler.state_dict()}
        save_checkpoint(path, weights, self._optimiser, notes)

    def _resume(self, path: Path) -> None:
        (now, self._kept), notes = load_checkpoint(path, self._optimiser, "now", "kept")
        self._network.load_state_dict(now)
        self._history = [Epoch(*each) for each in notes["history"]]
        if notes["scaler"]:
            self._scaler.load_state_dict(notes["scaler"])
