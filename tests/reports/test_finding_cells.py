import cv2
import numpy as np
import pytest

from cervipath import Region
from cervipath.results.finding_cells import outline_cells


@pytest.mark.parametrize("seed", range(20))
def test_any_speckled_map_gets_a_valid_outline(seed):
    noise = cv2.blur(np.random.default_rng(seed).random((60, 60), np.float32), (2 + seed % 3,) * 2)
    cells = (noise > 0.45).view(np.uint8)
    area = outline_cells(cells, Region(seed, 3, 60, 60), 4.688)
    assert area.is_valid
    assert 0.3 < area.area / (cells.sum() * 4.688**2) < 1
