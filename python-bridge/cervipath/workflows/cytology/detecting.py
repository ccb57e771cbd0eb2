"""Finding cells with an exported detector. Nothing here needs torch."""

import warnings
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from cervipath.cytology.detection import Detections, detect
from cervipath.cytology.model import Detector, load_detector
from cervipath.cytology.pictures import with_jpeg_level
from cervipath.domain.names import IMAGE_SUFFIXES
from cervipath.reports.cytology.cohort import SUMMARIES, SearchedSlide, write_cell_cohort
from cervipath.reports.cytology.slide import FILES, write_cell_folder
from cervipath.slides.cases import find_cases
from cervipath.slides.inputs import FileInput, Input, find_inputs
from cervipath.slides.opening import PathLike, open_slide
from cervipath.slides.pixel_size import AssumedPixelSize
from cervipath.slides.slide import Slide
from cervipath.support.errors import CervipathError, CervipathWarning
from cervipath.support.progress import Progress, no_progress
from cervipath.workflows.inputs import loaded
from cervipath.workflows.running.job import CohortJob, Resources, network_terms
from cervipath.workflows.running.runner import run_job


def detect_cells(
    slide: Slide | PathLike,
    model: Detector | PathLike,
    *,
    out: PathLike | None = None,
    pixel_size_um: float | None = None,
    progress: Progress = no_progress,
) -> Detections:
    """Find the cells of one image or slide. With `out`, write its table, detections and gallery there."""
    detector = loaded(model, load_detector)
    if not isinstance(slide, Slide):
        supplied_um = _camera_size(Path(slide), detector) if pixel_size_um is None else pixel_size_um
        if pixel_size_um is None and supplied_um:
            _warn_of_assumption({Path(slide).name: supplied_um})
        with open_slide(slide, supplied_um) as opened:
            quick = with_jpeg_level(opened, Path(slide), detector.notes.pixel_size_um)
            return detect_cells(quick, detector, out=out, progress=progress)
    found = detect(slide, detector, progress)
    if out is not None:
        write_cell_folder(Path(out), found, slide, detector)
    return found


def detect_cell_cohort(
    inputs: PathLike | Iterable[PathLike],
    model: Detector | PathLike,
    out: PathLike,
    *,
    pixel_size_um: float | None = None,
    images_in: Iterable[PathLike] = (),
    case_key: str | None = None,
    case_pattern: str | None = None,
    workers: int | None = None,
    timeout_s: float | None = None,
    scheduler: Any = None,
    progress: Progress = no_progress,
) -> list[SearchedSlide]:
    """Search images and slides, and return them most suspicious first. One bad slide stops no other."""
    detector, images = loaded(model, load_detector), find_inputs(inputs, pixel_size_um, images_in, case_key)
    _assume_cameras(images, detector)
    job = CohortJob(
        kind="cell detections",
        stage="Searching images",
        work=partial(_search, detector),
        files=FILES,
        summarise=write_cell_cohort,
        summaries=SUMMARIES,
        **network_terms(detector.network),
    )
    cases, resources = find_cases(images, case_key, case_pattern), Resources(workers, timeout_s, scheduler)
    return run_job(job, images, out, cases, resources, progress)


def _search(detector: Detector, image: Input, folder: Path, progress: Progress) -> None:
    with image.open(icc=False) as slide:
        # A project may crop or rotate its file.
        if isinstance(image, FileInput) and not image.source:
            slide = with_jpeg_level(slide, image.path, detector.notes.pixel_size_um)
        detect_cells(slide, detector, out=folder, progress=progress)


def _assume_cameras(images: Sequence[Input], detector: Detector) -> None:
    assumed = {}
    for image in images:
        if (
            isinstance(image, FileInput)
            and image.pixel_size_um is None
            and (um := _camera_size(image.path, detector))
        ):
            image.pixel_size_um = assumed[image.name] = um
    if assumed:
        _warn_of_assumption(assumed)


def _camera_size(path: Path, detector: Detector) -> float | None:
    """For a plain image that states no pixel size and is exactly as wide as the training images."""
    if path.suffix.lower() in IMAGE_SUFFIXES:
        for width, size_um in detector.notes.cameras.items():
            with suppress(CervipathError), open_slide(path, AssumedPixelSize(size_um)) as slide:
                if (slide.width, slide.pixel_size_um) == (width, size_um):
                    return size_um
    return None


def _warn_of_assumption(assumed: dict[str, float]) -> None:
    name, size_um = next(iter(assumed.items()))
    others = f" So do {len(assumed) - 1} more." if len(assumed) > 1 else ""
    warnings.warn(
        f"{name} states no pixel size, and gets the {size_um:.3f} µm of the training images that are as "
        f"wide.{others} For another microscope or objective, give --pixel-size.",
        CervipathWarning,
        stacklevel=3,
    )
