"""Scheduling expressions to run row by row.

Each plane keeps only the few rows that its readers still need, in a ring, so a whole graph works
within the processor's cache and releases the GIL once for a region.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cervipath.forest.expression import Expressions, Node, Op
from cervipath.forest.row_machine import INSTRUCTION, run_rows


def _radii(node: Node) -> tuple[int, int]:
    radius = len(node.values) // 2
    return radius * (node.op == Op.FILTER_X), radius * (node.op == Op.FILTER_Y)


@dataclass
class _Need:
    """What a plane's readers ask of it."""

    margin_x: int = 0
    margin_y: int = 0
    oldest_row: int = 1 << 30
    """Relative to the row being output."""
    every_row: bool = False
    last_reader: int = 0


class Program:
    """Computes `outputs` at the middle pixel of each `step` by `step` cell."""

    def __init__(self, graph: Expressions, outputs: list[int], step: int = 1) -> None:
        self._step, self._output_count = step, len(outputs)
        nodes = _in_running_order(graph, outputs)
        needs = _needs(nodes)
        self.margin = max(max(need.margin_x, need.margin_y) for need in needs)
        self._values = np.array([value for node in nodes for value in node.values], np.float64)
        self._instructions, self._row_count = _allocate(nodes, needs)

    def run(self, planes: NDArray[np.float32]) -> NDArray[np.float32]:
        """`planes` has shape (inputs, height, width), and includes the margin on every side."""
        rows, columns = ((size - 2 * self.margin) // self._step for size in planes.shape[1:])
        out = np.empty((self._output_count, rows, columns), np.float32)
        run_rows(self._instructions, self._values, self._row_count, self.margin, self._step, planes, out)
        return out


def _in_running_order(graph: Expressions, outputs: list[int]) -> list[Node]:
    """Only what the outputs use, depth first so that each row is read soon after it is written."""
    nodes: list[Node] = []
    placed: dict[int, int] = {}

    def place(plane: int) -> int:
        if plane not in placed:
            node = graph.nodes[plane]
            nodes.append(node._replace(inputs=tuple(map(place, node.inputs))))
            placed[plane] = len(nodes) - 1
        return placed[plane]

    for number, plane in sorted(enumerate(outputs), key=lambda output: output[1]):
        nodes.append(Node(Op.OUTPUT, (place(plane),), (number,)))
    return nodes


def _needs(nodes: list[Node]) -> list[_Need]:
    needs = [_Need() for _ in nodes]
    for index in reversed(range(len(nodes))):
        reader, (across, down) = needs[index], _radii(nodes[index])
        for source in (needs[plane] for plane in nodes[index].inputs):
            source.margin_x = max(source.margin_x, reader.margin_x + across)
            source.margin_y = max(source.margin_y, reader.margin_y + down)
            source.oldest_row = min(source.oldest_row, reader.margin_y - down)
            source.every_row |= reader.every_row or down > 0
            source.last_reader = max(source.last_reader, index)
    return needs


def _allocate(nodes: list[Node], needs: list[_Need]) -> tuple[NDArray, int]:
    """Give each plane its ring of rows. One-row planes share rows once their readers are done."""
    instructions = np.zeros(len(nodes), INSTRUCTION)
    free_rows: list[int] = []
    row_count = value_count = 0
    for index, (node, need) in enumerate(zip(nodes, needs, strict=True)):
        ring = max(1, need.margin_y - need.oldest_row + 1)
        if node.op == Op.OUTPUT:
            first_row = 0
        elif ring == 1 and free_rows:
            first_row = free_rows.pop()
        else:
            first_row, row_count = row_count, row_count + ring
        inputs = (*node.inputs, index, index, index)[:3]
        shape = need.margin_x, need.margin_y, need.every_row
        instructions[index] = (node.op, *inputs, value_count, len(node.values), first_row, ring, *shape)
        value_count += len(node.values)
        for plane in sorted(set(node.inputs)):
            if needs[plane].last_reader == index and instructions[plane]["ring"] == 1:
                free_rows.append(instructions[plane]["first_row"])
    return instructions, row_count
