"""The whole job on synthetic biopsies: make them, train on some, and grade the others."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from cervipath.domain.assessment import Grade
from cervipath.phantom.biopsy import make_biopsy
from cervipath.results.folder_names import INDEX_FILE, REPORT_FILE
from cervipath.support.errors import CervipathError
from cervipath.support.progress import Progress, no_progress
from cervipath.workflows.cohort import grade_cohort
from cervipath.workflows.training import train_classifier


class _Case(NamedTuple):
    truth: Grade
    involvement: float | None = None


_PIXEL_SIZE_UM = 1.0
_TO_ANNOTATE = (_Case(Grade.HSIL, 0.55), _Case(Grade.HSIL, 1.0), _Case(Grade.LSIL), _Case(Grade.NO_SIL))
_TO_GRADE = (_Case(Grade.NO_SIL), _Case(Grade.HSIL, 0.55), _Case(Grade.LSIL), _Case(Grade.HSIL, 0.85))


@dataclass(frozen=True)
class DemoSlide:
    name: str
    truth: Grade
    grade: Grade


@dataclass(frozen=True)
class DemoOutcome:
    slides: list[DemoSlide]
    """Worst first."""
    report: Path
    """Of the worst slide."""
    index: Path


def run_demo(out: Path, progress: Progress = no_progress, seed: int = 0) -> DemoOutcome:
    training = [out / "training" / f"synthetic-annotated-{n + 1}.tif" for n in range(len(_TO_ANNOTATE))]
    unseen = [out / "slides" / f"synthetic-biopsy-{n + 1}.tif" for n in range(len(_TO_GRADE))]
    cases = dict(zip(training + unseen, _TO_ANNOTATE + _TO_GRADE, strict=True))
    for done, (path, case) in enumerate(cases.items()):
        progress("Making synthetic biopsies", done, len(cases))
        biopsy = make_biopsy(case.truth, seed * len(cases) + done, involvement=case.involvement)
        biopsy.save(path, _PIXEL_SIZE_UM, annotated=path in training)
    progress("Making synthetic biopsies", len(cases), len(cases))

    classifier, results = out / "synthetic-classifier.json", out / "results"
    train_classifier(training, out=classifier, synthetic=True, progress=progress)
    rows = grade_cohort(unseen, classifier, results, progress=progress)

    slides = []
    for row in rows:
        if row.grade is None:
            raise CervipathError(row.error)
        slides.append(DemoSlide(row.slide, cases[out / "slides" / row.slide].truth, row.grade))
    return DemoOutcome(slides, results / rows[0].folder / REPORT_FILE, results / INDEX_FILE)
