"""The forest's inner loop.

Features and thresholds become integers in the same order, and siblings lie side by side, so a step
down a tree is a compare and an add with no branch. Eight neighbouring pixels descend together in
registers, each working while the others wait for memory. A few trees at a time stay in cache while a
batch of pixels passes through them, and a group leaves once the remaining trees cannot change its winners.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import uint32, uint64
from numba.extending import intrinsic
from numpy.typing import NDArray

from cervipath.support.kernels import kernel

_GROUP = 8
_KEYS_PER_BATCH = 2_000_000
_NODES_IN_CACHE = 40_000
_STEPS_BETWEEN_CHECKS = 5
_LEAF_KEY = 0xFFFFFFFF
_NAN_KEY = 0xFFFFFFFE
_FLOAT_MAX_BITS = 0x7F7FFFFF


class PackedForest:
    def __init__(
        self,
        starts: NDArray[np.int64],
        feature: NDArray[np.int32],
        threshold: NDArray[np.float32],
        label: NDArray[np.uint8],
        class_count: int,
        feature_count: int,
    ) -> None:
        self._starts, self._class_count, self._feature_count = starts, class_count, feature_count
        index = np.uint16 if max(np.diff(starts).max(), feature_count * _GROUP) < 2**16 else np.uint32
        # `column` locates the feature in a group's keys. A leaf keeps its class there, and is its own child.
        self._nodes = np.zeros(len(feature), [("key", np.uint32), ("column", index), ("child", index)])
        _pack(starts, feature, threshold.view(np.uint32), label, self._nodes)

    def vote(self, features: NDArray, chosen: NDArray | None, until_decided: bool) -> NDArray[np.int16]:
        if features.ndim != 2 or len(features) != self._feature_count:
            raise ValueError(f"expected {self._feature_count} rows of features, not shape {features.shape}")
        bits = np.require(features, np.float32, ["C", "W"]).view(np.uint32)
        chosen = np.arange(bits.shape[1]) if chosen is None else chosen
        votes = np.empty((len(chosen), self._class_count), np.int16)
        _vote(self._nodes, self._starts, bits, chosen.astype(np.uint64), until_decided, votes)
        return votes


@kernel
def _key(bits: int) -> int:
    """An unsigned integer that sorts as the float with these bits does."""
    magnitude = uint32(bits & 0x7FFFFFFF)
    key = uint32(0x80000000 - magnitude) if bits != magnitude else uint32(0x80000000 + magnitude)
    return uint32(_NAN_KEY) if magnitude > 0x7F800000 else key


@kernel
def _pack(starts: NDArray, feature: NDArray, threshold: NDArray, label: NDArray, nodes: NDArray) -> None:
    """Lay each tree out in pairs of siblings, depth first. A branch whose leaves all agree becomes a leaf."""
    right, end = np.empty(len(feature), np.int64), np.empty(len(feature), np.int64)
    verdict = np.empty(len(feature), np.int64)
    for i in range(len(feature) - 1, -1, -1):
        if feature[i] < 0:
            end[i], verdict[i] = i + 1, label[i]
        else:
            right[i] = end[i + 1]
            end[i] = end[right[i]]
            verdict[i] = verdict[i + 1] if verdict[i + 1] == verdict[right[i]] else -1
    place = np.empty_like(end)
    for tree in range(len(starts) - 1):
        i, place[starts[tree]], length = starts[tree], 0, 1
        while i < starts[tree + 1]:
            node = nodes[starts[tree] + place[i]]
            if verdict[i] >= 0:
                node.key, node.column, node.child = _LEAF_KEY, verdict[i], place[i]
                i = end[i]
            else:
                node.key, node.column, node.child = _key(threshold[i]), feature[i] * _GROUP, length
                place[i + 1], place[right[i]] = length, length + 1
                i, length = i + 1, length + 2


@kernel
def _vote(
    nodes: NDArray, starts: NDArray, bits: NDArray, chosen: NDArray, until_decided: bool, out: NDArray
) -> None:
    trees, classes, width = len(starts) - 1, out.shape[1], len(bits) * _GROUP
    together = max(1, _NODES_IN_CACHE * trees // len(nodes))
    groups = min(max(1, _KEYS_PER_BATCH // width), len(chosen) // _GROUP + 1)
    # The spare room lets the last group's leaves read their class as a column.
    keys = np.zeros(groups * width + classes + _GROUP, np.uint32)
    votes, undecided = np.empty((groups, classes, _GROUP), np.int16), np.empty(groups, np.uint64)
    for first in range(0, len(chosen), groups * _GROUP):
        members = chosen[first : first + groups * _GROUP]
        count = (len(members) + _GROUP - 1) // _GROUP
        _load(bits, members, keys)
        votes.fill(0)
        for group in range(count):
            undecided[group] = group
        for tree in range(0, trees, together):
            _descend(nodes, starts[tree : tree + together + 1], keys, width, undecided[:count], votes)
            remaining = trees - tree - together
            if until_decided and 0 < 2 * remaining < trees:
                count = _drop_decided(votes, remaining, undecided[:count])
        for i in range(len(members)):
            for label in range(classes):
                out[first + i, label] = votes[i // _GROUP, label, i % _GROUP]


@kernel
def _load(bits: NDArray, members: NDArray, keys: NDArray) -> None:
    """Lay keys out by group, then feature, then pixel."""
    place, last = uint64(0), len(members) - 1
    for first in range(0, len(members), _GROUP):
        for feature in range(len(bits)):
            for pixel in range(_GROUP):
                keys[place + uint64(pixel)] = bits[feature, members[uint64(min(first + pixel, last))]]
            place += uint64(_GROUP)
    for i in range(place):
        # OpenCV reads the largest float as missing, and puts zero in its place.
        keys[i] = _key(uint32(0) if keys[i] == _FLOAT_MAX_BITS else keys[i])


@intrinsic
def _in_register(typing_context: Any, value: Any) -> Any:
    """The value itself, through empty assembly. LLVM would split the sum and run out of registers."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.asm(ir.FunctionType(ir.IntType(64), [ir.IntType(64)]), "", "=r,0", arguments, False)

    return uint64(uint64), generate


@kernel
def _step(nodes: NDArray, place: int, keys: NDArray, group: int, pixel: int) -> int:
    node = nodes[place]
    goes_right = node.key < keys[group + uint64(node.column) + uint64(pixel)]
    return _in_register(uint64(node.child) + uint64(goes_right))


@kernel
def _descend(
    forest: NDArray, starts: NDArray, keys: NDArray, width: int, groups: NDArray, votes: NDArray
) -> None:
    for group in groups:
        at = group * uint64(width)
        for tree in range(len(starts) - 1):
            nodes = forest[starts[tree] :]
            a = b = c = d = e = f = g = h = uint64(0)
            while True:
                for _ in range(_STEPS_BETWEEN_CHECKS):
                    a, b = _step(nodes, a, keys, at, 0), _step(nodes, b, keys, at, 1)
                    c, d = _step(nodes, c, keys, at, 2), _step(nodes, d, keys, at, 3)
                    e, f = _step(nodes, e, keys, at, 4), _step(nodes, f, keys, at, 5)
                    g, h = _step(nodes, g, keys, at, 6), _step(nodes, h, keys, at, 7)
                common = nodes[a].key & nodes[b].key & nodes[c].key & nodes[d].key
                if common & nodes[e].key & nodes[f].key & nodes[g].key & nodes[h].key == _LEAF_KEY:
                    break
            for pixel, place in enumerate((a, b, c, d, e, f, g, h)):
                votes[group, nodes[place].column, pixel] += 1


@kernel
def _drop_decided(votes: NDArray, remaining: int, groups: NDArray) -> int:
    kept = 0
    for group in groups:
        least_lead = remaining + 1
        for pixel in range(_GROUP):
            best = second = 0
            for label in range(votes.shape[1]):
                second = max(second, min(best, votes[group, label, pixel]))
                best = max(best, votes[group, label, pixel])
            least_lead = min(least_lead, best - second)
            if least_lead <= remaining:
                break
        groups[kept] = group
        kept += least_lead <= remaining
    return kept
