"""Setting new diagnoses against what a network firmly knows, before it learns them."""

import warnings
from collections.abc import Sequence
from typing import NamedTuple

from cervipath.domain.diagnosis import Diagnosis
from cervipath.evaluation.metrics import is_reversed
from cervipath.grading.calibration import Calibration, from_log_odds
from cervipath.support.errors import CervipathWarning, ContradictedError

_FIRMLY_HSIL = 0.9
_FIRMLY_BENIGN = 0.5
"""In log odds, below the operating point."""
_MOST_NAMED = 10


class Opinion(NamedTuple):
    """A slide's or a case's diagnosis, and its highest score."""

    name: str
    diagnosis: Diagnosis
    score: float


def check_diagnoses(opinions: Sequence[Opinion], calibration: Calibration, is_trusted: bool) -> None:
    """Warns of each that the network firmly contradicts, and refuses a set that it ranks upside down.

    One alone is no fault: a benign slide that looks like HSIL is what teaching is for.
    """
    contradicted = [each for each in opinions if _is_contradicted(each, calibration)]
    serious = [each.diagnosis.is_high_grade for each in opinions]
    if is_reversed(serious, [each.score for each in opinions]) and not is_trusted:
        odd = contradicted or sorted(opinions, key=lambda each: -each.score)[: serious.count(False)]
        raise ContradictedError(
            "Nothing was learnt: the model finds the benign slides more suspect than those with HSIL, "
            f"as when a table's labels are swapped. Check {_listed(odd, calibration)}. "
            "If the diagnoses are right, give --trust-diagnoses."
        )
    if contradicted:
        message = (
            f"The model firmly disagrees with {_listed(contradicted, calibration)}. Check before you use it."
        )
        warnings.warn(message, CervipathWarning, stacklevel=2)


def _is_contradicted(opinion: Opinion, calibration: Calibration) -> bool:
    if opinion.diagnosis.is_high_grade:
        return opinion.score < calibration.least_flagged - _FIRMLY_BENIGN
    return bool(calibration.probability(from_log_odds(opinion.score)) >= _FIRMLY_HSIL)


def _listed(opinions: Sequence[Opinion], calibration: Calibration) -> str:
    named = (
        f"{name} ({diagnosis}, but {calibration.probability(from_log_odds(score)):.0%} likely HSIL)"
        for name, diagnosis, score in opinions[:_MOST_NAMED]
    )
    return ", ".join(named) + (f" and {len(opinions) - _MOST_NAMED} more" if opinions[_MOST_NAMED:] else "")
