"""The commands of the HPV patch model. Each imports its work when it runs."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cervipath.cli.options import ImagesIn, Inputs, PixelSize, Seed
from cervipath.cli.terminal import complain, progress_bars, say, show_table
from cervipath.support.errors import CervipathError

if TYPE_CHECKING:
    from cervipath.patches.recipe import Recipe
    from cervipath.patches.runs import Run
    from cervipath.reports.patch_cohort import ScoredSlide

app = typer.Typer(no_args_is_help=True, help="Train and apply a network that scores patches for HPV lesions.")

Table = Annotated[Path, typer.Argument(metavar="TABLE", help="CSV or Excel, with image, label and patient.")]
Folder = Annotated[Path, typer.Option(metavar="DIR", help="The folder to write.")]
RunFolder = Annotated[
    Path, typer.Option(metavar="RUN", help="The run's folder. The same command resumes it.")
]
Preset = Annotated[str, typer.Option(metavar="cpu|paper", help="A preset, or a JSON file like one.")]
Epochs = Annotated[int | None, typer.Option(min=0, help="In place of the preset's.")]
Patients = Annotated[Path | None, typer.Option(metavar="TABLE", help="With the columns slide and patient.")]
PatientKey = Annotated[
    str | None,
    typer.Option(metavar="KEY", help="The project metadata that names patients, if not 'patient'."),
]
_MOST_ROWS_SHOWN = 30


@app.command()
def extract(
    inputs: Inputs,
    out: Folder,
    positive: Annotated[list[str], typer.Option(metavar="CLASS", help="Label 1. May be repeated.")],
    negative: Annotated[
        list[str] | None, typer.Option(metavar="CLASS", help="Label 0. May be repeated.")
    ] = None,
    unannotated_negative: Annotated[
        bool, typer.Option("--unannotated-negative", help="Tissue outside every annotation is label 0.")
    ] = False,
    coverage: Annotated[
        float, typer.Option(help="The share of a patch that its label's classes cover.")
    ] = 0.5,
    patients: Patients = None,
    patient_key: PatientKey = None,
    resolution: Annotated[
        float | None, typer.Option(metavar="UM", help="Pixel size to cut at. Default: the coarsest slide's.")
    ] = None,
    min_tissue: Annotated[float, typer.Option(min=0, max=1, help="The least share of tissue.")] = 0.75,
    min_sharpness: Annotated[float, typer.Option(min=0, help="The least variance of the Laplacian.")] = 100,
    previews: Annotated[bool, typer.Option("--previews", help="Also save stain-normalised copies.")] = False,
    pixel_size: PixelSize = None,
    images_in: ImagesIn = None,
) -> None:
    """Cut labelled 256 px patches from annotated slides."""
    from cervipath.patches.labelling import Fate
    from cervipath.workflows.patches.extracting import COUNTS_FILE, extract_patches

    with progress_bars() as progress:
        done = extract_patches(
            inputs,
            out,
            positive,
            negative or (),
            coverage=coverage,
            unannotated_negative=unannotated_negative,
            patients=patients,
            patient_key=patient_key,
            resolution_um=resolution,
            least_tissue=min_tissue,
            least_sharpness=min_sharpness,
            previews=previews,
            pixel_size_um=pixel_size,
            images_in=images_in or (),
            progress=progress,
        )
    totals = {fate: sum(slide.counts[fate] for slide in done.slides) for fate in Fate}
    rows = [(slide.name, *(slide.counts[fate] for fate in Fate)) for slide in done.slides if not slide.error]
    show_table(["Slide", *map(str.capitalize, Fate)], [*rows[:_MOST_ROWS_SHOWN], ("All", *totals.values())])
    kept = totals[Fate.POSITIVE] + totals[Fate.NEGATIVE]
    say(
        f"\nWrote {done.table}: {kept} patches at {done.pixel_size_um:.4g} µm/px. Counts: {out / COUNTS_FILE}"
    )
    for fate in (Fate.POSITIVE, Fate.NEGATIVE):
        if not totals[fate]:
            complain(f"Warning: no patch is {fate}. Annotate more, or lower --coverage or --min-tissue.")
    _finish([slide.error for slide in done.slides], "Not used")


@app.command()
def pretrain(
    cells: Annotated[Path, typer.Argument(metavar="FOLDER", help="In SIPaKMeD's layout or CRIC's.")],
    out: RunFolder,
    preset: Preset = "cpu",
    epochs: Epochs = None,
    seed: Seed = 0,
) -> None:
    """Teach the backbone koilocytes from Pap-smear cells, as a start for `train --init`."""
    from cervipath.patches.recipe import load_recipe
    from cervipath.workflows.patches.training import pretrain_patch_model

    recipe = load_recipe(preset)
    if epochs is not None:
        recipe = recipe.but(pretraining=recipe.pretraining | {"epochs": epochs})
    with progress_bars() as progress:
        run = pretrain_patch_model(cells, out, recipe, seed=seed, progress=progress)
    _show_run(run, "cells", "source images")
    say(f"Wrote {out}. Pass it to `cervipath patches train --init` or `evaluate --cytology`.")


@app.command()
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

    with progress_bars() as progress:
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


@app.command()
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
    rows = []
    for name, result in results.items():
        auc, low, high = map(_figure, result.pooled["auc"])
        others = (
            _figure(result.pooled[key].value) for key in ("average_precision", "sensitivity", "specificity")
        )
        rows.append(
            (name, auc, f"{low} to {high}", " ± ".join(map(_figure, result.over_folds["auc"])), *others)
        )
    show_table(["Method", "AUC", "95 % interval", "Over folds", "AP", "Sensitivity", "Specificity"], rows)
    if apart := sum(not fold.counts for fold in result.folds):
        say(f"{apart} of {len(result.folds)} folds lack a label, and are not in the mean over folds.")
    say(f"\nOpen {(out / 'index.html').resolve()}")


@app.command()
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


@app.command()
def predict(
    inputs: Inputs,
    out: Folder,
    model: Annotated[Path | None, typer.Option(metavar="MODEL.onnx", help="From `patches export`.")] = None,
    patients: Patients = None,
    patient_key: PatientKey = None,
    pixel_size: PixelSize = None,
    images_in: ImagesIn = None,
) -> None:
    """Score slides and patients, and draw a heat map of each slide."""
    from cervipath.patches.model import HOW_TO_TRAIN
    from cervipath.workflows.patches.predicting import predict_patch_cohort

    if model is None:
        raise CervipathError(f"Name a model with --model. {HOW_TO_TRAIN}")
    with progress_bars() as progress:
        slides = predict_patch_cohort(
            inputs,
            model,
            out,
            patients=patients,
            patient_key=patient_key,
            pixel_size_um=pixel_size,
            images_in=images_in or (),
            progress=progress,
        )
    _show_scores(slides, out)
    for slide in slides:
        if not (slide.scores or slide.error):
            complain(f"Warning: no tissue was found in {slide.slide}, so it has no score.")
    _finish([slide.error for slide in slides], "Not scored")


def show_patch_demo(out: Path) -> None:
    from cervipath.workflows.patches.demo import MODEL_FILE, RESULTS_FOLDER, run_patch_demo

    with progress_bars() as progress:
        slides = run_patch_demo(out, out / "slides", progress)
    say("")
    _show_scores(slides, out / RESULTS_FOLDER)
    say(f"For the overlay, choose {(out / MODEL_FILE).resolve()} in QuPath's Cervipath tab.")


def _show_scores(slides: "list[ScoredSlide]", out: Path) -> None:
    rows = [(s.slide, *map(_figure, s.scores), len(s.probabilities), s.skipped) for s in slides if s.scores]
    if rows:
        show_table(["Slide", "Score (top 10)", "Mean", "95th", "Patches", "Skipped"], rows[:_MOST_ROWS_SHOWN])
        say(f"\nScored {len(rows)} of {len(slides)}. Open {(out / 'index.html').resolve()}")


def _recipe(preset: str, epochs: int | None) -> "Recipe":
    from cervipath.patches.recipe import load_recipe

    return load_recipe(preset) if epochs is None else load_recipe(preset).but(epochs=epochs)


def _show_run(run: "Run", items: str, groups: str) -> None:
    if run.history:
        rows = [
            (n, f"{e.loss:.4f}", _figure(e.training_auc), _figure(e.validation_auc))
            for n, e in enumerate(run.history, 1)
        ]
        show_table(["Epoch", "Loss", "Training AUC", "Validation AUC"], rows)
    say(f"{run.patches} {items}, {run.positives} of them positive, from {run.patients} {groups}.")
    say(f"AUC on validation {groups}: {_figure(run.validation_auc)}. Threshold: {run.threshold:g}.")


def _figure(value: float) -> str:
    return "–" if math.isnan(value) else f"{value:.3f}"


def _finish(errors: list[str | None], lead: str) -> None:
    for error in filter(None, errors):
        complain(f"{lead}: {error}")
    raise typer.Exit(1 if any(errors) else 0)
