"""What a model's confidence means, learnt from patients that it had not seen."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

_EDGE = 1e-4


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
    """These two turn a place's score into the log odds of HSIL."""
    size_allowance: float = 0.15
    """What a score loses each time the slide's epithelium grows e times. 0 once whole slides set the rest."""
    operating_point: float = 0.08
    """The probability from which a slide or a place is flagged."""
    firm_probability: float = 0
    """The probability that a place needs to be HSIL, and not Review."""
    firm_point: float = 0.8
    """The high-grade share that a measured focus's own cells need for that."""
    doubt_with_size: float = 0.3
    """What that share loses, in log odds, each time the slide's epithelium grows e times."""
    low_grade_point: float = 0.35
    """The low-grade score from which a place is LSIL."""
    least_high_grade: float = 0.65
    least_endocervix: float = 0.66
    """The probability that a cell needs to be labelled so."""

    def probability(self, score: ArrayLike) -> Any:
        """Returns the chance of HSIL for a score from 0 to 1."""
        return from_log_odds(self.slope * log_odds(score) + self.offset)

    @property
    def least_flagged(self) -> float:
        """The operating point as a score, in log odds."""
        odds = self.operating_point / (1 - self.operating_point)
        return max((math.log(odds) - self.offset) / self.slope, float(log_odds(0)) + 0.01)

    def for_size(self, windows: float) -> "Calibration":
        """Returns it for a slide whose epithelium would fill so many windows."""
        loss = self.slope * self.size_allowance * math.log(windows)
        return replace(self, offset=self.offset - loss, size_allowance=0)
