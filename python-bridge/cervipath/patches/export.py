"""A trained network as one ONNX file, checked against torch, and in int8 if that costs no accuracy."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.special import expit

from cervipath.evaluation.metrics import auc
from cervipath.networks.export import check_export, to_int8, to_onnx
from cervipath.networks.runtime import INPUT, Network
from cervipath.patches.model import OUTPUTS
from cervipath.patches.network import TRUNK, Explaining, PatchNetwork
from cervipath.patches.samples import Indices, Samples
from cervipath.support.progress import Progress
from cervipath.support.threads import map_in_threads

MOST_AUC_LOSS = 0.01
MOST_MEAN_SHIFT = 0.03
_MOST_TORCH_DIFFERENCE = 1e-3
_COMPARED, _CALIBRATED, _CHECKED = 4, 32, 400
_FEWEST_OF_A_CLASS = 10


class Int8Check(NamedTuple):
    patches: int
    auc_loss: float
    mean_shift: float
    """In probability. A ranking can survive a shift that the threshold would not."""

    @property
    def passed(self) -> bool:
        return self.auc_loss <= MOST_AUC_LOSS and self.mean_shift <= MOST_MEAN_SHIFT


def checked_onnx(network: PatchNetwork, pictures: NDArray[np.uint8]) -> tuple[bytes, float]:
    """The file, and the largest difference from torch's probability on the pictures."""
    content = to_onnx(Explaining(network.cpu(), pictures.shape[1]), pictures[:1], INPUT, OUTPUTS)
    with torch.no_grad():
        expected = network.eval()(torch.from_numpy(pictures[:_COMPARED])).numpy()
    logits = Network(content, "The export", allow_gpu=False)(pictures[:_COMPARED])[0]
    return content, check_export(expit(logits), expit(expected), _MOST_TORCH_DIFFERENCE)


def try_int8(
    content: bytes, samples: Samples, validation: Indices, unseen_logits: NDArray, progress: Progress
) -> tuple[bytes, Int8Check] | None:
    """None if there are too few validation patches to judge it.

    A fine-tuned model has learnt from its validation patches, and would rank them well however it was
    rounded. So int8's error on each patch is added to the logit that the patch had while it was unseen.
    """
    rng = np.random.default_rng(0)
    training = np.setdiff1d(samples.everything, validation)
    calibration = _balanced(samples, training if len(training) else samples.everything, _CALIBRATED, rng)
    checked = _balanced(samples, np.setdiff1d(validation, calibration), _CHECKED, rng)
    truth = samples.labels[checked]
    if min(truth.sum(), (~truth).sum()) < _FEWEST_OF_A_CLASS:
        return None

    def calibrating() -> Iterator[NDArray[np.uint8]]:
        for done, index in enumerate(calibration, start=1):
            yield samples.load(index)[None]
            progress("Calibrating int8", done, len(calibration))

    small = to_int8(content, calibrating(), prefix=f"/{TRUNK}/")
    exact, rounded = (Network(each, "The export", allow_gpu=False) for each in (content, small))

    def error_on(index: int) -> float:
        batch = samples.load(index)[None]
        return (rounded(batch)[0] - exact(batch)[0]).item()

    errors = []
    for error in map_in_threads(error_on, checked):
        errors.append(error)
        progress("Checking int8", len(errors), len(checked))
    by_patch = dict(zip(validation, unseen_logits, strict=True))
    before = np.array([by_patch[index] for index in checked])
    after = before + errors
    shift = float(np.abs(expit(after) - expit(before)).mean())
    return small, Int8Check(len(checked), auc(truth, before) - auc(truth, after), shift)


def _balanced(samples: Samples, chosen: Indices, most: int, rng: np.random.Generator) -> Indices:
    shuffled = rng.permutation(chosen)
    return np.concatenate([shuffled[samples.labels[shuffled] == label][: most // 2] for label in (0, 1)])
