import numpy as np
import pytest

from cervipath import Grade, Tissue, grade_label_map
from cervipath.domain.assessment import UNREAD, Reason


@pytest.mark.parametrize(
    ("top", "reason", "expected"),
    [
        (180, Reason.OUT_OF_FOCUS, Grade.NO_SIL),
        (70, Reason.OUT_OF_FOCUS, Grade.REVIEW),
        (180, Reason.UNDER_INK, Grade.REVIEW),
    ],
)
def test_only_blur_is_forgiven_and_only_in_deep_stroma(top, reason, expected):
    labels = np.full((500, 600), Tissue.STROMA, np.uint8)
    labels[:20], labels[20:60] = Tissue.GLASS, Tissue.EXOCERVIX
    unread = np.zeros_like(labels)
    unread[top : top + 150, 200:350] = UNREAD.index(reason) + 1
    assert grade_label_map(labels, 5.0, unread=unread).grade == expected
