"""The patch model's scores for many slides: `summary.csv`, `patients.csv` and a page."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from cervipath.patches.model import PatchModel
from cervipath.patches.prediction import Prediction, Scores, aggregate
from cervipath.reports.cohort import INDEX_FILE
from cervipath.reports.pages import render_page
from cervipath.support.files import write_atomically
from cervipath.support.tables import write_table


class ScoredSlide(NamedTuple):
    slide: str
    patient: str | None
    folder: str
    scores: Scores | None = None
    """None for a slide that failed or has no tissue."""
    probabilities: Sequence[float] = ()
    skipped: int = 0
    blurred: int = 0
    error: str | None = None

    def scored(self, prediction: Prediction) -> "ScoredSlide":
        probabilities = prediction.probabilities
        return self._replace(
            scores=prediction.scores,
            probabilities=probabilities,
            skipped=len(prediction.patches) - len(probabilities),
            blurred=sum(patch.blurred for patch in prediction.patches),
        )


class ScoredPatient(NamedTuple):
    patient: str
    scores: Scores | None
    """Over the patches of all their slides."""
    slides: int
    failed: int


def write_patch_cohort(out: Path, slides: Sequence[ScoredSlide], model: PatchModel) -> list[ScoredSlide]:
    """Returns the slides most suspicious first."""
    slides = sorted(slides, key=lambda each: (_urgency(each.scores), each.slide))
    headings = [
        "slide",
        "score",
        *Scores._fields,
        "patient",
        "patches",
        "skipped",
        "blurred",
        "folder",
        "error",
    ]
    rows = [
        (s.slide, *_cells(s.scores), s.patient, len(s.probabilities), s.skipped, s.blurred, s.folder, s.error)
        for s in slides
    ]
    write_table(out / "summary.csv", headings, rows)
    if patients := _patients(slides):
        cells = [(each.patient, *_cells(each.scores), each.slides, each.failed) for each in patients]
        write_table(out / "patients.csv", ["patient", "score", *Scores._fields, "slides", "failed"], cells)
    else:
        (out / "patients.csv").unlink(missing_ok=True)
    page = render_page("patch_index.html", slides=slides, patients=patients, model=model)
    write_atomically(out / INDEX_FILE, page)
    return slides


def _patients(slides: Sequence[ScoredSlide]) -> list[ScoredPatient]:
    grouped = defaultdict(list)
    for each in slides:
        if each.patient:
            grouped[each.patient].append(each)
    patients = [
        ScoredPatient(
            patient,
            aggregate([probability for each in own for probability in each.probabilities]),
            len(own),
            sum(each.error is not None for each in own),
        )
        for patient, own in grouped.items()
    ]
    return sorted(patients, key=lambda each: (_urgency(each.scores), each.patient))


def _urgency(scores: Scores | None) -> float:
    """What has no score could be anything, so it comes first."""
    return -scores.top10 if scores else -2


def _cells(scores: Scores | None) -> list[float | None]:
    return [round(value, 6) for value in (scores.top10, *scores)] if scores else [None] * 4
