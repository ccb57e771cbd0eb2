"""The `patches` commands, and those of them that read slides. Each imports its work when it runs."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cervipath.cli.options import Folder, ImagesIn, Inputs, PixelSize, Scheduler, Timeout, Workers
from cervipath.cli.patch_training import evaluate, export, pretrain, train
from cervipath.cli.terminal import (
    MOST_ROWS_SHOWN,
    complain,
    figure,
    finish,
    progress_bars,
    resumable_work,
    say,
    show_table,
)
from cervipath.support.errors import CervipathError

if TYPE_CHECKING:
    from cervipath.reports.patches.cohort import ScoredSlide

Patients = Annotated[Path | None, typer.Option(metavar="TABLE", help="With the columns slide and patient.")]
PatientKey = Annotated[
    str | None,
    typer.Option(
        "--patient-key",
        "--case-key",
        metavar="KEY",
        help="The project metadata or manifest column that names patients.",
    ),
]
PatientPattern = Annotated[
    str | None,
    typer.Option(
        "--patient-pattern",
        "--case-pattern",
        metavar="REGEX",
        help="Finds the patient in a slide's name, as in '^([^_]+)_'.",
    ),
]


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
    ] = 0.1,
    patients: Patients = None,
    patient_key: PatientKey = None,
    resolution: Annotated[
        float | None, typer.Option(metavar="UM", help="Pixel size to cut at. Default: the coarsest slide's.")
    ] = None,
    min_tissue: Annotated[float, typer.Option(min=0, max=1, help="The least share of tissue.")] = 0.1,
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
    show_table(["Slide", *map(str.capitalize, Fate)], [*rows[:MOST_ROWS_SHOWN], ("All", *totals.values())])
    kept = totals[Fate.POSITIVE] + totals[Fate.NEGATIVE]
    say(
        f"\nWrote {done.table}: {kept} patches at {done.pixel_size_um:.4g} µm/px. Counts: {out / COUNTS_FILE}"
    )
    for fate in (Fate.POSITIVE, Fate.NEGATIVE):
        if not totals[fate]:
            complain(f"Warning: no patch is {fate}. Annotate more, or lower --coverage or --min-tissue.")
    finish([slide.error for slide in done.slides], "Not used")


def predict(
    inputs: Inputs,
    out: Folder,
    model: Annotated[Path | None, typer.Option(metavar="MODEL.onnx", help="From `patches export`.")] = None,
    patients: Patients = None,
    patient_key: PatientKey = None,
    patient_pattern: PatientPattern = None,
    pixel_size: PixelSize = None,
    images_in: ImagesIn = None,
    workers: Workers = None,
    timeout: Timeout = None,
    scheduler: Scheduler = None,
) -> None:
    """Score slides and patients, and draw a heat map of each slide."""
    from cervipath.patches.model import HOW_TO_TRAIN
    from cervipath.workflows.patches.predicting import predict_patch_cohort

    if model is None:
        raise CervipathError(f"Name a model with --model. {HOW_TO_TRAIN}")
    with resumable_work() as progress:
        slides = predict_patch_cohort(
            inputs,
            model,
            out,
            patients=patients,
            patient_key=patient_key,
            patient_pattern=patient_pattern,
            pixel_size_um=pixel_size,
            images_in=images_in or (),
            workers=workers,
            timeout_s=timeout,
            scheduler=scheduler,
            progress=progress,
        )
    _show_scores(slides, out)
    for slide in slides:
        if not (slide.scores or slide.error):
            complain(f"Warning: no tissue was found in {slide.slide}, so it has no score.")
    finish([slide.error for slide in slides], "Not scored")


def show_patch_demo(out: Path) -> None:
    from cervipath.workflows.patches.demo import MODEL_FILE, RESULTS_FOLDER, run_patch_demo

    with progress_bars() as progress:
        slides = run_patch_demo(out, out / "slides", progress)
    say("")
    _show_scores(slides, out / RESULTS_FOLDER)
    say(f"For the overlay, choose {(out / MODEL_FILE).resolve()} in QuPath's Cervipath tab.")


def _show_scores(slides: "list[ScoredSlide]", out: Path) -> None:
    rows = [(s.slide, *map(figure, s.scores), len(s.probabilities), s.skipped) for s in slides if s.scores]
    if rows:
        show_table(["Slide", "Score (top 10)", "Mean", "95th", "Patches", "Skipped"], rows[:MOST_ROWS_SHOWN])
        say(f"\nScored {len(rows)} of {len(slides)}. Open {(out / 'index.html').resolve()}")


app = typer.Typer(no_args_is_help=True, help="Train and apply a network that scores patches for HPV.")
for command in (extract, pretrain, train, evaluate, export, predict):
    app.command()(command)
