"""Training and grading in turn, so that each slide is graded by a classifier that never saw its group."""

from collections.abc import Iterable, Sequence
from itertools import product
from pathlib import Path

from cervipath.domain.diagnosis import Diagnosis
from cervipath.evaluation.outcome import Evaluation
from cervipath.evaluation.splits import grouped_folds
from cervipath.evaluation.truth import Case, match_cases, read_truth
from cervipath.forest.recipes import load_recipe
from cervipath.reports.evaluation import write_evaluation
from cervipath.slides.inputs import Input, find_inputs
from cervipath.slides.opening import PathLike
from cervipath.support.errors import CervipathError
from cervipath.support.files import check_folder
from cervipath.support.progress import Progress, no_progress
from cervipath.workflows.cohort import grade_inputs
from cervipath.workflows.evaluating import join_diagnoses, read_records
from cervipath.workflows.training import train_on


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
    seed: int = 0,
    progress: Progress = no_progress,
) -> dict[str, Evaluation]:
    """One evaluation for each recipe and class set, on the same folds, in `out/<recipe>-<classes>`."""
    recipes, cases = [load_recipe(name) for name in features], read_truth(Path(truth))
    images = find_inputs(inputs, pixel_size_um, images_in)
    split = split_inputs(images, cases, by, folds, seed)
    check_folder(Path(out))
    evaluations = {}
    for recipe, class_count in product(recipes, classes):
        name, graded = f"{recipe.name}-{class_count}", set[str]()
        for number, held_out in enumerate(split, start=1):
            progress(f"Folds of {name}", number - 1, len(split))
            others = [each for fold in split if fold is not held_out for each in fold if each.annotations]
            try:
                classifier = train_on(others, recipe, class_count, seed, check=False, progress=progress)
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
    return evaluations


def split_inputs(
    images: Sequence[Input], cases: list[Case], by: str, folds: int, seed: int
) -> list[list[Input]]:
    if by not in ("patient", "slide", "lab") or folds < 2:
        raise CervipathError("Split by patient, slide or lab, into 2 folds or more.")
    matched = match_cases([each.name for each in images], cases)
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
