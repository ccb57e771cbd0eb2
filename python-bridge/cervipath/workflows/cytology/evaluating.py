"""Scoring a detector against labelled cells. Nothing here needs torch."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from cervipath.cytology.dataset import MANIFEST, LabelledImage, load_dataset
from cervipath.cytology.detection import candidates_of
from cervipath.cytology.model import Detector, load_detector
from cervipath.cytology.runs import Score
from cervipath.cytology.scoring import lumped, row_names, tallies, total
from cervipath.slides.opening import PathLike
from cervipath.support.errors import CervipathError
from cervipath.support.files import check_output
from cervipath.support.progress import Progress, no_progress
from cervipath.support.tables import write_table
from cervipath.support.threads import map_in_threads
from cervipath.workflows.cytology.preparing import BOX_UM, labelled_images
from cervipath.workflows.inputs import loaded


def evaluate_detector(
    source: PathLike,
    model: Detector | PathLike,
    out: PathLike | None = None,
    *,
    pixel_size_um: float | None = None,
    renamed: dict[str, str] | None = None,
    progress: Progress = no_progress,
) -> list[Score]:
    """Score every image of what `prepare_cytology` reads, or the test images of a prepared dataset.

    The detector's own thresholds stand. With `out`, the scores are written there as CSV.
    """
    detector, source = loaded(model, load_detector), Path(source)
    classes = detector.notes.classes
    if out is not None:
        check_output(Path(out), (".csv",), [source, *source.glob("*.csv")])
    if (source / MANIFEST).is_file():
        dataset = load_dataset(source)
        if len(dataset.classes) < len(classes):
            raise CervipathError(f"{source} has no Bethesda classes. Prepare it with --classes bethesda.")
        images = [each._replace(cells=lumped(each.cells, len(classes) - 1)) for each in dataset.split("test")]
        scores = score_images(detector, images, progress)
    else:
        box_um = detector.notes.box_um or BOX_UM
        with labelled_images(source, classes, box_um, pixel_size_um, renamed or {}, progress) as images:
            scores = score_images(detector, images, progress)
    if out is not None:
        write_scores(Path(out), scores)
    return scores


def score_images(
    detector: Detector, images: Sequence[LabelledImage], progress: Progress = no_progress
) -> list[Score]:
    by_overlap, by_nucleus = tally_images(detector, images, progress).sum(0)
    return list(map(Score, row_names(detector.notes.classes), map(total, by_overlap), map(total, by_nucleus)))


def tally_images(
    detector: Detector, images: Sequence[LabelledImage], progress: Progress = no_progress
) -> NDArray[np.intp]:
    """`scoring.tallies` of each image."""
    notes, counts = detector.notes, []
    found = map_in_threads(lambda image: candidates_of(image, detector), images)
    for image, candidates in zip(images, found, strict=True):
        counts.append(tallies(notes.thresholds.call(candidates), image.cells, len(notes.classes)))
        progress("Scoring images", len(counts), len(images))
    return np.array(counts)


def write_scores(path: Path, scores: Sequence[Score]) -> None:
    rows = [
        (score.name, matching, *counts, *np.round([counts.precision, counts.recall, counts.f1], 4).tolist())
        for score in scores
        for matching, counts in (("IoU 0.5", score.by_overlap), ("nucleus", score.by_nucleus))
    ]
    write_table(
        path, ["cells", "matched_by", "right", "found", "labelled", "precision", "recall", "f1"], rows
    )
