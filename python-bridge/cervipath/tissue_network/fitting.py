"""Gradient descent on fields. Each step has its own seed, so a resumed run equals an unbroken one."""

import time
from collections.abc import Collection
from pathlib import Path
from typing import Any, NamedTuple

import torch

from cervipath.networks.checkpoints import load_checkpoint, save_checkpoint
from cervipath.networks.device import device, mixed_precision
from cervipath.networks.optimising import averaging_copy, rate_share, update_average
from cervipath.support.errors import CervipathError
from cervipath.support.progress import Progress
from cervipath.tissue_network.architecture import Segmenter
from cervipath.tissue_network.batches import Batches
from cervipath.tissue_network.fields import Field, Fields
from cervipath.tissue_network.losses import batch_loss
from cervipath.tissue_network.mining import Mined, mine
from cervipath.tissue_network.recipe import NetworkRecipe

_CHECKPOINT_INTERVAL_S = 20


class Stage(NamedTuple):
    title: str
    images: Collection[int]
    new: Collection[int]
    """Those that the network has not seen, if it has seen any."""
    steps: int
    rate_share: float
    mining_at: tuple[float, ...]
    """As shares of the steps."""


class Fitting:
    def __init__(
        self,
        network: Segmenter,
        store: Fields,
        stage: Stage,
        recipe: NetworkRecipe,
        seed: int,
        checkpoint: Path | None,
    ) -> None:
        self._network, self._store, self._stage, self._recipe = network.to(device()), store, stage, recipe
        self._seed, self._checkpoint = seed, checkpoint
        self._average = averaging_copy(network)
        groups = [
            {"params": [each for each in part.parameters() if each.requires_grad]}
            for part in (network.backbone, network.decoder)
        ]
        self._optimiser = torch.optim.AdamW(groups, weight_decay=recipe.weight_decay, fused=True)
        self._step, self._rounds = 0, list[list[Mined]]()
        self._mistakes, self._lesions = list[Field](), list[Field]()

    def run(self, progress: Progress) -> Segmenter:
        """Returns a running average of the weights, which is steadier than the last step's."""
        stage, saved_at = self._stage, time.monotonic()
        if self._checkpoint and self._checkpoint.exists():
            self._resume(self._checkpoint)
        batches = self._batches()
        while self._step < stage.steps:
            if len(self._rounds) < sum(share * stage.steps <= self._step for share in stage.mining_at):
                self._take(
                    mine(
                        self._average,
                        self._store,
                        stage.images,
                        stage.new,
                        (self._seed, self._step),
                        progress,
                    )
                )
                batches = self._batches()
            progress(stage.title, self._step, stage.steps)
            self._take_step(batches)
            self._step += 1
            if self._checkpoint and (
                self._step == stage.steps or time.monotonic() - saved_at > _CHECKPOINT_INTERVAL_S
            ):
                weights = {"now": self._network.state_dict(), "average": self._average.state_dict()}
                save_checkpoint(self._checkpoint, weights, self._optimiser, [self._step, self._rounds])
                saved_at = time.monotonic()
        progress(stage.title, stage.steps, stage.steps)
        return self._average.eval()

    def _take_step(self, batches: Batches) -> None:
        recipe, steps = self._recipe, self._stage.steps
        share = self._stage.rate_share * rate_share(self._step, steps)
        for group, rate in zip(
            self._optimiser.param_groups, (recipe.backbone_rate, recipe.decoder_rate), strict=True
        ):
            group["lr"] = share * rate
        batch = batches.batch(self._seed, self._step, recipe.crop_px)
        with mixed_precision():
            logits = _in_fours(self._network.train(), torch.from_numpy(batch.rgb).to(device()))
        loss = batch_loss(logits.float(), batch)
        if not loss.isfinite():
            raise CervipathError(f"Training diverged at step {self._step + 1}. Lower the learning rates.")
        self._optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(self._network.parameters(), 2)
        self._optimiser.step()
        update_average(self._average, self._network, self._step, steps)

    def _take(self, found: list[Mined]) -> None:
        """Mistakes gather from round to round, but each slide's lesion is chosen afresh."""
        self._rounds.append(found)
        self._lesions = []
        for each in found:
            (self._lesions if each.is_lesion else self._mistakes).extend(self._store.add(*each))

    def _batches(self) -> Batches:
        fields = [each for each in self._store.all if each.image in self._stage.images]
        return Batches(self._store, fields + self._lesions, self._mistakes, self._stage.new)

    def _resume(self, path: Path) -> None:
        rounds: list[Any]
        (now, average), (self._step, rounds) = load_checkpoint(path, self._optimiser, "now", "average")
        self._network.load_state_dict(now)
        self._average.load_state_dict(average)
        for found in rounds if self._step < self._stage.steps else ():
            self._take([Mined(*each) for each in found])


def _in_fours(network: Segmenter, rgb: torch.Tensor) -> torch.Tensor:
    """Fields are joined two by two. Alone, every cell would be near an edge, as few are on a whole slide."""
    side = rgb.shape[1]
    logits = network(rgb.view(-1, 2, 2, side, side, 3).transpose(2, 3).reshape(-1, 2 * side, 2 * side, 3))
    planes, cells = logits.shape[1], logits.shape[2] // 2
    return (
        logits.unflatten(3, (2, cells))
        .unflatten(2, (2, cells))
        .permute(0, 2, 4, 1, 3, 5)
        .reshape(-1, planes, cells, cells)
    )
