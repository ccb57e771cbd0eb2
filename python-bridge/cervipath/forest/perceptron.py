"""OpenCV's ANN_MLP model as QuPath stores it."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cervipath.forest.refusal import cannot_run

_ACTIVATIONS: dict[str, Callable[[NDArray, float, float], NDArray]] = {
    "IDENTITY": lambda x, alpha, beta: x,
    "SIGMOID_SYM": lambda x, alpha, beta: beta * np.tanh(alpha * x / 2),
    "GAUSSIAN": lambda x, alpha, beta: beta * np.exp(-((alpha * x) ** 2)),
    "RELU": lambda x, alpha, beta: np.maximum(x, 0),
    "LEAKYRELU": lambda x, alpha, beta: np.where(x < 0, alpha * x, x),
}
_PIXELS_AT_ONCE = 8192


class Perceptron:
    def __init__(self, stored: dict[str, Any]) -> None:
        sizes = stored["layer_sizes"]
        self.feature_count, self.class_count = sizes[0], sizes[-1]
        if (name := stored["activation_function"]) not in _ACTIVATIONS:
            raise cannot_run(f"the activation {name}")
        self._activation, self._shape = name, (stored.get("f_param1", 0), stored.get("f_param2", 0))
        self._input = np.array(stored["input_scale"], float).reshape(sizes[0], 2).T
        self._output = np.array(stored["output_scale"], float).reshape(sizes[-1], 2).T
        self._layers = [
            np.array(weights, float).reshape(before + 1, after)
            for weights, (before, after) in zip(stored["weights"], pairwise(sizes), strict=True)
        ]

    def predict(self, features: NDArray[np.float32]) -> NDArray[np.uint8]:
        """`features` has a row for each pixel."""
        labels = np.empty(len(features), np.uint8)
        for start in range(0, len(features), _PIXELS_AT_ONCE):
            values = features[start : start + _PIXELS_AT_ONCE] * self._input[0] + self._input[1]
            for layer in self._layers:
                values = _ACTIVATIONS[self._activation](values @ layer[:-1] + layer[-1], *self._shape)
            # Saturated outputs tie in OpenCV's single precision, and the first then wins.
            scores = (values * self._output[0] + self._output[1]).astype(np.float32)
            labels[start : start + _PIXELS_AT_ONCE] = np.nan_to_num(scores, nan=-np.inf).argmax(axis=1)
        return labels
