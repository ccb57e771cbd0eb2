"""The command that trains a tissue model."""

from pathlib import Path
from typing import Annotated

import typer

from cervipath.cli.options import ClassSet, ImagesIn, Inputs, PixelSize, Seed, Steps
from cervipath.cli.terminal import complain, percent, progress_bars, resumable_work, say, show_table


def train(
    inputs: Inputs,
    out: Annotated[
        Path, typer.Option(metavar="FILE", help="A network (.onnx) or a forest (.json) to write.")
    ],
    truth: Annotated[
        Path | None,
        typer.Option(metavar="TABLE", help="CSV or xlsx: slide, diagnosis and, if known, patient."),
    ] = None,
    start: Annotated[
        Path | None, typer.Option(metavar="FILE.onnx", help="An earlier network to go on from.")
    ] = None,
    graded: Annotated[
        Path | None, typer.Option(metavar="DIR", help="These slides' results, which make --start quicker.")
    ] = None,
    trust_diagnoses: Annotated[
        bool, typer.Option("--trust-diagnoses", help="Learn even what the earlier network contradicts.")
    ] = False,
    steps: Steps = None,
    preset: Annotated[str, typer.Option(metavar="FILE.json", help="A network's training settings.")] = "cpu",
    classes: Annotated[ClassSet, typer.Option(help="A forest's class set.")] = ClassSet.EIGHT,
    features: Annotated[
        str | None, typer.Option(metavar="texture|paper", help="A forest's features. Default: texture.")
    ] = None,
    pixel_size: PixelSize = None,
    images_in: ImagesIn = None,
    icc: Annotated[
        bool,
        typer.Option("--icc", help="Read slides through their ICC profiles. The model then grades so too."),
    ] = False,
    seed: Seed = 0,
) -> None:
    """Train a grade from diagnoses, strokes or both. The same command resumes a network."""
    from cervipath.tissue_maps.held_out import held_out_summary
    from cervipath.tissue_maps.model import why_unfit
    from cervipath.workflows.training import train_classifier

    with resumable_work() if out.suffix.lower() == ".onnx" else progress_bars() as progress:
        model = train_classifier(
            inputs,
            int(classes),
            features,
            out=out,
            truth=truth,
            start=start,
            graded=graded,
            preset=preset,
            steps=steps,
            trust_diagnoses=trust_diagnoses,
            pixel_size_um=pixel_size,
            images_in=images_in or (),
            icc=icc,
            seed=seed,
            progress=progress,
        )
    if learnt := model.notes["classes"]:
        show_table(
            ["Class", "Slides painted", "Accuracy on held-out patients"],
            [(name, each["slides"], percent(each["held_out_accuracy"])) for name, each in learnt.items()],
        )
    if any(each["held_out_accuracy"] is None for each in learnt.values()):
        say("A class marked – lies on too few slides to hold one out. Annotate it on more.")
    say(f"\nWrote {out}.")
    if problem := why_unfit(model):
        complain(f"Warning: {problem}")
    else:
        say(held_out_summary(model))
