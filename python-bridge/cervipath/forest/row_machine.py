"""The compiled loop that runs a `Program`.

All rows lie in one array and are addressed by unsigned offsets, which lets the loops vectorise.
"""

from typing import Any

import numpy as np
from numba import float32, uint64
from numpy.typing import NDArray

from cervipath.forest.expression import Op
from cervipath.support.kernels import kernel

_FIELDS = "op a b c first_value value_count first_row ring margin_x margin_y every_row"
INSTRUCTION = np.dtype([(field, np.int64) for field in _FIELDS.split()])

Floats = NDArray[np.float32]

# Rows are computed in whole batches, running into spare room at their end, so no scalar tail is left.
_BATCH = 32


@kernel
def run_rows(
    instructions: NDArray,
    values: NDArray[np.float64],
    row_count: int,
    margin: int,
    step: int,
    planes: Floats,
    out: Floats,
) -> None:
    height, width = out.shape[1] * step, out.shape[2] * step
    pitch = (planes.shape[2] + 2 * _BATCH) // 16 * 16
    rows = np.zeros(row_count * pitch, np.float32)
    taps = values.astype(np.float32)
    sources = np.empty(instructions["value_count"].max(), np.uint64)
    for output_y in range(-2 * margin, height):
        for this in instructions:
            y = output_y + this.margin_y
            if y < -this.margin_y or (not this.every_row and y % step != step // 2):
                continue
            left, count = margin - this.margin_x, width + 2 * this.margin_x
            target = uint64(_row(this, y + margin) * pitch + left)
            source = instructions[this.a]
            a = uint64(_row(source, y + margin) * pitch + left)
            batches = uint64((count + _BATCH - 1) // _BATCH * _BATCH)
            if this.op == Op.INPUT:
                plane = int(values[this.first_value])
                for i in range(uint64(count)):
                    rows[target + i] = planes[plane, y + margin, uint64(left) + i]
            elif this.op == Op.OUTPUT:
                plane, line, first = int(values[this.first_value]), y // step, a + uint64(step // 2)
                for i in range(uint64(out.shape[2])):
                    out[plane, line, i] = rows[first + i * uint64(step)]
            elif this.op == Op.FILTER_X or this.op == Op.FILTER_Y:
                radius = this.value_count // 2
                ring_row = _row(source, y + margin - radius)
                for tap in range(this.value_count):
                    sources[tap] = a + uint64(tap - radius)
                    if this.op == Op.FILTER_Y:
                        sources[tap] = ring_row * pitch + left
                        ring_row += 1 if ring_row + 1 < source.first_row + source.ring else 1 - source.ring
                _weighted_sum(rows, target, batches, sources, taps, this.first_value, this.value_count)
            else:
                b = uint64(_row(instructions[this.b], y + margin) * pitch + left)
                c = uint64(_row(instructions[this.c], y + margin) * pitch + left)
                _pointwise(this.op, rows, target, a, b, c, batches, values, this.first_value)


@kernel
def _row(instruction: Any, y: int) -> int:
    return instruction.first_row + (y % instruction.ring if instruction.ring > 1 else 0)


@kernel
def _weighted_sum(
    rows: Floats, target: int, count: int, sources: NDArray[np.uint64], taps: Floats, first: int, length: int
) -> None:
    """Five taps, then four at a time. A short group repeats its last row with no weight."""
    last = length - 1
    done = 0
    while done < length:
        s0, s1 = sources[done], sources[min(done + 1, last)]
        s2, s3 = sources[min(done + 2, last)], sources[min(done + 3, last)]
        w0 = taps[first + done]
        w1 = taps[first + done + 1] if done + 1 < length else float32(0)
        w2 = taps[first + done + 2] if done + 2 < length else float32(0)
        w3 = taps[first + done + 3] if done + 3 < length else float32(0)
        if done == 0:
            s4, w4 = sources[min(4, last)], taps[first + 4] if length > 4 else float32(0)
            for i in range(count):
                near = w0 * rows[s0 + i] + w1 * rows[s1 + i] + w2 * rows[s2 + i]
                rows[target + i] = near + w3 * rows[s3 + i] + w4 * rows[s4 + i]
            done = 5
        else:
            for i in range(count):
                near = rows[target + i] + w0 * rows[s0 + i] + w1 * rows[s1 + i]
                rows[target + i] = near + w2 * rows[s2 + i] + w3 * rows[s3 + i]
            done += 4


@kernel
def _pointwise(
    op: int, rows: Floats, to: int, a: int, b: int, c: int, count: int, values: NDArray[np.float64], at: int
) -> None:
    """Where there are three inputs, they are a symmetric tensor's xx, xy and yy."""
    if op == Op.ADD:
        for i in range(count):
            rows[to + i] = rows[a + i] + rows[b + i]
    elif op == Op.SUBTRACT:
        for i in range(count):
            rows[to + i] = rows[a + i] - rows[b + i]
    elif op == Op.MULTIPLY:
        for i in range(count):
            rows[to + i] = rows[a + i] * rows[b + i]
    elif op == Op.DIVIDE:
        for i in range(count):
            rows[to + i] = rows[a + i] / rows[b + i]
    elif op == Op.LINEAR:
        factor, addend = float32(values[at]), float32(values[at + 1])
        for i in range(count):
            rows[to + i] = rows[a + i] * factor + addend
    elif op == Op.NORMALISE:
        offset, scale, missing = values[at], values[at + 1], float32(values[at + 2])
        for i in range(count):
            value = float32((rows[a + i] + offset) * scale)
            rows[to + i] = value if abs(value) < float32(np.inf) else missing
    elif op == Op.CLIP:
        low, high = float32(values[at]), float32(values[at + 1])
        for i in range(count):
            value = rows[a + i]
            rows[to + i] = low if value < low else high if value > high else value
    elif op == Op.SQRT:
        for i in range(count):
            rows[to + i] = np.sqrt(rows[a + i])
    elif op == Op.ABS:
        for i in range(count):
            rows[to + i] = abs(rows[a + i])
    elif op == Op.POWER:
        for i in range(count):
            rows[to + i] = rows[a + i] ** values[at]
    elif op == Op.LOG:
        for i in range(count):
            rows[to + i] = np.log(rows[a + i])
    elif op == Op.EXP:
        for i in range(count):
            rows[to + i] = np.exp(rows[a + i])
    elif op == Op.DETERMINANT:
        for i in range(count):
            rows[to + i] = rows[a + i] * rows[c + i] - rows[b + i] * rows[b + i]
    elif op == Op.EIGENVALUE:
        sign, half = float32(values[at]), float32(0.5)
        for i in range(count):
            xx, xy, yy = rows[a + i], rows[b + i], rows[c + i]
            spread = half * (xx - yy)
            rows[to + i] = half * (xx + yy) + sign * np.sqrt(spread * spread + xy * xy)
    elif op == Op.COHERENCE:
        for i in range(count):
            xx, xy, yy = rows[a + i], rows[b + i], rows[c + i]
            spread, shear = (xx - yy) / (xx + yy), float32(2) * xy / (xx + yy)
            rows[to + i] = spread * spread + shear * shear if xx + yy != 0 else float32(0)
