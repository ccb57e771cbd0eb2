"""Shares of slides, with intervals that hold at 0 and at 100 %."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from cervipath.evaluation.bootstrap import Estimate

_Z = 1.959964


class Proportion(NamedTuple):
    hits: int
    total: int
    estimate: Estimate


def proportion(outcomes: Sequence[tuple[str, bool]]) -> Proportion:
    """From each slide's patient and outcome. Wilson's interval, as if a patient's slides always agreed.

    >>> [round(each, 2) for each in proportion([(str(patient), True) for patient in range(20)]).estimate]
    [1.0, 0.84, 1.0]
    """
    hits, total = sum(hit for _, hit in outcomes), len(outcomes)
    if not total:
        return Proportion(0, 0, Estimate(math.nan, math.nan, math.nan))
    size = total**2 / sum(count**2 for count in Counter(patient for patient, _ in outcomes).values())
    share, spread = hits / total, _Z**2 / size
    middle, half = share + spread / 2, math.sqrt(spread * share * (1 - share) + spread**2 / 4)
    low, high = ((middle + side * half) / (1 + spread) for side in (-1, 1))
    return Proportion(hits, total, Estimate(share, max(0.0, min(low, share)), min(1.0, max(high, share))))
