"""The grids and outputs of a tissue network's ONNX graph."""

from enum import IntEnum
from typing import NamedTuple

from cervipath.domain.tissue import Tissue
from cervipath.grading.evidence import FOCUS, LESION, Window

PIXEL_SIZE_UM = 1.172
STEP, STRIDE = 4, 16
"""The pixels to a cell of the map, and to a block of the features and the evidence."""

PROBABILITIES, EVIDENCE, FEATURES, ANATOMY = "probabilities", "evidence", "features", "anatomy"
OUTPUTS = [PROBABILITIES, EVIDENCE, FEATURES, ANATOMY]
HEAD_WEIGHT, HEAD_BIAS = "heads.weight", "heads.bias"
"""The only tensors that a lab's training changes: one linear layer over the features."""
FEATURE_COUNT = 288
ANATOMY_CLASSES = 6
"""Squamous epithelium of any grade, and the five other tissues."""


class Head(IntEnum):
    """The layer's first outputs, in log odds. The rest correct the anatomy, one for each class."""

    LESION = 0
    FOCUS = 1
    ANY_TISSUE = 2
    """HSIL or carcinoma, even where the anatomy does not call it squamous."""
    LOW_GRADE = 3
    HIGH_GRADE_CELLS = 4
    """It draws the map, and gives no score."""


class Pooling(NamedTuple):
    window: Window
    other_tissue: float
    """Its weight beside squamous epithelium's 1. A little lets HSIL count that the anatomy has missed."""


POOLING = {
    Head.LESION: Pooling(LESION, 0.03),
    Head.FOCUS: Pooling(FOCUS, 0),
    Head.ANY_TISSUE: Pooling(LESION, 1),
    Head.LOW_GRADE: Pooling(LESION, 0),
}
"""The heads whose planes are the evidence."""


def anatomy_of(tissue: Tissue) -> int:
    """Returns the anatomy class of a tissue: 0 for all squamous epithelium."""
    return max(0, tissue - Tissue.EXOCERVIX)
