"""Grading many slides into one results folder."""

import os
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from cervipath.pixels.classifier import Classifier
from cervipath.reports.cohort import folder_name, write_cohort
from cervipath.reports.summary import SummaryRow
from cervipath.slides.opening import PathLike, find_slides, open_slide
from cervipath.support.errors import CervipathError
from cervipath.support.files import check_folder
from cervipath.support.progress import Progress, no_progress
from cervipath.workflows.grading import grade_slide, tissue_table
from cervipath.workflows.inputs import loaded


def grade_cohort(
    inputs: PathLike | Iterable[PathLike],
    classifier: Classifier | PathLike,
    out: PathLike,
    *,
    pixel_size_um: float | None = None,
    progress: Progress = no_progress,
) -> list[SummaryRow]:
    """Grade slides, or folders of them, and return their rows worst first. One bad slide stops no other."""
    out, slides, classifier = Path(out), _named(find_slides(inputs)), loaded(classifier)
    tissue_table(classifier)
    check_folder(out)
    failures = {}
    for done, (name, path) in enumerate(slides.items()):
        progress("Grading slides", done, len(slides))
        try:
            with open_slide(path, pixel_size_um) as slide:
                slide.name = name
                grade_slide(slide, classifier, out=out / folder_name(name), progress=progress)
        except CervipathError as error:
            failures[name] = str(error)
    progress("Grading slides", len(slides), len(slides))
    return [row for row in write_cohort(out, failures) if row.slide in slides]


def _named(paths: list[Path]) -> dict[str, Path]:
    """By file name. Files that share one are told apart by their folders."""
    counts = Counter(path.name for path in paths)
    twins = [path.resolve() for path in paths if counts[path.name] > 1]
    root = os.path.commonpath(twins) if twins else ""
    return {
        path.resolve().relative_to(root).as_posix() if counts[path.name] > 1 else path.name: path
        for path in paths
    }
