"""Fitting a patch network to chosen samples, from ImageNet or from given weights."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.special import expit

from cervipath.evaluation.ranking import best_f1_threshold
from cervipath.networks.checkpoints import Weights
from cervipath.networks.device import device
from cervipath.patches.batches import logits_of
from cervipath.patches.fitting import Epoch, PatchFitting
from cervipath.patches.network import PatchNetwork
from cervipath.patches.recipe import PatchRecipe
from cervipath.patches.samples import Indices, Samples
from cervipath.support.errors import CervipathError
from cervipath.support.progress import Progress, no_progress


@dataclass(frozen=True, eq=False)
class Fitted:
    network: PatchNetwork
    history: list[Epoch]
    validation: Indices
    """Empty if there were too few patients to hold any out."""
    validation_logits: NDArray[np.float64]
    threshold: float
    """The best for F1 on the validation patients."""

    @property
    def weights(self) -> Weights:
        return self.network.state_dict()

    def probabilities(self, samples: Samples, chosen: Indices) -> NDArray[np.float64]:
        return expit(logits_of(self.network, samples, chosen))


def fit(
    samples: Samples,
    chosen: Indices,
    recipe: PatchRecipe,
    start: Weights | None = None,
    *,
    seed: int = 0,
    checkpoint: Path | None = None,
    progress: Progress = no_progress,
) -> Fitted:
    """Validation patients come from among the `chosen`, and nothing else is looked at.

    To go on from another fit with its early layers frozen, pass its `weights` as `start`, with
    `recipe.but(epochs=5, learning_rate=rate, trainable_share=0.35)`.
    """
    if not recipe.epochs:
        raise CervipathError("The recipe has no epochs. Give it 1 or more, or use the cpu preset.")
    if not samples.has_both_classes(chosen):
        raise CervipathError("The training patches all have one label. Add patients with the other.")
    torch.manual_seed(seed)
    network = PatchNetwork(recipe, start).to(device())
    training, validation = samples.hold_out(chosen, seed)
    history, logits = PatchFitting(network, samples, recipe, seed, checkpoint).run(
        training, validation, progress
    )
    return Fitted(
        network.eval(), history, validation, logits, working_threshold(samples, validation, expit(logits))
    )


def working_threshold(samples: Samples, validation: Indices, probabilities: NDArray[np.float64]) -> float:
    return best_f1_threshold(samples.labels[validation], probabilities) if len(validation) else 0.5
