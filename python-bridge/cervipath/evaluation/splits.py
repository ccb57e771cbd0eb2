"""Splits that never part a group."""

import numpy as np
from numpy.typing import ArrayLike, NDArray


def grouped_folds(groups: ArrayLike, folds: int, seed: int, strata: ArrayLike = 0) -> NDArray[np.intp]:
    """A fold number for each item. With fewer groups than folds, each group is a fold.

    A group belongs to the highest stratum of its items, and each stratum is spread over the folds.
    """
    names, group_of_item = np.unique(groups, return_inverse=True)
    highest = np.zeros(len(names))
    np.maximum.at(highest, group_of_item, strata)
    order = np.lexsort([np.random.default_rng(seed).permutation(len(names)), highest])
    return (np.argsort(order) % folds)[group_of_item]
