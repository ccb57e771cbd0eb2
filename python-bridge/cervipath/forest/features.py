"""A QuPath feature graph, ready to run on slides."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cervipath.domain.region import Region
from cervipath.forest.colour import colour_planes, colour_table
from cervipath.forest.expression import Expressions, Op
from cervipath.forest.op_graph import ImageOp, translate
from cervipath.forest.stepping import is_pooling, plan
from cervipath.slides.slide import Rgb, Slide

# Fine enough for the thickness rule, and 16 times less work for the forest at 1.172 µm/px.
_GRADING_CELL_UM = 4.7


class Features:
    def __init__(self, colour_transforms: list[dict[str, Any]], op: ImageOp, pixel_size_um: float) -> None:
        self.pixel_size_um = pixel_size_um
        self._colour_tables = np.stack([colour_table(transform) for transform in colour_transforms])
        self._graph = graph = Expressions()
        channels = [graph.add(Op.INPUT, values=[index]) for index in range(len(colour_transforms))]
        outputs = translate(graph, op, channels)
        self.count = len(outputs)
        self._programs = cache(lambda step: plan(graph, outputs, step))

    @property
    def grading_step(self) -> int:
        return max(1, int(_GRADING_CELL_UM / self.pixel_size_um))

    @property
    def cheapest_step(self) -> int:
        """The grading step if the graph pools, which is costly on every pixel; otherwise 1."""
        pools = any(is_pooling(node.op, node.values, self.grading_step) for node in self._graph.nodes)
        return self.grading_step if pools else 1

    def pixels_for(self, slide: Slide, cells: Region, step: int) -> Rgb:
        """The cells' pixels, with the margin that the filters need."""
        return slide.read(cells.scaled(step).padded(self.margin(step)), self.pixel_size_um)

    def margin(self, step: int) -> int:
        first, *rest = self._programs(step)
        return first.margin + step * sum(program.margin for program in rest)

    def of_pixels(self, rgb: Rgb, step: int) -> NDArray[np.float32]:
        """Shape (features, height, width). Cell (x, y) is centred on pixel (x, y) * step + step // 2."""
        planes = colour_planes(rgb, self._colour_tables)
        for program in self._programs(step):
            planes = program.run(planes)
        return planes
