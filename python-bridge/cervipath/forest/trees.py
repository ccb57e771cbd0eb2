"""A random forest that votes exactly as OpenCV's RTrees does."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from cervipath.forest.voting import PackedForest

LEAF = -1


@dataclass(frozen=True, eq=False)
class Forest:
    """Each tree's nodes in OpenCV's order: a node, its left branch, then its right.

    A sample goes left if its feature is at most the threshold, so a NaN goes right.
    """

    tree_starts: NDArray[np.int64]
    """One more than there are trees."""
    feature: NDArray[np.int32]
    threshold: NDArray[np.float32]
    label: NDArray[np.uint8]
    class_count: int
    feature_count: int

    @classmethod
    def of_trees(cls, trees: list[tuple[NDArray, NDArray, NDArray]], classes: int, features: int) -> "Forest":
        """From each tree's features, thresholds and labels."""
        feature, threshold, label = zip(*trees, strict=True)
        return cls(
            np.cumsum([0, *map(len, feature)], dtype=np.int64),
            np.concatenate(feature).astype(np.int32),
            np.concatenate(threshold).astype(np.float32),
            np.concatenate(label).astype(np.uint8),
            classes,
            features,
        )

    @property
    def tree_count(self) -> int:
        return len(self.tree_starts) - 1

    @property
    def node_count(self) -> int:
        return len(self.feature)

    def predict(self, features: NDArray[np.float32], chosen: NDArray | None = None) -> NDArray[np.uint8]:
        """A class for each column of `features`, or for each chosen column. A tie goes to the first."""
        return self._packed.vote(features, chosen, until_decided=True).argmax(axis=1).astype(np.uint8)

    def votes(self, features: NDArray[np.float32], chosen: NDArray | None = None) -> NDArray[np.int16]:
        """Every tree's vote, shape (samples, classes)."""
        return self._packed.vote(features, chosen, until_decided=False)

    @cached_property
    def _packed(self) -> PackedForest:
        trees = self.tree_starts, self.feature, self.threshold, self.label
        return PackedForest(*trees, self.class_count, self.feature_count)
