"""Scoring slides and patients with an exported patch model. Nothing here needs torch."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

from cervipath.patches.model import PatchModel, load_patch_model
from cervipath.patches.patients import find_patients
from cervipath.patches.prediction import Prediction, predict
from cervipath.reports.grades.cohort import case_table
from cervipath.reports.patches.cohort import PATIENT_COLUMNS, PATIENTS_FILE, ScoredSlide, write_patch_cohort
from cervipath.reports.patches.slide import PATCH_FILES, write_patch_folder
from cervipath.results.folder_names import INDEX_FILE, SUMMARY_FILE
from cervipath.slides.cases import PATIENT_FIRST, find_cases
from cervipath.slides.inputs import Input, find_inputs
from cervipath.slides.opening import PathLike
from cervipath.slides.slide import Slide
from cervipath.support.progress import Progress, no_progress
from cervipath.workflows.inputs import loaded, opened
from cervipath.workflows.running.job import CohortJob, Resources, network_terms
from cervipath.workflows.running.runner import run_job


def predict_patches(
    slide: Slide | PathLike,
    model: PatchModel | PathLike,
    *,
    out: PathLike | None = None,
    pixel_size_um: float | None = None,
    progress: Progress = no_progress,
) -> Prediction:
    """Score one slide's patches. With `out`, write its heat map, tiles and report there."""
    network = loaded(model, load_patch_model)
    with opened(slide, pixel_size_um) as source:
        prediction = predict(source, network, progress)
        if out is not None:
            write_patch_folder(Path(out), prediction, source, network)
    return prediction


def predict_patch_cohort(
    inputs: PathLike | Iterable[PathLike],
    model: PatchModel | PathLike,
    out: PathLike,
    *,
    patients: PathLike | None = None,
    patient_key: str | None = None,
    patient_pattern: str | None = None,
    pixel_size_um: float | None = None,
    images_in: Iterable[PathLike] = (),
    workers: int | None = None,
    timeout_s: float | None = None,
    scheduler: Any = None,
    progress: Progress = no_progress,
) -> list[ScoredSlide]:
    """Score slides, and return them most suspicious first. It runs as `grade_cohort` does."""
    resources, model = Resources(workers, timeout_s, scheduler), loaded(model, load_patch_model)
    images = find_inputs(inputs, pixel_size_um, images_in, patient_key)
    if patients:
        whose = find_patients(images, Path(patients), None)
    else:
        whose = find_cases(images, patient_key, patient_pattern, PATIENT_FIRST)
    job = CohortJob(
        kind="patch scores",
        stage="Scoring slides",
        work=partial(_score, model),
        files=PATCH_FILES,
        summarise=partial(write_patch_cohort, model=model),
        summaries=(
            SUMMARY_FILE,
            INDEX_FILE,
            *case_table(Path(out, PATIENTS_FILE), PATIENT_COLUMNS, bool(whose)),
        ),
        **network_terms(model.network),
    )
    return run_job(job, images, out, whose, resources, progress)


def _score(model: PatchModel, image: Input, folder: Path, progress: Progress) -> None:
    with image.open(icc=False) as slide:
        predict_patches(slide, model, out=folder, progress=progress)
