"""Features as expressions over single planes. Equal expressions are one object, so are computed once."""

from collections.abc import Iterable
from enum import IntEnum
from typing import NamedTuple


class Op(IntEnum):
    INPUT = 0
    FILTER_X = 1
    FILTER_Y = 2
    GAUSSIAN = 3
    """Stays whole until the step is known, since a wide one can run on a coarser grid."""
    ADD = 4
    SUBTRACT = 5
    MULTIPLY = 6
    DIVIDE = 7
    LINEAR = 8
    NORMALISE = 9
    CLIP = 10
    SQRT = 11
    ABS = 12
    POWER = 13
    LOG = 14
    EXP = 15
    DETERMINANT = 16
    EIGENVALUE = 17
    COHERENCE = 18
    OUTPUT = 19


class Node(NamedTuple):
    op: Op
    inputs: tuple[int, ...]
    values: tuple[float, ...]


class Expressions:
    """A growing list of nodes, each after its inputs. A plane is known by its node's index."""

    def __init__(self) -> None:
        self.nodes: list[Node] = []
        self._indices: dict[Node, int] = {}

    def add(self, op: Op, *inputs: int, values: Iterable[float] = ()) -> int:
        node = Node(op, inputs, tuple(map(float, values)))
        if node not in self._indices:
            self._indices[node] = len(self.nodes)
            self.nodes.append(node)
        return self._indices[node]

    def filtered(self, plane: int, across: Iterable[float], down: Iterable[float]) -> int:
        # Down first: then a coarse step needs the second pass on its own rows only.
        return self.add(Op.FILTER_X, self.add(Op.FILTER_Y, plane, values=down), values=across)
