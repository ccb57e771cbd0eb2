"""Splits that never part a group."""

import numpy as np
from numpy.typing import ArrayLike, NDArray


def grouped_folds(groups: ArrayLike, folds: int, seed: int) -> NDArray[np.intp]:
    """A fold number for each item. With fewer groups than folds, each group is a fold."""
    names, group_of_item = np.unique(groups, return_inverse=True)
    return (np.random.default_rng(seed).permutation(len(names)) % folds)[group_of_item]
