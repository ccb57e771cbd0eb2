"""Training on a patch table, and pretraining on cytology."""

import warnings
from pathlib import Path

import cervipath.workflows.patches.extra  # noqa: F401
from cervipath.evaluation.metrics import auc
from cervipath.networks.checkpoints import Weights, save_tensors
from cervipath.networks.run_folder import CHECKPOINT_FILE, RECORD_FILE, WEIGHTS_FILE, start_or_resume
from cervipath.patches.cells import read_cells
from cervipath.patches.preprocessing import Preprocessing
from cervipath.patches.recipe import PatchRecipe, load_recipe
from cervipath.patches.runs import Run, read_run, read_trunk, run_settings
from cervipath.patches.samples import Samples
from cervipath.patches.table import read_patch_table
from cervipath.patches.training import fit
from cervipath.slides.opening import PathLike
from cervipath.support.errors import CervipathWarning
from cervipath.support.files import write_atomically
from cervipath.support.progress import Progress, no_progress


def train_patch_model(
    table: PathLike,
    out: PathLike,
    preset: PatchRecipe | str | Path = "cpu",
    *,
    init: PathLike | None = None,
    pixel_size_um: float | None = None,
    seed: int = 0,
    progress: Progress = no_progress,
) -> Run:
    """Train from ImageNet, or from the backbone of the run `init`. The same call resumes a run."""
    recipe, patches = load_recipe(preset), read_patch_table(Path(table), pixel_size_um)
    preprocessing = patches.preprocessing(recipe)
    start = read_trunk(Path(init)) if init else None
    samples = patches.samples(preprocessing)
    return _run(Path(table), Path(out), samples, recipe, preprocessing, start, seed, progress)


def pretrain_patch_model(
    cells: PathLike,
    out: PathLike,
    preset: PatchRecipe | str | Path = "cpu",
    *,
    seed: int = 0,
    progress: Progress = no_progress,
) -> Run:
    """Teach the preset's backbone koilocytes, from a folder in SIPaKMeD's layout or CRIC's."""
    recipe = load_recipe(preset)
    recipe = recipe.but(**recipe.pretraining)
    return _run(
        Path(cells), Path(out), read_cells(Path(cells), recipe.input_px), recipe, None, None, seed, progress
    )


def _run(
    source: Path,
    out: Path,
    samples: Samples,
    recipe: PatchRecipe,
    preprocessing: Preprocessing | None,
    start: Weights | None,
    seed: int,
    progress: Progress,
) -> Run:
    pixel_size = preprocessing and preprocessing.pixel_size_um
    start_or_resume(
        out, run_settings(samples, recipe, start, seed=seed, pixel_size=pixel_size), must_be_empty=False
    )
    if (out / RECORD_FILE).exists() and (out / WEIGHTS_FILE).exists():
        return read_run(out)
    fitted = fit(
        samples,
        samples.everything,
        recipe,
        start,
        seed=seed,
        checkpoint=out / CHECKPOINT_FILE,
        progress=progress,
    )
    if not len(fitted.validation):
        message = "Too few patients to hold any out, so the model's accuracy is unknown. Add more patients."
        warnings.warn(message, CervipathWarning, stacklevel=3)
    run = Run(
        recipe=recipe,
        preprocessing=preprocessing,
        source=source.resolve(),
        fingerprint=samples.fingerprint,
        patches=len(samples.labels),
        positives=int(samples.labels.sum()),
        patients=len(set(samples.patients)),
        threshold=fitted.threshold,
        validation_auc=auc(samples.labels[fitted.validation], fitted.validation_logits),
        history=fitted.history,
        validation=fitted.validation.tolist(),
        validation_logits=fitted.validation_logits.tolist(),
    )
    save_tensors(out / WEIGHTS_FILE, fitted.weights)
    write_atomically(out / RECORD_FILE, run.model_dump_json(indent=1))
    (out / CHECKPOINT_FILE).unlink(missing_ok=True)
    return run
