"""Grading or measuring many slides into one results folder."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from cervipath.domain.result import Method
from cervipath.reports.grades.cases import CaseRow, MarginRow
from cervipath.reports.grades.cohort import case_table, write_cohort
from cervipath.reports.grades.slide_folder import SLIDE_FILES
from cervipath.reports.grades.summary import SummaryRow
from cervipath.results.folder_names import CASES_FILE, INDEX_FILE, MARGINS_FILE, SUMMARY_FILE
from cervipath.results.slide_folder import GRADES
from cervipath.slides.cases import find_cases
from cervipath.slides.inputs import FileInput, Input, find_inputs
from cervipath.slides.opening import PathLike
from cervipath.support.progress import Progress, no_progress
from cervipath.tissue_maps.model import TissueModel, check_fit
from cervipath.tissue_network.model import anatomy_model
from cervipath.workflows.grading import grade_slide, margins_beside
from cervipath.workflows.inputs import loaded
from cervipath.workflows.measuring import measure_slide
from cervipath.workflows.outlines import grade_outlines
from cervipath.workflows.running.job import CohortJob, Resources, Work
from cervipath.workflows.running.runner import run_job
from cervipath.workflows.tissue_models import load_classifier

_ALL_CORES = Resources()


def grade_cohort(
    inputs: PathLike | Iterable[PathLike],
    classifier: TissueModel | PathLike | None,
    out: PathLike,
    *,
    pixel_size_um: float | None = None,
    images_in: PathLike | Iterable[PathLike] = (),
    case_key: str | None = None,
    case_pattern: str | None = None,
    workers: int | None = None,
    timeout_s: float | None = None,
    scheduler: Any = None,
    progress: Progress = no_progress,
) -> list[SummaryRow]:
    """Grade slides, folders, manifests or projects, and return their rows worst first.

    Slides that `out` already holds, unchanged, are not graded again. One bad slide stops no other.
    With None for a classifier, each slide's own outlines are graded. `workers` is the number of cores to
    use, `timeout_s` the time allowed for a slide, and `scheduler` a Dask address, cluster or client.
    """
    resources = Resources(workers, timeout_s, scheduler)
    images = find_inputs(inputs, pixel_size_um, images_in, case_key)
    cases = find_cases(images, case_key, case_pattern)
    model = None if classifier is None else loaded(classifier, load_classifier)
    return grade_inputs(images, model, Path(out), progress, cases, resources)


def grade_inputs(
    images: Sequence[Input],
    classifier: TissueModel | None,
    out: Path,
    progress: Progress,
    cases: Mapping[str, str] = {},
    resources: Resources = _ALL_CORES,
) -> list[SummaryRow]:
    if classifier:
        check_fit(classifier)
    method = Method.MODEL if classifier else Method.OUTLINES
    job = _job(method, "Grading slides", partial(_grade, classifier), classifier, out, bool(cases))
    return run_job(job, images, out, cases, resources, progress)


def measure_cohort(
    inputs: PathLike | Iterable[PathLike],
    out: PathLike,
    *,
    pixel_size_um: float | None = None,
    images_in: PathLike | Iterable[PathLike] = (),
    case_key: str | None = None,
    case_pattern: str | None = None,
    workers: int | None = None,
    timeout_s: float | None = None,
    scheduler: Any = None,
    progress: Progress = no_progress,
) -> list[SummaryRow]:
    """Measure slides as `measure_slide` does, with the options and the results folder of `grade_cohort`."""
    resources = Resources(workers, timeout_s, scheduler)
    images = find_inputs(inputs, pixel_size_um, images_in, case_key)
    cases = find_cases(images, case_key, case_pattern)
    job = _job(Method.MEASUREMENT, "Measuring slides", _measure, anatomy_model(), Path(out), bool(cases))
    return run_job(job, images, out, cases, resources, progress)


def _job(
    method: Method, stage: str, work: Work, model: TissueModel | None, out: Path, has_cases: bool
) -> CohortJob[SummaryRow]:
    return CohortJob(
        kind=GRADES,
        stage=stage,
        work=work,
        files=SLIDE_FILES,
        settings={"classifier": model.sha256, "classifier_name": model.name} if model else {},
        summarise=write_cohort,
        summaries=(
            SUMMARY_FILE,
            INDEX_FILE,
            *case_table(out / CASES_FILE, CaseRow._fields, has_cases),
            *case_table(out / MARGINS_FILE, MarginRow._fields, False),
        ),
        method=method,
        on_gpu=bool(model and model.on_gpu),
    )


def _measure(image: FileInput, folder: Path, progress: Progress) -> None:
    with image.open() as slide:
        measure_slide(slide, out=folder, annotations=image.annotations, progress=progress)


def _grade(classifier: TissueModel | None, image: FileInput, folder: Path, progress: Progress) -> None:
    if classifier is None:
        with image.open() as slide:
            grade_outlines(slide, image.annotations, out=folder)
    else:
        with image.open(classifier.notes.get("icc")) as slide:
            drawn = margins_beside(image.path, slide) if image.drawn is None else image.drawn
            grade_slide(slide, classifier, out=folder, annotations=drawn, progress=progress)
