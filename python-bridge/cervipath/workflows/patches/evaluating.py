"""Cross-validating a recipe by patient, beside a cytology start and the classical baselines."""

from pathlib import Path

import cervipath.workflows.patches.extra  # noqa: F401
from cervipath.evaluation.folds import CrossValidation, summarise
from cervipath.networks.run_folder import start_or_resume
from cervipath.patches.cross_validation import baseline_methods, cross_validate, network_method
from cervipath.patches.network import PatchNetwork
from cervipath.patches.recipe import PatchRecipe, load_recipe
from cervipath.patches.runs import read_trunk, run_settings
from cervipath.patches.table import read_patch_table
from cervipath.reports.patches.evaluation import write_patch_evaluation
from cervipath.slides.opening import PathLike
from cervipath.support.errors import CervipathError
from cervipath.support.progress import Progress, no_progress


def evaluate_patch_model(
    table: PathLike,
    out: PathLike,
    preset: PatchRecipe | str | Path = "cpu",
    *,
    folds: int | None = 5,
    cytology: PathLike | None = None,
    baselines: bool = True,
    pixel_size_um: float | None = None,
    seed: int = 0,
    progress: Progress = no_progress,
) -> dict[str, CrossValidation]:
    """Results by method, all on the same folds. `folds=None` leaves one patient out at a time.

    `cytology` names a pretraining run to compare with ImageNet. The same call resumes an interrupted one.
    """
    recipe, patches, out = load_recipe(preset), read_patch_table(Path(table), pixel_size_um), Path(out)
    samples = patches.samples(patches.preprocessing(recipe))
    tests = samples.folds(samples.everything, len(samples.labels) if folds is None else max(folds, 1), seed)
    if len(tests) < 2 or min(len(set(samples.patients[samples.labels == label])) for label in (0, 1)) < 2:
        raise CervipathError("Cross-validation needs two folds, and each label in two patients. Add more.")

    starts = {"ImageNet" if recipe.imagenet else "Random start": None} | (
        {"Cytology": read_trunk(Path(cytology))} if cytology else {}
    )
    if cytology:
        PatchNetwork(recipe, starts["Cytology"])  # refuses the wrong backbone before hours are spent
    methods = {}
    for name, start in starts.items():
        start_or_resume(
            out / "folds" / name, run_settings(samples, recipe, start, seed=seed, folds=len(tests))
        )
        methods[name] = network_method(samples, recipe, start, out / "folds" / name, seed, progress)
    for name, method in (baseline_methods(samples, seed) if baselines else {}).items():
        start_or_resume(
            out / "folds" / name, run_settings(samples, recipe, None, seed=seed, folds=len(tests))
        )
        methods[name] = method

    results = {}
    for name, method in methods.items():
        scores = cross_validate(name, method, samples, tests, out / "folds" / name, progress)
        results[name] = summarise(samples.labels, samples.patients, tests, scores, seed)
    write_patch_evaluation(out, samples, tests, recipe, results)
    return results
