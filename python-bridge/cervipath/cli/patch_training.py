"""The commands that make an HPV patch model. Each imports its work when it runs."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cervipath.cli.options import Folder, PixelSize, Preset, RunFolder, Seed
from cervipath.cli.terminal import figure, progress_bars, resumable_work, say, show_table

if TYPE_CHECKING:
    from cervipath.patches.recipe import PatchRecipe
    from cervipath.patches.runs import Run

Table = Annotated[Path, typer.Argument(metavar="TABLE", help="CSV or Excel, with image, label and patient.")]
Epochs = Annotated[int | None, typer.Option(min=0, help="In place of the preset's.")]


def pretrain(
    cells: Annotated[Path, typer.Argument(metavar="FOLDER", help="In SIPaKMeD's layout or CRIC's.")],
    out: RunFolder,
    preset: Preset = "cpu",
    epochs: Epochs = None,
    seed: Seed = 0,
) -> None:
    """Teach the backbone koilocytes. This is a start for `train --init`, from Pap-smear cells."""
    from cervipath.patches.recipe import load_recipe
    from cervipath.workflows.patches.training import pretrain_patch_model

    recipe = load_recipe(preset)
    if epochs is not None:
        recipe = recipe.but(pretraining=recipe.pretraining | {"epochs": epochs})
    with resumable_work() as progress:
        run = pretrain_patch_model(cells, out, recipe, seed=seed, progress=progress)
    _show_run(run, "cells", "source images")
    say(f"Wrote {out}. Pass it to `cervipath patches train --init` or `evaluate --cytology`.")


def train(
    table: Table,
    out: RunFolder,
    preset: Preset = "cpu",
    init: Annotated[
        Path | None, typer.Option(metavar="RUN", help="Start from its backbone, not ImageNet's.")
    ] = None,
    epochs: Epochs = None,
    pixel_size: PixelSize = None,
    seed: Seed = 0,
) -> None:
    """Train a patch model, on a GPU if there is one."""
    from cervipath.workflows.patches.training import train_patch_model

    with resumable_work() as progress:
        run = train_patch_model(
            table,
            out,
            _recipe(preset, epochs),
            init=init,
            pixel_size_um=pixel_size,
            seed=seed,
            progress=progress,
        )
    _show_run(run, "patches", "patients")
    say(f"Wrote {out}. Make it a model with `cervipath patches export`.")


def evaluate(
    table: Table,
    out: Folder,
    preset: Preset = "cpu",
    folds: Annotated[int, typer.Option(min=2, help="Folds of whole patients.")] = 5,
    leave_one_out: Annotated[
        bool, typer.Option("--leave-one-out", help="One fold for each patient.")
    ] = False,
    cytology: Annotated[
        Path | None, typer.Option(metavar="RUN", help="Compare this start with ImageNet.")
    ] = None,
    baselines: Annotated[bool, typer.Option(help="Compare with logistic regression and XGBoost.")] = True,
    epochs: Epochs = None,
    pixel_size: PixelSize = None,
    seed: Seed = 0,
) -> None:
    """Cross-validate a preset by patient, and write a report."""
    from cervipath.workflows.patches.evaluating import evaluate_patch_model

    with progress_bars() as progress:
        results = evaluate_patch_model(
            table,
            out,
            _recipe(preset, epochs),
            folds=None if leave_one_out else folds,
            cytology=cytology,
            baselines=baselines,
            pixel_size_um=pixel_size,
            seed=seed,
            progress=progress,
        )
    from cervipath.evaluation.folds import FEWEST_PATIENTS

    rows = []
    for name, result in results.items():
        auc, low, high = map(figure, result.pooled["auc"])
        others = (
            figure(result.pooled[key].value) for key in ("average_precision", "sensitivity", "specificity")
        )
        interval = "no estimate" if math.isnan(result.pooled["auc"].low) else f"{low} to {high}"
        rows.append((name, auc, interval, " ± ".join(map(figure, result.over_folds["auc"])), *others))
    show_table(["Method", "AUC", "95 % interval", "Over folds", "AP", "Sensitivity", "Specificity"], rows)
    if not result.has_estimate:
        say(f"There is no estimate for new patients: it takes {FEWEST_PATIENTS} or more with each label.")
    if apart := sum(not fold.counts for fold in result.folds):
        say(f"{apart} of {len(result.folds)} folds lack a label, and are not in the mean over folds.")
    say(f"\nOpen {(out / 'index.html').resolve()}")


def export(
    run: Annotated[Path, typer.Argument(metavar="RUN", help="From `cervipath patches train`.")],
    out: Annotated[Path, typer.Option(metavar="MODEL.onnx", help="The model to write.")],
    int8: Annotated[
        bool, typer.Option(help="Use int8, which is faster on a CPU, if it passes a check.")
    ] = True,
) -> None:
    """Write a run as one ONNX file, with its preprocessing."""
    from cervipath.workflows.patches.exporting import export_patch_model

    with progress_bars() as progress:
        notes, difference, check = export_patch_model(run, out, int8=int8, progress=progress)
    say(f"ONNX agrees with torch to {difference:.1g} in probability.")
    if check:
        say(
            f"Int8 {'passed' if check.passed else 'failed'} its check on {check.patches} patches: "
            f"AUC changes by {-check.auc_loss:+.3f}, and a probability by {check.mean_shift:.3f} on average."
        )
    elif int8:
        say("Int8 was not tried: there are too few validation patches to check it on.")
    say(f"Wrote {out}: {notes.precision}, for {notes.preprocessing.pixel_size_um:g} µm/px.")


def _recipe(preset: str, epochs: int | None) -> "PatchRecipe":
    from cervipath.patches.recipe import load_recipe

    return load_recipe(preset) if epochs is None else load_recipe(preset).but(epochs=epochs)


def _show_run(run: "Run", items: str, groups: str) -> None:
    if run.history:
        rows = [
            (n, f"{e.loss:.4f}", figure(e.training_auc), figure(e.validation_auc))
            for n, e in enumerate(run.history, 1)
        ]
        show_table(["Epoch", "Loss", "Training AUC", "Validation AUC"], rows)
    say(f"{run.patches} {items}, {run.positives} of them positive, from {run.patients} {groups}.")
    say(f"AUC on validation {groups}: {figure(run.validation_auc)}. Threshold: {run.threshold:g}.")
