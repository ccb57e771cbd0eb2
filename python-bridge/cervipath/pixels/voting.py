"""The forest's inner loop.

Features and thresholds become integers in the same order, and siblings lie side by side, so a step
down a tree is a compare and an add with no branch. One tree at a time stays in cache while blocks
of pixels pass through it, and a pixel leaves once the remaining trees cannot change its winner.
"""

from typing import Any

import numpy as np
from numba import int16, uint16, uint32, uint64
from numpy.typing import NDArray

from cervipath.support.kernels import kernel

_BLOCK = 256
_KEYS_PER_BATCH = 400_000
_CHAINS = 4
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
        index = np.uint16 if max(np.diff(starts).max(), feature_count * _BLOCK) < 2**16 else np.uint32
        # `column` locates the feature in a block of keys. A leaf keeps its class there, and is its own child.
        self._nodes = np.zeros(len(feature), [("key", np.uint32), ("column", index), ("child", index)])
        _pack(starts, feature, threshold.view(np.uint32), label, self._nodes)

    def vote(self, features: NDArray, chosen: NDArray | None, until_decided: bool) -> NDArray[np.int16]:
        if features.ndim != 2 or len(features) != self._feature_count:
            raise ValueError(f"expected {self._feature_count} rows of features, not shape {features.shape}")
        bits = np.require(features, np.float32, "CW").view(np.uint32)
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
    """Lay each tree out breadth first. A branch whose leaves all agree becomes a leaf."""
    right, end = np.empty(len(feature), np.int64), np.empty(len(feature), np.int64)
    verdict = np.empty(len(feature), np.int64)
    for i in range(len(feature) - 1, -1, -1):
        if feature[i] < 0:
            end[i], verdict[i] = i + 1, label[i]
        else:
            right[i] = end[i + 1]
            end[i] = end[right[i]]
            verdict[i] = verdict[i + 1] if verdict[i + 1] == verdict[right[i]] else -1
    queue = end
    for tree in range(len(starts) - 1):
        queue[0], place, length = starts[tree], 0, 1
        while place < length:
            i, node = queue[place], nodes[starts[tree] + place]
            if verdict[i] >= 0:
                node.key, node.column, node.child = _LEAF_KEY, verdict[i], place
            else:
                node.key, node.column, node.child = _key(threshold[i]), feature[i] * _BLOCK, length
                queue[length], queue[length + 1] = i + 1, right[i]
                length += 2
            place += 1


@kernel
def _vote(
    nodes: NDArray, starts: NDArray, bits: NDArray, chosen: NDArray, until_decided: bool, out: NDArray
) -> None:
    trees, classes, features = len(starts) - 1, out.shape[1], len(bits)
    blocks = min(max(1, _KEYS_PER_BATCH // (features * _BLOCK)), len(chosen) // _BLOCK + 1)
    # The spare row lets a leaf read its class as a column.
    keys = np.zeros((blocks, (features + 1) * _BLOCK), np.uint32)
    votes = np.empty((blocks, classes, _BLOCK), np.int16)
    undecided, undecided_count = np.empty((blocks, _BLOCK), np.uint16), np.empty(blocks, np.int64)
    pixels, places = np.zeros(_BLOCK + _CHAINS, np.uint16), np.zeros(_BLOCK + _CHAINS, np.uint32)
    reached = np.empty(_BLOCK + 1, np.uint16)
    leads = np.empty((2, _BLOCK), np.int16)
    for first in range(0, len(chosen), blocks * _BLOCK):
        for block in range(blocks):
            members = chosen[first + block * _BLOCK : first + (block + 1) * _BLOCK]
            _load(bits, members, keys[block], undecided[block])
            undecided_count[block] = len(members)
        votes.fill(0)
        for tree in range(trees):
            branches, remaining = nodes[starts[tree] : starts[tree + 1]], trees - tree - 1
            for block in range(blocks):
                count = undecided_count[block]
                if count == 0:
                    continue
                _descend(branches, keys[block], undecided[block], count, pixels, places, reached)
                _tally(reached, votes[block])
                if until_decided and 2 * remaining < trees and remaining % 2 == 0:
                    undecided_count[block] = _drop_decided(
                        votes[block], remaining, undecided[block], count, leads
                    )
        for i in range(min(blocks * _BLOCK, len(chosen) - first)):
            for label in range(classes):
                out[first + i, label] = votes[i // _BLOCK, label, i % _BLOCK]


@kernel
def _load(bits: NDArray, members: NDArray, keys: NDArray, undecided: NDArray) -> None:
    for feature in range(len(bits)):
        for i in range(len(members)):
            keys[uint64(feature * _BLOCK + i)] = bits[feature, members[i]]
    for i in range(len(keys)):
        # OpenCV reads the largest float as missing, and puts zero in its place.
        keys[i] = _key(uint32(0) if keys[i] == _FLOAT_MAX_BITS else keys[i])
    for i in range(_BLOCK):
        undecided[i] = i


@kernel
def _step(nodes: NDArray, keys: NDArray, pixel: int, place: int) -> Any:
    node = nodes[place]
    return uint64(node.child) + uint64(node.key < keys[pixel + uint64(node.column)])


@kernel
def _descend(
    nodes: NDArray,
    keys: NDArray,
    starters: NDArray,
    count: int,
    pixels: NDArray,
    places: NDArray,
    reached: NDArray,
) -> None:
    """Set `reached` to each starter's class. Four descend at once, to overlap their waits for memory."""
    reached.fill(0xFFFF)
    for i in range(count):
        pixels[i], places[i] = starters[i], 0
    while count:
        for i in range(count, count + _CHAINS - 1):
            pixels[i], places[i] = _BLOCK, 0
        for i in range(0, count, _CHAINS):
            j = uint64(i)
            p0, p1, p2, p3 = (
                uint64(pixels[j]),
                uint64(pixels[j + uint64(1)]),
                uint64(pixels[j + uint64(2)]),
                uint64(pixels[j + uint64(3)]),
            )
            n0, n1, n2, n3 = (
                uint64(places[j]),
                uint64(places[j + uint64(1)]),
                uint64(places[j + uint64(2)]),
                uint64(places[j + uint64(3)]),
            )
            for _ in range(4):
                n0, n1 = _step(nodes, keys, p0, n0), _step(nodes, keys, p1, n1)
                n2, n3 = _step(nodes, keys, p2, n2), _step(nodes, keys, p3, n3)
            places[j], places[j + uint64(1)], places[j + uint64(2)], places[j + uint64(3)] = n0, n1, n2, n3
        kept = uint64(0)
        for i in range(count):
            pixel, place = pixels[i], places[i]
            reached[pixel] = nodes[place].column
            pixels[kept], places[kept] = pixel, place
            kept += uint64(nodes[place].key != _LEAF_KEY)
        count = np.int64(kept)


@kernel
def _tally(reached: NDArray, votes: NDArray) -> None:
    for label in range(len(votes)):
        for i in range(_BLOCK):
            votes[label, i] += int16(reached[i] == uint16(label))


@kernel
def _drop_decided(votes: NDArray, remaining: int, undecided: NDArray, count: int, leads: NDArray) -> int:
    leads.fill(0)
    for label in range(len(votes)):
        for i in range(_BLOCK):
            leads[1, i] = max(leads[1, i], min(leads[0, i], votes[label, i]))
            leads[0, i] = max(leads[0, i], votes[label, i])
    kept = uint64(0)
    for i in range(count):
        pixel = undecided[i]
        undecided[kept] = pixel
        kept += uint64(leads[0, pixel] - leads[1, pixel] <= remaining)
    return np.int64(kept)
