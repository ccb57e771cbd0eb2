"""Grading many slides into one results folder."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from cervipath.pixels.classifier import Classifier
from cervipath.reports.cohort import folder_name, refuse_other_results, write_cohort
from cervipath.reports.summary import SummaryRow
from cervipath.slides.inputs import Input, find_inputs
from cervipath.slides.opening import PathLike
from cervipath.slides.paquo_process import NoQuPathError
from cervipath.support.errors import CervipathError
from cervipath.support.files import check_folder
from cervipath.support.progress import Progress, no_progress
from cervipath.workflows.grading import grade_slide, tissue_table
from cervipath.workflows.inputs import loaded
from cervipath.workflows.outlines import grade_outlines


def grade_cohort(
    inputs: PathLike | Iterable[PathLike],
    classifier: Classifier | PathLike | None,
    out: PathLike,
    *,
    pixel_size_um: float | None = None,
    images_in: PathLike | Iterable[PathLike] = (),
    progress: Progress = no_progress,
) -> list[SummaryRow]:
    """Grade slides, folders or projects, and return their rows worst first. One bad slide stops no other.

    With None for a classifier, each slide's own outlines are graded.
    """
    images = find_inputs(inputs, pixel_size_um, images_in)
    return grade_inputs(images, None if classifier is None else loaded(classifier), Path(out), progress)


def grade_inputs(
    images: Sequence[Input], classifier: Classifier | None, out: Path, progress: Progress
) -> list[SummaryRow]:
    slides = {each.name: each for each in images}
    if classifier is not None:
        tissue_table(classifier)
    check_folder(out)
    refuse_other_results(out, "scores.json", "patch scores")
    failures = {}
    for done, (name, each) in enumerate(slides.items()):
        progress("Grading slides", done, len(slides))
        try:
            if classifier is None:
                with each.open() as slide:
                    grade_outlines(slide, each.annotations, out=out / folder_name(name))
            else:
                with each.open(classifier.notes.get("icc")) as slide:
                    grade_slide(slide, classifier, out=out / folder_name(name), progress=progress)
        except NoQuPathError:
            raise
        except CervipathError as error:
            failures[name] = str(error)
    progress("Grading slides", len(slides), len(slides))
    return [row for row in write_cohort(out, failures) if row.slide in slides]
