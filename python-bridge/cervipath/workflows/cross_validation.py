"""Training and grading in turn, so that each slide is graded by a classifier that never saw its group."""

import shutil
from collections.abc import Iterable, Sequence
from itertools import product
from pathlib import Path

from cervipath.domain.diagnosis import Diagnosis
from cervipath.evaluation.outcome import Evaluation
from cervipath.evaluation.splits import grouped_folds
from cervipath.evaluation.truth import TruthRow, match_rows, read_truth
from cervipath.reports.evaluation.page import write_evaluation
from cervipath.slides.inputs import Input, find_inputs
from cervipath.slides.opening import PathLike
from cervipath.support.errors import CervipathError
from cervipath.support.files import check_folder
from cervipath.support.progress import Progress, no_progress
from cervipath.workflows.cohort import grade_inputs
from cervipath.workflows.evaluating import join_diagnoses, read_records
from cervipath.workflows.training import NETWORK, Method, train_on


def cross_validate(
    inputs: PathLike | Iterable[PathLike],
    truth: PathLike,
    out: PathLike,
    *,
    by: str = "patient",
    folds: int = 5,
    features: Sequence[str] = ("texture",),
    classes: Sequence[int] = (8,),
    pixel_size_um: float | None = None,
    images_in: PathLike | Iterable[PathLike] = (),
    steps: int | None = None,
    seed: int = 0,
    progress: Progress = no_progress,
) -> dict[str, Evaluation]:
    """One evaluation for each recipe and class set, on the same folds, in `out/<recipe>-<classes>`.

    The recipe "network" trains a network, for `steps` if they are given.
    """
    settings = dict.fromkeys(
        (name, 8 if name == NETWORK else count) for name, count in product(features, classes)
    )
    methods = [
        Method(name, count, seed, steps=steps if name == NETWORK else None) for name, count in settings
    ]
    cases, images = read_truth(Path(truth)), find_inputs(inputs, pixel_size_um, images_in)
    split, rows = (
        split_inputs(images, cases, by, folds, seed),
        match_rows([each.name for each in images], cases),
    )
    check_folder(Path(out))
    evaluations = {}
    for method in methods:
        name, graded = f"{method.features}-{method.classes}", set[str]()
        # Kept until every fold is done, so that a rerun trains none twice.
        checkpoints = Path(out) / f"{name}.unfinished"
        for number, held_out in enumerate(split, start=1):
            progress(f"Folds of {name}", number - 1, len(split))
            others = [each for fold in split if fold is not held_out for each in fold]
            try:
                classifier = train_on(others, method, rows, checkpoints, progress)
                classifier.name = f"{name}, fold {number}"
                graded.update(
                    row.folder for row in grade_inputs(held_out, classifier, Path(out) / name, progress)
                )
            except CervipathError as error:
                raise CervipathError(f"With fold {number} of {len(split)} held out: {error}") from error
        progress(f"Folds of {name}", len(split), len(split))
        # An earlier run may have left other slides in the folder.
        records = {
            folder: record for folder, record in read_records(Path(out) / name).items() if folder in graded
        }
        evaluations[name] = join_diagnoses(records, cases)
        write_evaluation(Path(out) / name, evaluations[name])
        shutil.rmtree(checkpoints, ignore_errors=True)
    return evaluations


def split_inputs(
    images: Sequence[Input], cases: list[TruthRow], by: str, folds: int, seed: int
) -> list[list[Input]]:
    if by not in ("patient", "slide", "lab") or folds < 2:
        raise CervipathError("Split by patient, slide or lab, into 2 folds or more.")
    matched = match_rows([each.name for each in images], cases)
    if unplaced := [each.name for each in images if not getattr(matched.get(each.name), by, "")]:
        raise CervipathError(
            f"The table gives no {by} for {len(unplaced)} images, such as {unplaced[0]}. "
            f"Give every image a row, with a column headed {by}."
        )
    groups = [getattr(matched[each.name], by) for each in images]
    if len(set(groups)) < 2:
        raise CervipathError(
            f"All the images have one {by}, so none can be held out. Add more, or split otherwise."
        )
    is_hsil = [matched[each.name].diagnosis == Diagnosis.HSIL for each in images]
    numbers = grouped_folds(groups, folds, seed, is_hsil).tolist()
    return [
        [each for each, n in zip(images, numbers, strict=True) if n == fold] for fold in sorted(set(numbers))
    ]
