"""Setting a classifier's operating point from a lab's own diagnosed slides."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cervipath.evaluation.metrics import Confusion, is_reversed
from cervipath.evaluation.truth import read_truth
from cervipath.grading.calibration import Calibration, log_odds
from cervipath.grading.operating_point import FEWEST_PATIENTS, logistic_line
from cervipath.slides.opening import PathLike
from cervipath.support.errors import CervipathError
from cervipath.tissue_maps.held_out import calibration_notes
from cervipath.tissue_maps.model import TissueModel
from cervipath.workflows.evaluating import join_diagnoses, read_records
from cervipath.workflows.inputs import loaded
from cervipath.workflows.tissue_models import load_classifier

_LOWEST, _HIGHEST = 0.0005, 0.95


class Outcome(NamedTuple):
    """What a model made of a slide or case that it had not learnt from, and what it was."""

    patient: str
    is_high_grade: bool
    probability: float
    suspicion: float


@dataclass(frozen=True)
class Calibrated:
    classifier: TissueModel
    """An unsaved copy that holds the operating point."""
    operating_point: float
    flagged: Confusion
    """HSIL or invasive against HSIL or Review, on the slides that set the point, and so optimistic."""
    patients: int
    """With HSIL or invasion."""
    patients_needed: int
    """With fewer, the point can fall but not rise."""


def calibrate(
    results: PathLike, truth: PathLike, classifier: TissueModel | PathLike, sensitivity: float = 0.95
) -> Calibrated:
    """Returns the model with the highest operating point at which a new HSIL patient is likely flagged.

    `sensitivity` is that chance. With enough slides, its probabilities are refitted too.
    """
    if not 0.5 <= sensitivity < 1:
        raise CervipathError(
            f"The sensitivity is {sensitivity:g}. Give a share from 0.5 to below 1, like 0.95."
        )
    classifier, records = loaded(classifier, load_classifier), read_records(Path(results))
    pairs = join_diagnoses(records, read_truth(Path(truth))).pairs
    # Cross-validation's results come from several classifiers, and stand in for one of their recipe.
    made_by = [records[pair.folder]["provenance"] for pair in pairs]
    hashes, recipes = ({each[key] for each in made_by} for key in ("classifier_sha256", "recipe"))
    if hashes != {classifier.sha256} and (len(hashes) == 1 or recipes != {classifier.notes.get("recipe")}):
        raise CervipathError(f"{results} was not graded with {classifier.name}. Grade it with that first.")
    if not all("size_allowance" in records[pair.folder]["settings"] for pair in pairs):
        raise CervipathError(f"{results} is from Cervipath 0.3 or earlier, on another scale. Grade it again.")

    outcomes = [Outcome(p.patient, p.diagnosis.is_high_grade, p.score, p.suspicion or 0) for p in pairs]
    if not any(each.is_high_grade for each in outcomes):
        raise CervipathError(f"No held-out slide in {truth} is HSIL. Grade some that are, and list them.")
    if is_reversed([each.is_high_grade for each in outcomes], [each.probability for each in outcomes]):
        raise CervipathError(
            f"{classifier.name} finds the benign slides of {truth} more suspect than those with HSIL. "
            "Check that the table's labels are not swapped."
        )
    return calibrated(classifier, outcomes, sensitivity)


def patients_needed(sensitivity: float) -> int:
    """Returns the fewest patients with HSIL who can show that sensitivity."""
    return int(np.ceil(sensitivity / (1 - sensitivity) - 1e-9))


def calibrated(model: TissueModel, outcomes: Sequence[Outcome], sensitivity: float) -> Calibrated:
    """Returns a copy of the model that is calibrated to these outcomes of its own."""
    weakest: dict[str, float] = {}
    for each in (each for each in outcomes if each.is_high_grade):
        weakest[each.patient] = min(weakest.get(each.patient, 1), each.suspicion)
    point = operating_point(list(weakest.values()), sensitivity, model.calibration.operating_point)
    flagged = Confusion.of(
        [each.is_high_grade for each in outcomes], [each.suspicion >= point for each in outcomes]
    )
    fitted = _refitted(replace(model.calibration, operating_point=point), outcomes)
    copy = model.with_notes(**calibration_notes(fitted)).with_notes(taught_from=[])
    return Calibrated(copy, fitted.operating_point, flagged, len(weakest), patients_needed(sensitivity))


def _refitted(calibration: Calibration, outcomes: Sequence[Outcome]) -> Calibration:
    """Returns it with probabilities that hold for these slides, if they are enough. It flags the same."""
    serious, benign = ([each for each in outcomes if each.is_high_grade == kind] for kind in (True, False))
    if min(len({each.patient for each in some}) for some in (serious, benign)) < FEWEST_PATIENTS:
        return calibration
    scores = (log_odds([each.probability for each in some]) for some in (serious, benign))
    slope, offset = logistic_line(next(scores), next(scores), balanced=False)
    change = Calibration(slope, offset)
    return replace(
        calibration,
        slope=slope * calibration.slope,
        offset=slope * calibration.offset + offset,
        operating_point=float(change.probability(calibration.operating_point)),
        firm_probability=calibration.firm_probability
        and float(change.probability(calibration.firm_probability)),
    )


def operating_point(suspicions: list[float], sensitivity: float, present: float) -> float:
    """A new case falls below the kth lowest of n with a chance of k / (n + 1)."""
    rank = int((len(suspicions) + 1) * (1 - sensitivity) + 1e-9)
    point = sorted(suspicions)[rank - 1] if rank else min(present, *suspicions)
    # Rounded well down, since stored suspicions are rounded too.
    return min(max(round(point - 0.0002, 4), _LOWEST), _HIGHEST)
