"""Setting a `Calibration` from the scores of patients that a model had not seen."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cervipath.domain.diagnosis import Diagnosis
from cervipath.grading.calibration import Calibration, from_log_odds, log_odds

SENSITIVITY = 0.97
"""Aimed at, since the next patients are never quite like those held out."""
FEWEST_PATIENTS = 5
"""With fewer of a kind, the model keeps its cautious default."""
_FIRM_SPECIFICITY = 0.97
_LOWEST_SCORE = 0.003
_HIGHEST_FIRM_SHARE = 0.97
_LOW_GRADE_RANGE = 0.2, 0.9
_LEAST_SPREAD = 1.0
"""In log odds. Patients who happen to score alike do not show that all will."""


class Score(NamedTuple):
    """One patient's highest scores, before calibration."""

    diagnosis: Diagnosis
    high_grade: float
    low_grade: float
    firmness: float
    is_whole: bool = False
    """Of whole slides, and not of regions."""


def deciding_scores(scores: Sequence[Score]) -> list[Score]:
    """Returns those of whole slides if there are enough of both kinds, and otherwise the regions' too.

    A benign slide has a hundred windows, so it does not compare with an HSIL region.
    """
    whole = [each for each in scores if each.is_whole]
    serious = sum(each.diagnosis.is_high_grade for each in whole)
    if min(serious, len(whole) - serious) >= FEWEST_PATIENTS:
        return whole
    return [each for each in scores if each.diagnosis.is_high_grade or not each.is_whole]


def is_set_on_slides(scores: Sequence[Score]) -> bool:
    """Returns whether whole slides set the operating point."""
    chosen = deciding_scores(scores)
    return all(each.is_whole for each in chosen) and any(not each.diagnosis.is_high_grade for each in chosen)


def fit_calibration(scores: Sequence[Score], default: Calibration) -> Calibration:
    """Returns the calibration for these patients. `default` must have a slope of 1 and no offset."""
    chosen, on_slides = deciding_scores(scores), is_set_on_slides(scores)
    high = {
        kind: log_odds([each.high_grade for each in chosen if each.diagnosis == kind]) for kind in Diagnosis
    }
    serious = np.concatenate([high[Diagnosis.HSIL], high[Diagnosis.INVASIVE]])
    benign = np.concatenate([high[Diagnosis.LSIL], high[Diagnosis.NORMAL]])
    point, fitted = default.operating_point, default
    if len(serious) >= FEWEST_PATIENTS:
        kinds = serious, high[Diagnosis.HSIL], high[Diagnosis.INVASIVE]
        point = min(_lower_bound(each) for each in kinds if len(each) >= FEWEST_PATIENTS)
    elif len(serious):
        point = min(point, from_log_odds(serious.min() - 1))
    if len(benign) >= FEWEST_PATIENTS:
        false = [each.firmness for each in scores if not each.diagnosis.is_high_grade]
        firm = float(np.clip(np.quantile(false, _FIRM_SPECIFICITY), default.firm_point, _HIGHEST_FIRM_SHARE))
        fitted = replace(fitted, firm_point=firm)
    if min(len(serious), len(benign)) >= FEWEST_PATIENTS:
        slope, offset = logistic_line(serious, benign, balanced=not on_slides)
        fitted = replace(fitted, slope=slope, offset=offset)
        # However well the held-out patients part, tissue that is likelier HSIL than not is flagged.
        point = min(point, float(from_log_odds(-offset / slope)))
    if not on_slides:
        # Regions are chosen fields, so they cannot show that a higher point is safe for a slide.
        point = min(point, default.operating_point)
    return replace(
        fitted,
        size_allowance=0 if on_slides else default.size_allowance,
        operating_point=float(fitted.probability(max(point, _LOWEST_SCORE))),
        low_grade_point=_low_grade_point(chosen, default),
    )


def _lower_bound(values: NDArray[np.float64]) -> float:
    """Returns a score above which one more patient lies with the chance `SENSITIVITY`.

    Student's t widens it as patients get fewer. Only the lower half tells how far down scores reach.
    """
    from scipy.special import stdtrit

    count, middle = len(values), np.median(values)
    spread = np.sqrt(2 * np.sum(np.minimum(values - middle, 0) ** 2) / (count - 1))
    margin = (
        stdtrit(count - 1, SENSITIVITY) * max(spread, _LEAST_SPREAD / np.sqrt(count)) * np.sqrt(1 + 1 / count)
    )
    return float(from_log_odds(middle - margin))


def logistic_line(
    serious: NDArray[np.float64], benign: NDArray[np.float64], balanced: bool
) -> tuple[float, float]:
    """Returns the slope and offset from scores to the log odds of HSIL.

    If `balanced`, both kinds weigh the same. A pull towards 1 keeps the slope finite if they never overlap.
    """
    from scipy.optimize import minimize

    counts = [min(len(serious), len(benign))] * 2 if balanced else [len(serious), len(benign)]

    def loss(line: NDArray[np.float64]) -> float:
        missed, false = -(line[0] * serious + line[1]), line[0] * benign + line[1]
        wrong = np.dot(counts, [np.logaddexp(0, missed).mean(), np.logaddexp(0, false).mean()])
        return float(wrong + (line[0] - 1) ** 2 + (line[1] / 5) ** 2)

    slope, offset = minimize(loss, np.array([1.0, 0.0]), bounds=[(0.3, 4), (-15, 15)]).x.round(4).tolist()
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
