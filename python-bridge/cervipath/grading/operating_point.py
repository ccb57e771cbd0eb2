"""Setting a `Calibration` from the scores of patients that a model had not seen."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cervipath.domain.diagnosis import Diagnosis
from cervipath.grading.calibration import Calibration, from_log_odds, log_odds

SENSITIVITY = 0.95
FEWEST_PATIENTS = 5
"""With fewer of a kind, the model keeps its cautious default."""
_FIRM_SPECIFICITY = 0.97
_LOWEST_SHARE, _HIGHEST_SHARE = 0.01, 0.2
_GREATEST_RISE = 3
"""Over the default, since the next lab's stain is not among the held-out patients'."""
_HIGHEST_FIRM_SHARE = 0.97
_LOW_GRADE_RANGE = 0.2, 0.7


class Score(NamedTuple):
    """The greatest shares of any window or measured focus, before calibration."""

    diagnosis: Diagnosis
    high_grade: float
    low_grade: float
    firmness: float


def fit_calibration(scores: Sequence[Score], default: Calibration) -> Calibration:
    """`default` must leave shares as they are: a slope of 1 and no offset."""
    high = {
        kind: log_odds([each.high_grade for each in scores if each.diagnosis == kind]) for kind in Diagnosis
    }
    serious = np.concatenate([high[Diagnosis.HSIL], high[Diagnosis.INVASIVE]])
    benign = np.concatenate([high[Diagnosis.LSIL], high[Diagnosis.NORMAL]])
    point, firm, fitted = default.operating_point, default.firm_point, default
    if len(serious) >= FEWEST_PATIENTS:
        point = min(_lower_bound(serious), _HIGHEST_SHARE, _GREATEST_RISE * point)
    elif len(serious):
        point = min(point, from_log_odds(serious.min() - 1))
    if len(benign) >= FEWEST_PATIENTS:
        false = [each.firmness for each in scores if not each.diagnosis.is_high_grade]
        firm = float(np.clip(np.quantile(false, _FIRM_SPECIFICITY), firm, _HIGHEST_FIRM_SHARE))
    if min(len(serious), len(benign)) >= FEWEST_PATIENTS:
        slope, offset = _logistic(serious, benign)
        fitted = replace(default, slope=slope, offset=offset)
    return replace(
        fitted,
        operating_point=float(fitted.probability(max(point, _LOWEST_SHARE))),
        firm_point=firm,
        low_grade_point=_low_grade_point(scores, default),
    )


def _lower_bound(values: NDArray[np.float64]) -> float:
    """A prediction bound: one more patient lies above it with the chance `SENSITIVITY`.

    Student's t widens it as patients get fewer.
    """
    from scipy.special import stdtrit

    count = len(values)
    margin = stdtrit(count - 1, SENSITIVITY) * values.std(ddof=1) * np.sqrt(1 + 1 / count)
    return float(from_log_odds(values.mean() - margin))


def _logistic(serious: NDArray[np.float64], benign: NDArray[np.float64]) -> tuple[float, float]:
    """Both kinds weigh the same. A pull towards 1 keeps the slope finite when they do not overlap."""
    from scipy.optimize import minimize

    def loss(line: NDArray[np.float64]) -> float:
        wrong = (
            np.logaddexp(0, -(line[0] * serious + line[1])).mean()
            + np.logaddexp(0, line[0] * benign + line[1]).mean()
        )
        return float(wrong * min(len(serious), len(benign)) + (line[0] - 1) ** 2 + (line[1] / 3) ** 2)

    slope, offset = minimize(loss, np.array([1.0, 0.0]), bounds=[(0.3, 3), (-6, 6)]).x.round(4).tolist()
    return slope, offset


def _low_grade_point(scores: Sequence[Score], default: Calibration) -> float:
    """Midway between the typical LSIL and the typical normal patient."""
    kinds = [
        [each.low_grade for each in scores if each.diagnosis == kind]
        for kind in (Diagnosis.LSIL, Diagnosis.NORMAL)
    ]
    if min(map(len, kinds)) < FEWEST_PATIENTS:
        return default.low_grade_point
    middle = np.mean([np.median(log_odds(each)) for each in kinds])
    return float(np.clip(from_log_odds(middle), *_LOW_GRADE_RANGE))


def shifted(calibration: Calibration, change: float) -> Calibration:
    """For a model whose high-grade shares have all moved by this much, in log odds."""
    return replace(calibration, offset=calibration.offset - calibration.slope * change)
