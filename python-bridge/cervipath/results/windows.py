"""Which parts of a slide the report shows."""

from typing import NamedTuple

import cv2
import numpy as np

from cervipath.domain.assessment import Piece
from cervipath.domain.result import SlideResult
from cervipath.domain.tissue import Tissue

_SEARCH_CELLS = 400
_GROUPING_UM = 300
_WIDEST_ASPECT, _TALLEST_ASPECT = 3.0, 1.1


class Window(NamedTuple):
    """A rectangle on the slide, in micrometres."""

    left: float
    top: float
    right: float
    bottom: float

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.bottom - self.top

    def holds(self, x: float, y: float) -> bool:
        return self.left <= x <= self.right and self.top <= y <= self.bottom


def window_about(result: SlideResult, x: float, y: float, width: float, height: float) -> Window:
    """Centred on the point as nearly as the slide's edges allow."""
    slide_width, slide_height = result.width * result.pixel_width_um, result.height * result.pixel_height_um
    width, height = min(width, slide_width), min(height, slide_height)
    left = min(max(x - width / 2, 0), slide_width - width)
    top = min(max(y - height / 2, 0), slide_height - height)
    return Window(left, top, left + width, top + height)


def window_around(result: SlideResult, windows: list[Window]) -> Window:
    """All of them, with a margin, in a shape that suits the page. With none, the whole slide."""
    if not windows:
        return window_about(result, 0, 0, np.inf, np.inf)
    (left, top), (right, bottom) = np.min(windows, axis=0)[:2].tolist(), np.max(windows, axis=0)[2:].tolist()
    margin = 0.08 * max(right - left, bottom - top, 2 * _GROUPING_UM)
    width, height = right - left + margin, bottom - top + margin
    width, height = max(width, height * _TALLEST_ASPECT), max(height, width / _WIDEST_ASPECT)
    return window_about(result, (left + right) / 2, (top + bottom) / 2, width, height)


def worst_pieces_first(result: SlideResult) -> list[Piece]:
    return sorted(result.assessment.pieces, key=lambda piece: (piece.grade.rank, -piece.area_mm2))


def tissue_groups(result: SlideResult) -> list[Window]:
    """A window for each cluster of tissue that holds a piece or a finding, the worst finding's first."""
    stride = max(1, max(result.labels.shape) // _SEARCH_CELLS)
    cell_um = stride * result.label_size_um
    tissue = (result.labels[::stride, ::stride] < Tissue.GLASS).astype(np.uint8)
    pieces = worst_pieces_first(result)
    places = np.array([(p.x_um, p.y_um) for p in result.findings] + [(p.x_um, p.y_um) for p in pieces])
    columns, rows = (
        np.clip(places.reshape(-1, 2) // cell_um, 0, np.array(tissue.shape[::-1]) - 1).astype(int).T
    )
    tissue[rows, columns] = 1
    reach = np.ones((2 * round(_GROUPING_UM / 2 / cell_um) + 1,) * 2, np.uint8)
    _, groups = cv2.connectedComponents(cv2.dilate(tissue, reach))
    groups *= tissue
    boxes = [
        cv2.boundingRect((groups == group).view(np.uint8)) for group in dict.fromkeys(groups[rows, columns])
    ]
    return [Window(x * cell_um, y * cell_um, (x + w) * cell_um, (y + h) * cell_um) for x, y, w, h in boxes]
