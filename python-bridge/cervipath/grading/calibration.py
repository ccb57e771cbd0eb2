"""What a model's confidence means, learnt from patients that it had not seen."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

_EDGE = 1e-3


def log_odds(share: ArrayLike) -> NDArray[np.float64]:
    bounded = np.clip(np.asarray(share, np.float64), _EDGE, 1 - _EDGE)
    return np.log(bounded / (1 - bounded))


def from_log_odds(value: ArrayLike) -> Any:
    return 1 / (1 + np.exp(-np.asarray(value)))


@dataclass(frozen=True)
class Calibration:
    """The defaults are for a forest that has never been calibrated, and err towards Review."""

    slope: float = 1
    offset: float = 0
    """These two turn the log odds of a window's high-grade share into those of HSIL."""
    operating_point: float = 0.1
    """The probability from which tissue is flagged."""
    firm_point: float = 0.8
    """The high-grade share of its own cells from which a measured focus is HSIL, and not Review."""
    doubt_with_size: float = 0.3
    """What that share loses, in log odds, each time the slide's benign epithelium grows e times."""
    low_grade_point: float = 0.35
    """The low-grade share of a window from which it is LSIL."""
    least_epithelium: float = 0.1
    """A window counts as holding at least this much squamous tissue, so that specks weigh little."""
    least_high_grade: float = 0.65
    least_endocervix: float = 0.66
    """The probability that a cell needs to be labelled so."""

    def probability(self, share: ArrayLike) -> Any:
        """Of HSIL, were HSIL and benign tissue equally common."""
        return from_log_odds(self.slope * log_odds(share) + self.offset)
