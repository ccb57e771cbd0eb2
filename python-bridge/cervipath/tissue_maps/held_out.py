"""Scoring images that a model has not learnt from, to set its calibration."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace

import numpy as np
import shapely

from cervipath.domain.diagnosis import Diagnosis, diagnosis_of
from cervipath.domain.tissue import SQUAMOUS
from cervipath.grading.calibration import Calibration
from cervipath.grading.operating_point import (
    FEWEST_PATIENTS,
    Score,
    deciding_scores,
    fit_calibration,
    is_set_on_slides,
)
from cervipath.slides.slide import ArraySlide, Slide
from cervipath.support.progress import Progress
from cervipath.support.threads import map_in_threads
from cervipath.tissue_maps.adoption import Sensitivity
from cervipath.tissue_maps.assessing import assess
from cervipath.tissue_maps.model import TissueModel
from cervipath.tissue_maps.notes import Notes
from cervipath.tissue_maps.painted import Painted, TrainingImage

_FIELD_UM, _LARGEST_REGION_UM = 300, 375
_MOST_FIELDS = 3
_LEAST_READ = 0.5


def is_region(slide: Slide) -> bool:
    """Returns whether an image is a single field, whose diagnosis therefore lies in that very field."""
    return max(slide.width * slide.pixel_width_um, slide.height * slide.pixel_height_um) <= _LARGEST_REGION_UM


def strata(images: Sequence[TrainingImage], painted: Sequence[Painted]) -> list[int]:
    """For spreading each diagnosis over folds. HSIL is scarcest where it matters, so it comes highest."""
    order = [None, Diagnosis.NORMAL, Diagnosis.LSIL, Diagnosis.INVASIVE, Diagnosis.HSIL]
    return [
        max(map(order.index, [image.diagnosis, *map(diagnosis_of, areas)]))
        for image, areas in zip(images, painted, strict=True)
    ]


def score_held_out(
    images: Sequence[tuple[TrainingImage, Painted, TissueModel]], progress: Progress
) -> list[Score]:
    """A score for each patient and diagnosis. Each image comes with a model that never saw its patient."""
    by_patient = defaultdict(list)
    for done, scores in enumerate(map_in_threads(lambda each: _scores(*each), images)):
        progress("Calibrating", done + 1, len(images))
        for score in scores:
            image = images[done][0]
            by_patient[image.group, score.diagnosis, bool(image.case), score.is_whole].append(score[1:4])
    # A case's lesion is on the most suspicious of its slides.
    return [
        Score._make([diagnosis, *(np.max if is_of_case else np.median)(each, 0).round(4).tolist(), whole])
        for (_, diagnosis, is_of_case, whole), each in by_patient.items()
    ]


def _scores(image: TrainingImage, painted: Painted, model: TissueModel) -> list[Score]:
    raw = replace(model.default_calibration, slope=1, offset=0, size_allowance=0)
    highest: dict[Diagnosis, np.ndarray] = {}
    with image.open() as slide:
        is_whole = bool(image.diagnosis) and not is_region(slide)
        for diagnosis, part in _diagnosed_parts(slide, image, painted, model.pixel_size_um):
            found = assess(part, model, calibration=raw)[1]
            if diagnosis.is_high_grade and (found.assessed_share or 0) < _LEAST_READ:
                continue  # It is blank, or flagged as unread, and so says nothing of the model.
            scores = np.array([found.raw_score or 0, found.low_grade_score or 0, found.firmness or 0]).round(
                4
            )
            highest[diagnosis] = np.maximum(highest.get(diagnosis, scores), scores)
    return [Score._make([diagnosis, *each.tolist(), is_whole]) for diagnosis, each in highest.items()]


def _diagnosed_parts(
    slide: Slide, image: TrainingImage, painted: Painted, pixel_size_um: float
) -> Iterator[tuple[Diagnosis, Slide]]:
    """The whole of a diagnosed image, or else fields round the strokes of its worst epithelium."""
    worst = next((tissue for tissue in SQUAMOUS if tissue in painted), None)
    if image.diagnosis:
        yield image.diagnosis, slide
    elif worst is not None and (diagnosis := diagnosis_of(worst)):
        extent, side = slide.extent(pixel_size_um), round(_FIELD_UM / pixel_size_um)
        largest = sorted(painted[worst], key=lambda polygon: -polygon.area)[:_MOST_FIELDS]
        middles = shapely.get_coordinates(shapely.point_on_surface(largest)).tolist()
        for field in dict.fromkeys(extent.square_near(x, y, side) for x, y in middles):
            yield diagnosis, ArraySlide(slide.name, slide.read(field, pixel_size_um), pixel_size_um)


def calibration_notes(calibration: Calibration) -> Notes:
    fields = asdict(calibration)
    return {"operating_point": fields.pop("operating_point"), "calibration": fields}  # type: ignore[typeddict-item]


def fitted_notes(scores: Sequence[Score], default: Calibration) -> Notes:
    """The scores are kept, without names, so that later training can add to them."""
    notes = calibration_notes(fit_calibration(scores, default))
    notes["held_out"] = [
        {
            "diagnosis": each.diagnosis.value,
            "high_grade": each.high_grade,
            "low_grade": each.low_grade,
            "firmness": each.firmness,
            "is_whole": each.is_whole,
        }
        for each in sorted(scores)
    ]
    return notes


def stored_scores(notes: Notes) -> list[Score]:
    return [
        Score(
            Diagnosis(each["diagnosis"]),
            each["high_grade"],
            each["low_grade"],
            each["firmness"],
            each.get("is_whole", False),
        )
        for each in notes.get("held_out", [])
    ]


def held_out_outcomes(model: TissueModel) -> tuple[list[bool], list[bool]]:
    """Returns whether each known patient is flagged: high-grade, then benign.

    They are those who were held out in its training or, for a taught network, those that it remembers.
    """
    if "compared" in model.notes:
        least = model.calibration.least_flagged
        serious, benign = ((model.remembered_scores(kind) >= least).tolist() for kind in (True, False))
        return serious, benign
    calibration, scores = model.calibration, deciding_scores(stored_scores(model.notes))
    flagged: tuple[list[bool], list[bool]] = [], []
    for each in scores:
        is_flagged = calibration.probability(each.high_grade) >= calibration.operating_point
        flagged[not each.diagnosis.is_high_grade].append(bool(is_flagged))
    return flagged


def held_out_summary(model: TissueModel) -> str:
    """Returns what set the operating point, and what is missing, for the user."""
    serious, benign = held_out_outcomes(model)
    if "compared" in model.notes:
        objection = Sensitivity(*model.notes["compared"]).objection
        return (
            f"Of the training cases that it remembers, it flags {sum(serious)} of {len(serious)} "
            f"with HSIL or worse, and clears {len(benign) - sum(benign)} of {len(benign)} others. "
        ) + (
            f"Keep to the old model. {objection}"
            if objection
            else "It flags as many of the earlier ones as the old model."
        )
    if len(serious) < FEWEST_PATIENTS:
        return (
            f"Only {len(serious)} patients with HSIL could be held out, so it errs towards Review. Add more."
        )
    outcome = (
        f"Left out of training in turn, {sum(serious)} of {len(serious)} patients with HSIL or worse were "
        f"flagged, and {len(benign) - sum(benign)} of {len(benign)} others cleared. They set the operating "
        f"point, {model.calibration.operating_point:.2g}, so evaluate on other slides."
    )
    if is_set_on_slides(stored_scores(model.notes)):
        return outcome
    return (
        f"{outcome} Too few were whole slides, so it will seldom clear one. For that, give --truth the "
        f"diagnoses of at least {FEWEST_PATIENTS} whole slides with HSIL and {FEWEST_PATIENTS} without."
    )
