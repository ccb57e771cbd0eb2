"""Splitting a feature graph into what runs on every pixel and what runs once per step.

A Gaussian much wider than the step pools its input, so it can work on that input's cell averages.
Everything else is computed exactly, at the middle pixel of each cell.
"""

import math
from functools import cache

import numpy as np
from numpy.typing import NDArray

from cervipath.forest.expression import Expressions, Op
from cervipath.forest.program import Program

_LEAST_SIGMA_IN_STEPS = 1.25
_NOT_POINTWISE = (Op.INPUT, Op.FILTER_X, Op.FILTER_Y, Op.GAUSSIAN)


def is_pooling(op: Op, sigmas: tuple[float, ...], step: int) -> bool:
    return op == Op.GAUSSIAN and min(sigmas) >= _LEAST_SIGMA_IN_STEPS * step


def plan(graph: Expressions, outputs: list[int], step: int) -> list[Program]:
    """The programs to run, each on the output of the one before."""
    fine, coarse = Expressions(), Expressions()
    handed_over: dict[int, int] = {}
    # A tent over two cells, since a plain average of one lets fine texture alias into the pooled value.
    cell = np.convolve(np.ones(step), np.ones(step)) / step**2
    cell_variance = float(cell @ (np.arange(len(cell)) - len(cell) // 2) ** 2)

    @cache
    def exact(plane: int) -> int:
        op, inputs, values = graph.nodes[plane]
        if op == Op.GAUSSIAN:
            return fine.filtered(exact(inputs[0]), *(_gaussian_taps(sigma) for sigma in values))
        return fine.add(op, *map(exact, inputs), values=values)

    def hand_over(fine_plane: int) -> int:
        return coarse.add(Op.INPUT, values=[handed_over.setdefault(fine_plane, len(handed_over))])

    @cache
    def is_smooth(plane: int) -> bool:
        op, inputs, values = graph.nodes[plane]
        return is_pooling(op, values, step) or (op not in _NOT_POINTWISE and all(map(is_smooth, inputs)))

    @cache
    def stepped(plane: int) -> int:
        op, inputs, values = graph.nodes[plane]
        if is_pooling(op, values, step):
            if is_smooth(inputs[0]):
                source, blurred = stepped(inputs[0]), 0.0
            else:
                source, blurred = hand_over(fine.filtered(exact(inputs[0]), cell, cell)), cell_variance
            return coarse.filtered(source, *(_gaussian_taps(sigma, step, blurred) for sigma in values))
        if op in _NOT_POINTWISE:
            return hand_over(exact(plane))
        return coarse.add(op, *map(stepped, inputs), values=values)

    if step == 1:
        return [Program(fine, [exact(plane) for plane in outputs])]
    pooled = Program(coarse, [stepped(plane) for plane in outputs])
    return [Program(fine, list(handed_over), step), pooled]


def _gaussian_taps(sigma: float, step: int = 1, variance_so_far: float = 0) -> NDArray[np.float64]:
    radius = round((math.ceil(3 * sigma) + 1) / step)
    x = np.arange(-radius, radius + 1) * step
    bell = np.exp(-(x**2) / (2 * (sigma**2 - variance_so_far)))
    return bell / bell.sum()
