"""Feeding pictures to a network."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import numpy as np
import torch
from numpy.typing import NDArray

from cervipath.networks.device import device
from cervipath.patches.network import PatchNetwork
from cervipath.patches.samples import Indices, Samples
from cervipath.slides.slide import Rgb
from cervipath.support.threads import map_in_threads

Key = TypeVar("Key")


def batches(load: Callable[[Key], Rgb], keys: Sequence[Key], size: int) -> Iterator[torch.Tensor]:
    """On the device, with the next ones loading meanwhile."""
    groups = (keys[start : start + size] for start in range(0, len(keys), size))
    for stacked in map_in_threads(lambda group: np.stack([load(key) for key in group]), groups):
        yield torch.from_numpy(stacked).to(device())


def inference_batch_size() -> int:
    """On a CPU, small batches stay in the cache."""
    return 2 if device().type == "cpu" else 64


def logits_of(network: PatchNetwork, samples: Samples, chosen: Indices) -> NDArray[np.float64]:
    """In full precision, as the exported model gives them."""
    network.to(device()).eval()
    with torch.no_grad():
        pictures = batches(samples.load, chosen.tolist(), inference_batch_size())
        return np.array([logit for rgb in pictures for logit in network(rgb).tolist()], float)
