"""Setting a classifier's operating point from a lab's own diagnosed slides."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from cervipath.evaluation.metrics import Confusion
from cervipath.evaluation.truth import read_truth
from cervipath.slides.opening import PathLike
from cervipath.support.errors import CervipathError
from cervipath.tissue_maps.held_out import calibration_notes
from cervipath.tissue_maps.model import TissueModel
from cervipath.workflows.evaluating import join_diagnoses, read_records
from cervipath.workflows.inputs import loaded
from cervipath.workflows.tissue_models import load_classifier

_LOWEST, _HIGHEST = 0.0005, 0.95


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
    """The highest operating point at which a new HSIL patient is flagged with the given chance."""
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
    if not all("slope" in records[pair.folder]["settings"] for pair in pairs):
        raise CervipathError(f"{results} is from Cervipath 0.2 or earlier, on another scale. Grade it again.")

    is_serious = [pair.diagnosis.is_high_grade for pair in pairs]
    weakest: dict[str, float] = {}
    for pair in (pair for pair, serious in zip(pairs, is_serious, strict=True) if serious):
        weakest[pair.patient] = min(weakest.get(pair.patient, 1), pair.suspicion or 0)
    if not weakest:
        raise CervipathError(f"No held-out slide in {truth} is HSIL. Grade some that are, and list them.")
    now = classifier.calibration
    point = operating_point(list(weakest.values()), sensitivity, now.operating_point)
    flagged = Confusion.of(is_serious, [(pair.suspicion or 0) >= point for pair in pairs])
    needed = int(np.ceil(sensitivity / (1 - sensitivity) - 1e-9))
    calibrated = classifier.with_notes(**calibration_notes(replace(now, operating_point=point)))
    return Calibrated(calibrated, point, flagged, len(weakest), needed)


def operating_point(suspicions: list[float], sensitivity: float, present: float) -> float:
    """A new case falls below the kth lowest of n with a chance of k / (n + 1)."""
    rank = int((len(suspicions) + 1) * (1 - sensitivity) + 1e-9)
    point = sorted(suspicions)[rank - 1] if rank else min(present, *suspicions)
    # Rounded well down, since stored suspicions are rounded too.
    return min(max(round(point - 0.0002, 4), _LOWEST), _HIGHEST)
