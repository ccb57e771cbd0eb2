"""Gradient descent on every layer of the anatomy model."""

from collections.abc import Sequence

import numpy as np
import torch
from architecture import EARLY_STAGES, Segmenter
from crops import Crops, scanned, warped
from fields import DEBRIS, GLASS, NOT_SQUAMOUS, UNKNOWN, Field
from rich.progress import track
from torch import Tensor

from cervipath.networks.device import device, mixed_precision
from cervipath.networks.optimising import averaging_copy, rate_share, update_average
from cervipath.tissue_network.layout import STEP

_BATCH = 12
# The early layers learn slowly, and so keep the general texture features that a lab's grade rests on.
_RATES = 2e-4, 1.5e-3, 4e-3
_DECAYS = 0, 0.05, 0.05
_SMOOTHING, _GLASS_WEIGHT, _UNPAINTED_WEIGHT = 0.03, 0.3, 0.5
_LEAST_CHANCE, _GREATEST_CHANCE = 0.01, 0.5


def train(painted: Sequence[Field], sampled: Sequence[Field], steps: int, seed: int) -> Segmenter:
    """Returns the running average of the weights.

    Each batch has one `sampled` field, which is drawn the more often the more of it was called squamous.
    """
    torch.manual_seed(seed)
    network, crops = Segmenter().to(device()).train(), Crops(painted)
    parts = network.backbone[:EARLY_STAGES], network.backbone[EARLY_STAGES:], network.decoder
    groups = [
        {"params": part.parameters(), "weight_decay": decay}
        for part, decay in zip(parts, _DECAYS, strict=True)
    ]
    optimiser, average = torch.optim.AdamW(groups, fused=True), averaging_copy(network)
    chances = np.full(len(sampled), 0.1)
    for step in track(range(steps), "Training"):
        random = np.random.default_rng([seed, step])
        at = random.choice(len(sampled), p=chances / chances.sum())
        plain = scanned(warped(sampled[at], np.array(sampled[at].labels.shape) / 2, random), random)
        pictures, labels = zip(plain, *(crops.draw(random) for _ in range(_BATCH - 1)), strict=True)
        cells = np.stack(labels)[:, STEP // 2 :: STEP, STEP // 2 :: STEP]
        with mixed_precision():
            logits = _in_fours(network, torch.from_numpy(np.stack(pictures)).to(device()))
        errors, weights = _errors(logits.float(), torch.from_numpy(cells).to(device()).long())
        chances[at] = _LEAST_CHANCE + min(errors[0].mean().item(), _GREATEST_CHANCE)
        for group, rate in zip(optimiser.param_groups, _RATES, strict=True):
            group["lr"] = rate * rate_share(step, steps)
        optimiser.zero_grad()
        ((errors * weights).sum() / weights.sum()).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 2)
        optimiser.step()
        update_average(average, network, step, steps)
    return average.eval().cpu()


def _errors(logits: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
    """Returns each cell's cross-entropy and weight."""
    logs = logits.log_softmax(1)
    painted = (1 - _SMOOTHING) * logs.gather(1, labels.clamp(max=DEBRIS)[:, None])[:, 0]
    errors = -torch.where(
        labels == NOT_SQUAMOUS, logs[:, 1:].logsumexp(1), painted + _SMOOTHING * logs.mean(1)
    )
    weights = torch.ones(UNKNOWN + 1, device=logits.device)
    weights[GLASS], weights[NOT_SQUAMOUS], weights[UNKNOWN] = _GLASS_WEIGHT, _UNPAINTED_WEIGHT, 0
    return errors, weights[labels]


def _in_fours(network: Segmenter, rgb: Tensor) -> Tensor:
    """Returns the logits of crops joined two by two. Alone, every cell would be near an edge."""
    side = rgb.shape[1]
    logits = network(rgb.view(-1, 2, 2, side, side, 3).transpose(2, 3).reshape(-1, 2 * side, 2 * side, 3))[0]
    planes, cells = logits.shape[1], logits.shape[2] // 2
    quarters = logits.unflatten(3, (2, cells)).unflatten(2, (2, cells))
    return quarters.permute(0, 2, 4, 1, 3, 5).reshape(-1, planes, cells, cells)
