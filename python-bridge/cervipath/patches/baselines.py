"""The paper's two classical baselines, on 70 plain statistics of a patch.

The paper names the kinds of statistic and their total; how many there are of each is chosen here.
"""

import warnings
from collections.abc import Callable
from importlib import import_module
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from cervipath.slides.slide import Rgb
from cervipath.support.errors import CervipathWarning

_BLOCKS = 4


def describe(rgb: Rgb) -> NDArray[np.float64]:
    """24 moments of RGB and HSV, 24 histogram bins of HSV, 6 gradient statistics and 16 block variances."""
    hsv = cv2.cvtColor(rgb, cv2.COLOR_RGB2HSV_FULL)
    moments, histograms = [], []
    for number, channel in enumerate([*cv2.split(rgb), *cv2.split(hsv)]):
        shares = np.bincount(channel.ravel(), minlength=256) / channel.size
        mean = shares @ np.arange(256)
        deviation = np.sqrt(shares @ (np.arange(256) - mean) ** 2)
        standard = (np.arange(256) - mean) / np.maximum(deviation, 1)
        moments += [mean, deviation, shares @ standard**3, shares @ standard**4]
        if number >= 3:
            histograms += shares.reshape(8, -1).sum(axis=1).tolist()
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY).astype(np.float32)
    gradient = np.hypot(cv2.Sobel(grey, -1, 1, 0), cv2.Sobel(grey, -1, 0, 1))
    slopes = [gradient.mean(), gradient.std(), *np.percentile(gradient, [25, 50, 75, 95])]
    blocks = [
        block.var() for row in np.array_split(grey, _BLOCKS) for block in np.array_split(row, _BLOCKS, 1)
    ]
    return np.array([*moments, *histograms, *slopes, *blocks], float)


def _logistic_regression(labels: NDArray[np.bool_], seed: int) -> Any:
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    return make_pipeline(StandardScaler(), LogisticRegression(class_weight="balanced", max_iter=2000))


def _xgboost(labels: NDArray[np.bool_], seed: int) -> Any:
    from xgboost import XGBClassifier

    imbalance = (~labels).sum() / labels.sum()
    return XGBClassifier(
        n_estimators=200, max_depth=4, learning_rate=0.05, scale_pos_weight=imbalance, random_state=seed
    )


BASELINES: dict[str, Callable[[NDArray[np.bool_], int], Any]] = {
    "Logistic regression": _logistic_regression,
    "XGBoost": _xgboost,
}
"""Each makes an unfitted scikit-learn classifier for training labels and a seed."""


def usable_baselines() -> list[str]:
    try:
        import_module("xgboost")
    except Exception as error:  # without OpenMP's library it raises a kind of its own
        message = (
            f"XGBoost is left out, since it does not load ({str(error).strip().splitlines()[0]}). "
            "Install 'cervipath[train]' and, on macOS, run: brew install libomp"
        )
        warnings.warn(message, CervipathWarning, stacklevel=2)
        return [name for name in BASELINES if name != "XGBoost"]
    return list(BASELINES)
