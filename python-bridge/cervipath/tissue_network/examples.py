"""What the heads learn from: feature vectors with labels. They hold no pictures."""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cervipath.tissue_network.layout import ANATOMY_CLASSES, FEATURE_COUNT, Head

ANATOMY_LESSON = len(Head)
"""In `Lessons`, beside the heads."""
SCORING_HEADS = Head.LESION, Head.FOCUS, Head.ANY_TISSUE
CHECKS = {head: ANATOMY_LESSON + 1 + head for head in SCORING_HEADS}
"""Likewise: windows of unaltered pictures, with a bag for each case, by which a taught network is checked."""
LESSON_COUNT = max(CHECKS.values()) + 1
ATLAS = 0
"""The source of what the built-in model remembers."""
NO_BAG = 0
AS_IT_IS = 255
"""The anatomy label of a block that nobody painted, and which must not change."""


@dataclass(frozen=True, eq=False)
class Examples:
    """One row for each window or block."""

    features: NDArray[np.float16]
    labels: NDArray[np.uint8]
    """1 for a lesion and 0 for none or, for the anatomy, a `Tissue`."""
    weights: NDArray[np.float32]
    """In a bag, each row holds the whole bag's."""
    trust: NDArray[np.float32]
    """How much of the window's score is its tissue's own."""
    sources: NDArray[np.uint64]
    bags: NDArray[np.uint64]
    """A lesional bag needs only one lesional row. The most suspect rows of any bag count most."""
    logits: NDArray[np.float16]
    """For the anatomy: the built-in model's own answer."""

    @classmethod
    def of(
        cls,
        features: NDArray,
        labels: ArrayLike,
        weights: ArrayLike,
        source: int,
        *,
        trust: ArrayLike = 1,
        bag: int = NO_BAG,
        logits: ArrayLike = 0,
    ) -> Self:
        """Returns rows with these features. A single value holds for every row."""

        def column(values: ArrayLike, kind: type, *width: int) -> NDArray[Any]:
            return np.broadcast_to(np.asarray(values, kind), (len(features), *width))

        return cls(
            features.astype(np.float16),
            column(labels, np.uint8),
            column(weights, np.float32),
            column(trust, np.float32),
            column(source, np.uint64),
            column(bag, np.uint64),
            column(logits, np.float16, ANATOMY_CLASSES),
        )

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        parts = parts or [cls.of(np.empty((0, FEATURE_COUNT)), 0, 0, ATLAS)]
        return cls(*(np.concatenate([getattr(each, name) for each in parts]) for name in COLUMNS))

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, rows: NDArray) -> Self:
        return type(self)(*(getattr(self, name)[rows] for name in COLUMNS))

    def only(self, sources: Collection[int]) -> Self:
        return self[np.isin(self.sources, np.array(list(sources), np.uint64))]

    def without(self, sources: Collection[int]) -> Self:
        return self[~np.isin(self.sources, np.array(list(sources), np.uint64))]

    def unbagged(self, weights: NDArray) -> Self:
        """Returns the rows with these weights of their own."""
        return replace(self, weights=weights.astype(np.float32), bags=np.zeros_like(self.bags))


COLUMNS = tuple(each.name for each in fields(Examples))
Lessons = dict[int, Examples]
"""By `Head`, `ANATOMY_LESSON` and `CHECKS`."""


def gathered(parts: Iterable[Iterable[tuple[int, Examples]]]) -> Lessons:
    """Returns one table for each lesson, however little there is."""
    tables = defaultdict(list)
    for part in parts:
        for lesson, examples in part:
            tables[lesson].append(examples)
    return {lesson: Examples.joined(tables.pop(lesson, [])) for lesson in range(LESSON_COUNT)}


def number_for(*terms: object) -> int:
    """Returns the same number for the same terms, and never 0."""
    return int.from_bytes(hashlib.sha256(ascii(terms).encode()).digest()[:8]) | 1
