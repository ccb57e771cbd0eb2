"""The patch model's scores for many slides: `summary.csv`, `patients.csv` and a page."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from cervipath.domain.names import tidy_name
from cervipath.patches.model import PatchModel
from cervipath.patches.prediction import Scores, aggregate
from cervipath.reports.grades.cohort import write_case_table
from cervipath.reports.pages import render_worklist
from cervipath.reports.patches.slide import SCORES_FILE, read_patch_table
from cervipath.results.folder_names import INDEX_FILE, SUMMARY_FILE
from cervipath.results.receipts import listed_folders, read_listed
from cervipath.results.small_records import PatchRecord
from cervipath.support.files import write_atomically
from cervipath.support.tables import write_table

PATIENTS_FILE = "patients.csv"
PATIENT_COLUMNS = ("patient", "score", *Scores._fields, "slides", "failed")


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
    model_sha256: str | None = None


class ScoredPatient(NamedTuple):
    patient: str
    scores: Scores | None
    """Over the patches of all their slides."""
    slides: int
    failed: int


def write_patch_cohort(out: Path, model: PatchModel) -> list[ScoredSlide]:
    """List the slides in `out`, most suspicious first."""
    slides = sorted(
        map(_read, listed_folders(out, SCORES_FILE)), key=lambda each: (_urgency(each.scores), each.slide)
    )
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
    write_table(out / SUMMARY_FILE, headings, rows)
    patients = _patients(slides)
    cells = [(each.patient, *_cells(each.scores), each.slides, each.failed) for each in patients]
    write_case_table(out / PATIENTS_FILE, PATIENT_COLUMNS, cells)
    page = render_worklist("patch_index.html", slides=slides, patients=patients, model=model)
    write_atomically(out / INDEX_FILE, page)
    return slides


def _read(folder: Path) -> ScoredSlide:
    listed, record = read_listed(folder, SCORES_FILE, PatchRecord)
    slide = ScoredSlide(listed.name, listed.case, folder.name, error=listed.error)
    if listed.error:
        return slide
    try:
        probabilities, counts = read_patch_table(folder)
    except (OSError, ValueError, KeyError) as error:
        return slide._replace(error=f"Cannot read the patches of {listed.name} ({error}). Score it again.")
    return slide._replace(
        scores=aggregate(probabilities),
        probabilities=probabilities,
        skipped=counts["skipped"],
        blurred=counts["blurred"],
        model_sha256=record.get("model_sha256"),
    )


def _patients(slides: Sequence[ScoredSlide]) -> list[ScoredPatient]:
    grouped = defaultdict(list)
    for each in slides:
        if each.patient:
            grouped[tidy_name(each.patient)].append(each)
    patients = [
        ScoredPatient(
            own[0].patient or "",
            aggregate([probability for each in own for probability in each.probabilities]),
            len(own),
            sum(each.error is not None for each in own),
        )
        for own in grouped.values()
    ]
    return sorted(patients, key=lambda each: (not each.failed, _urgency(each.scores), each.patient))


def _urgency(scores: Scores | None) -> float:
    """What has no score could be anything, so it comes first."""
    return -scores.top10 if scores else -2


def _cells(scores: Scores | None) -> list[float | None]:
    return [round(value, 6) for value in (scores.top10, *scores)] if scores else [None] * 4
