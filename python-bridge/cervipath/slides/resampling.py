"""Bilinear interpolation on one grid for the whole slide, so that regions join without seams."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cervipath.support.kernels import kernel

_ONE = 2048


class Taps(NamedTuple):
    """For each output pixel on one axis, the two source pixels that it blends."""

    start: int
    span: int
    before: NDArray[np.uint32]
    after: NDArray[np.uint32]
    weight_after: NDArray[np.uint32]


def axis_taps(first: int, count: int, scale: float, source_length: int) -> Taps:
    return taps_between(np.clip((np.arange(first, first + count) + 0.5) * scale - 0.5, 0, source_length - 1))


def taps_between(centres: NDArray[np.float64]) -> Taps:
    """`centres` are rising positions on the source's axis."""
    before, weight = np.divmod(np.rint(centres * _ONE).astype(np.int64), _ONE)
    after = before + (weight > 0)
    start = int(before[0])
    before, after, weight = (part.astype(np.uint32) for part in (before - start, after - start, weight))
    return Taps(start, int(after[-1]) + 1, before, after, weight)


def interpolate(source: NDArray[np.uint8], columns: Taps, rows: Taps) -> NDArray[np.uint8]:
    flat = np.require(source, requirements=["C", "W"]).reshape(len(source), -1)
    out = np.empty((len(rows.before), 3 * len(columns.before)), np.uint8)
    _blend(flat, 3 * columns.before, 3 * columns.after, columns.weight_after, *rows[2:], out)
    return out.reshape(len(out), -1, 3)


@kernel
def _blend(
    source: NDArray[np.uint8],
    left: NDArray[np.uint32],
    right: NDArray[np.uint32],
    weight_right: NDArray[np.uint32],
    above: NDArray[np.uint32],
    below: NDArray[np.uint32],
    weight_below: NDArray[np.uint32],
    out: NDArray[np.uint8],
) -> None:
    line = np.empty(source.shape[1], np.uint32)
    for y in range(len(out)):
        upper, lower, target = source[above[y]], source[below[y]], out[y]
        down, up = np.uint32(weight_below[y]), np.uint32(_ONE - weight_below[y])
        for i in range(len(line)):
            line[i] = upper[i] * up + lower[i] * down
        for x in range(len(left)):
            a, b, weight = left[x], right[x], np.int64(weight_right[x])
            for channel in range(3):
                mixed = line[a + channel] * (_ONE - weight) + line[b + channel] * weight
                target[3 * x + channel] = (mixed + _ONE * _ONE // 2) >> 22
