"""What the training loops share: the learning rate's shape and a running average of weights."""

import copy
import math

import torch
from torch import nn

_WARM_UP_SHARE = 0.08
_AVERAGED_SHARE = 0.08


def rate_share(step: int, steps: int) -> float:
    """A short rise, and then a cosine's fall."""
    return min(1, (step + 1) / (_WARM_UP_SHARE * steps)) * (1 + math.cos(math.pi * step / steps)) / 2


def averaging_copy(network: nn.Module) -> nn.Module:
    return copy.deepcopy(network).requires_grad_(False)


@torch.no_grad()
def update_average(average: nn.Module, network: nn.Module, step: int, steps: int) -> None:
    """The average of the last few steps' weights is steadier than the last step's."""
    for kept, now in zip(average.state_dict().values(), network.state_dict().values(), strict=True):
        if now.is_floating_point():
            kept.lerp_(now, 1 / max(1, _AVERAGED_SHARE * min(steps, 2 * step)))
