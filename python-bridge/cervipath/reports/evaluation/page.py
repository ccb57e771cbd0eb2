"""An evaluation as `evaluation.html` and `evaluation.json`."""

import math
from contextlib import suppress
from pathlib import Path

from cervipath.domain.tissue import Tissue
from cervipath.evaluation.agreement import TWO_WAY_FIGURES, trade_off
from cervipath.evaluation.bootstrap import RESAMPLES
from cervipath.evaluation.outcome import Evaluation
from cervipath.reports.evaluation.age import grades_digest
from cervipath.reports.evaluation.headlines import HEADLINES, estimate_text
from cervipath.reports.grades.cohort import read_listings, write_worklist
from cervipath.reports.pages import render_page
from cervipath.results.folder_names import (
    EVALUATION_FILE,
    EVALUATION_RECORD,
    INDEX_FILE,
    REPORT_FILE,
    SUMMARY_FILE,
)
from cervipath.results.slide_folder import stored_pictures
from cervipath.results.small_records import EvaluationRecord
from cervipath.support.errors import CervipathError
from cervipath.support.files import write_atomically

_BETWEEN_LABELS = 0.18
TWO_WAY_HEADINGS = ("HSIL against the rest", "Review and Insufficient as HSIL", "As not HSIL")
RELIABILITY_HEADINGS = ("Probability given", "Mean", "HSIL or invasive", "Share (95 % interval)")


def headline_rows(evaluation: Evaluation) -> list[tuple[str, str]]:
    counts = {key: f"{each.hits} of {each.total}: " for key, each in evaluation.counts.items() if each.total}
    return [
        (title, counts.get(key, "") + estimate_text(evaluation.figures[key]))
        for key, title in HEADLINES.items()
    ]


def two_way_rows(evaluation: Evaluation) -> list[tuple[str, ...]]:
    ways = ("undecided_as_hsil", "undecided_as_not_hsil")
    return [
        (name.capitalize(), *(estimate_text(evaluation.figures[f"{way}.{name}"]) for way in ways))
        for name in TWO_WAY_FIGURES
    ]


def reliability_rows(evaluation: Evaluation) -> list[tuple[str, ...]]:
    return [
        (
            f"{low:.2f} to {high:.2f}",
            f"{promised:.3f}",
            f"{found.hits} of {found.total}",
            estimate_text(found.estimate),
        )
        for low, high, promised, found in evaluation.reliability
    ]


def write_evaluation(folder: Path, evaluation: Evaluation) -> None:
    slides = read_listings(folder)
    record = EvaluationRecord(
        models=evaluation.models,
        grades=grades_digest(each.row for each in slides),
        counts={name: each[:2] for name, each in evaluation.counts.items()},
        slides=len(evaluation.pairs),
        patients=evaluation.patient_count,
        confusion=evaluation.confusion,
        figures={name: estimate._asdict() for name, estimate in evaluation.figures.items()},
        reliability=[
            {"from": low, "to": high, "mean": promised, "high_grade": found.hits, "slides": found.total}
            for low, high, promised, found in evaluation.reliability
        ],
        misses=[pair.slide for pair in evaluation.misses],
        overcalls=[pair.slide for pair in evaluation.overcalls],
        left_out=evaluation.left_out,
        cautions=evaluation.cautions,
    )
    write_atomically(folder / EVALUATION_RECORD, record.to_bytes())
    page = render_page(
        EVALUATION_FILE,
        evaluation=evaluation,
        headlines=headline_rows(evaluation),
        two_way=[TWO_WAY_HEADINGS, *two_way_rows(evaluation)],
        reliability=[RELIABILITY_HEADINGS, *reliability_rows(evaluation)],
        pictures=lambda pair: _overview(folder / pair.folder),
        curve=(curve := trade_off(evaluation.pairs)),
        marked=_far_apart(curve[:-1]),
        has_worklist=(folder / INDEX_FILE).is_file(),
        tissues=list(Tissue)[: Tissue.GLASS],
        resamples=RESAMPLES,
        report=REPORT_FILE,
    )
    write_atomically(folder / EVALUATION_FILE, page)
    if (folder / SUMMARY_FILE).is_file():
        write_worklist(folder, slides)


def _far_apart(curve: list[tuple[float, float, float]]) -> list[tuple[float, float, float]]:
    """Returns those of its points whose labels would not touch."""
    marked = curve[:1]
    for point in curve:
        if math.dist(point[:2], marked[-1][:2]) > _BETWEEN_LABELS:
            marked.append(point)
    return marked[1:]


def _overview(folder: Path) -> list[str]:
    """Returns the slide and its map as data URIs, or none if they are lost."""
    with suppress(CervipathError):
        if pictures := stored_pictures(folder):
            return [each.uri for each in pictures.whole]
    return []
