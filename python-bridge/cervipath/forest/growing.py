"""Growing a random forest. Features are cut into 256 quantiles, so a split needs a count and no sort."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cervipath.forest.trees import LEAF, Forest
from cervipath.support.kernels import kernel
from cervipath.support.resources import read_model_data
from cervipath.support.threads import map_in_threads

_BINS = 256


@dataclass(frozen=True)
class ForestSettings:
    trees: int
    max_depth: int
    min_sample_count: int
    """As in OpenCV, a node with no more samples than this is not split."""
    most_nodes: int

    @classmethod
    def default(cls, most_nodes: int) -> "ForestSettings":
        return cls(**read_model_data("forest.json"), most_nodes=most_nodes)


def grow_forest(
    features: NDArray[np.float32],
    labels: NDArray[np.uint8],
    classes: int,
    settings: ForestSettings,
    seed: int,
) -> Forest:
    """`features` has shape (features, samples) and is finite. The seed alone decides the result."""
    edges, bins = zip(*map_in_threads(_quantise, features), strict=True)
    edge_table, bin_table = np.stack(edges), np.stack(bins)
    tried = max(1, round(len(features) ** 0.5))
    most_splits = (settings.most_nodes // settings.trees - 1) // 2

    def grow(tree: int) -> tuple[NDArray, NDArray, NDArray]:
        random = np.random.default_rng([seed, tree])
        bag = np.sort(random.integers(len(labels), size=len(labels), dtype=np.uint32))
        nodes = np.empty((2 * len(labels), 5), np.int32)
        limits = settings.max_depth, settings.min_sample_count, tried
        count = _grow(bin_table, labels, classes, bag, *limits, int(random.integers(2**62)), nodes)
        feature, last_bin, label, size, parent_size = nodes[:count].T
        # Past the node limit, the splits that rest on fewest samples go.
        split_sizes = np.sort(size[feature != LEAF])[::-1]
        too_few = split_sizes[most_splits] if len(split_sizes) > most_splits else 0
        feature, kept = np.where(size > too_few, feature, LEAF), parent_size > too_few
        return feature[kept], edge_table[feature, last_bin][kept], label[kept]

    return Forest.of_trees(list(map_in_threads(grow, range(settings.trees))), classes, len(features))


def _quantise(values: NDArray[np.float32]) -> tuple[NDArray[np.float32], NDArray[np.uint8]]:
    """Each edge lies midway to the next value seen, which centres it in any gap between classes."""
    ordered = np.sort(values)
    below = ordered[np.arange(1, _BINS) * len(ordered) // _BINS]
    above = ordered.take(np.searchsorted(ordered, below, side="right"), mode="clip")
    edges = (below / 2 + above / 2).astype(np.float32)
    return edges, np.searchsorted(edges, values).astype(np.uint8)


@kernel
def _grow(
    bins: NDArray,
    labels: NDArray,
    classes: int,
    bag: NDArray,
    max_depth: int,
    min_sample_count: int,
    tried: int,
    state: int,
    nodes: NDArray,
) -> int:
    """Fill `nodes` depth first with feature, last bin on the left, class, size and parent's size."""
    totals, left = np.empty(classes, np.int64), np.empty(classes, np.int64)
    histogram, filled = np.zeros((_BINS, classes), np.int32), np.zeros(_BINS, np.bool_)
    order, spare = np.arange(len(bins)), np.empty_like(bag)
    pending = [(0, len(bag), 0, len(bag) + 1)]
    count = 0
    while pending:
        start, end, depth, parent_size = pending.pop()
        members = bag[start:end]
        totals.fill(0)
        for sample in members:
            totals[labels[sample]] += 1
        label = 0
        for other in range(classes):
            label = other if totals[other] > totals[label] else label
        best_purity, best_feature, best_bin = 0.0, LEAF, 0
        if depth < max_depth and len(members) > min_sample_count and totals[label] < len(members):
            for turn in range(len(order)):
                if turn >= tried and best_feature != LEAF:
                    break
                state = (state * 6364136223846793005 + 1442695040888963407) & (2**63 - 1)
                pick = turn + (state >> 32) % (len(order) - turn)
                order[turn], order[pick] = order[pick], order[turn]
                purity, last_bin = _best_cut(
                    bins[order[turn]], labels, members, totals, left, histogram, filled
                )
                if purity > best_purity:
                    best_purity, best_feature, best_bin = purity, order[turn], last_bin
        node = nodes[count]
        node[0], node[1], node[2], node[3], node[4] = best_feature, best_bin, label, len(members), parent_size
        count += 1
        if best_feature != LEAF:
            middle = start + _partition(bins[best_feature], best_bin, members, spare)
            pending.append((middle, end, depth + 1, len(members)))
            pending.append((start, middle, depth + 1, len(members)))
    return count


@kernel
def _best_cut(
    bins: NDArray,
    labels: NDArray,
    members: NDArray,
    totals: NDArray,
    left: NDArray,
    histogram: NDArray,
    filled: NDArray,
) -> tuple[float, int]:
    """The cut with the least Gini impurity. It leaves `histogram` and `filled` empty for the next call."""
    lowest, highest = _BINS, 0
    for sample in members:
        this = bins[sample]
        histogram[this, labels[sample]] += 1
        filled[this] = True
        lowest, highest = min(lowest, this), max(highest, this)
    left.fill(0)
    best_purity, best_bin, previous, left_size = 0.0, 0, 0, 0
    for this in range(lowest, highest + 1):
        if not filled[this]:
            continue
        left_squares = right_squares = added = 0
        for label in range(len(totals)):
            left_squares += left[label] * left[label]
            right_squares += (totals[label] - left[label]) * (totals[label] - left[label])
            left[label] += histogram[this, label]
            added += histogram[this, label]
            histogram[this, label] = 0
        if left_size:
            purity = left_squares / left_size + right_squares / (len(members) - left_size)
            if purity > best_purity:
                best_purity, best_bin = purity, (previous + this - 1) // 2
        filled[this], previous, left_size = False, this, left_size + added
    return best_purity, best_bin


@kernel
def _partition(bins: NDArray, last_bin: int, members: NDArray, spare: NDArray) -> int:
    lefts = rights = 0
    for sample in members:
        members[lefts] = spare[rights] = sample
        lefts += bins[sample] <= last_bin
        rights += bins[sample] > last_bin
    for i in range(rights):
        members[lefts + i] = spare[i]
    return lefts
