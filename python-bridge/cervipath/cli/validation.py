"""The commands that set grades against a lab's diagnoses."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from cervipath.cli.options import ClassifierFile, ClassSet, ImagesIn, Inputs, PixelSize, Seed, Steps
from cervipath.cli.terminal import complain, progress_bars, say, show_table
from cervipath.support.files import check_output

_MOST_NAMES_SHOWN = 5

Results = Annotated[Path, typer.Argument(metavar="DIR", help="A results folder from `grade`.")]
Truth = Annotated[
    Path, typer.Option(metavar="TABLE", help="CSV or xlsx: slide, diagnosis and, if known, patient and lab.")
]


class Group(StrEnum):
    PATIENT = "patient"
    SLIDE = "slide"
    LAB = "lab"


def evaluate(results: Results, truth: Truth) -> None:
    """Compare a results folder with the lab's diagnoses."""
    from cervipath.domain.assessment import Grade
    from cervipath.reports.evaluation.page import (
        RELIABILITY_HEADINGS,
        TWO_WAY_HEADINGS,
        headline_rows,
        reliability_rows,
        two_way_rows,
    )
    from cervipath.results.folder_names import EVALUATION_FILE
    from cervipath.workflows import evaluating

    evaluation = evaluating.evaluate(results, truth)
    say(f"{len(evaluation.pairs)} slides from {evaluation.patient_count} patients.\n")
    show_table(["Diagnosis", *Grade], [(name, *row.values()) for name, row in evaluation.confusion.items()])
    say("")
    show_table(["Figure", "Value (95 % interval)"], headline_rows(evaluation))
    say("")
    show_table(TWO_WAY_HEADINGS, two_way_rows(evaluation))
    say("")
    if evaluation.reliability:
        show_table(RELIABILITY_HEADINGS, reliability_rows(evaluation))
        say("")
    lists = {"Missed": [pair.slide for pair in evaluation.misses]}
    for title, names in (
        lists | {f"Left out. {why}": some for why, some in evaluation.left_out.items()}
    ).items():
        if names:
            more = ", ..." if len(names) > _MOST_NAMES_SHOWN else ""
            say(f"{title} ({len(names)}): {', '.join(names[:_MOST_NAMES_SHOWN])}{more}")
    for caution in evaluation.cautions:
        complain(f"Warning: {caution}")
    say(f"Every name, and a gallery of the misses: {(results / EVALUATION_FILE).resolve()}")


def cross_validate(
    inputs: Inputs,
    truth: Truth,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Gets a results folder for each setting.")],
    by: Annotated[Group, typer.Option(help="What never straddles a split.")] = Group.PATIENT,
    folds: Annotated[int, typer.Option(min=2)] = 5,
    features: Annotated[
        list[str] | None,
        typer.Option(metavar="texture|paper|network", help="Repeat to compare. Default: texture."),
    ] = None,
    classes: Annotated[list[ClassSet] | None, typer.Option(help="Repeat to compare. Default: 8.")] = None,
    pixel_size: PixelSize = None,
    images_in: ImagesIn = None,
    steps: Steps = None,
    seed: Seed = 0,
) -> None:
    """Compare models, fold by fold."""
    from cervipath.reports.evaluation.page import HEADLINES, headline_rows
    from cervipath.results.folder_names import EVALUATION_FILE
    from cervipath.workflows import cross_validation

    with progress_bars() as progress:
        evaluations = cross_validation.cross_validate(
            inputs,
            truth,
            out,
            by=by.value,
            folds=folds,
            features=features or ["texture"],
            classes=[int(each) for each in classes or [ClassSet.EIGHT]],
            pixel_size_um=pixel_size,
            images_in=images_in or (),
            steps=steps,
            seed=seed,
            progress=progress,
        )
    columns = [[text for _, text in headline_rows(each)] for each in evaluations.values()]
    show_table([f"Split by {by}", *evaluations], zip(HEADLINES.values(), *columns, strict=True))
    for name, evaluation in evaluations.items():
        say(f"{name}, {len(evaluation.pairs)} slides: {(out / name / EVALUATION_FILE).resolve()}")


def calibrate(
    results: Results,
    truth: Truth,
    classifier: ClassifierFile,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The calibrated model to write.")],
    sensitivity: Annotated[float, typer.Option(help="The share of HSIL patients to flag.")] = 0.95,
) -> None:
    """Set the operating point from diagnosed slides. With enough, refit the probabilities too."""
    from cervipath.workflows import calibrating
    from cervipath.workflows.tissue_models import load_classifier

    model = load_classifier(classifier)
    check_output(out, (model.suffix,), [classifier])
    calibration = calibrating.calibrate(results, truth, model, sensitivity)
    calibration.classifier.save(out)
    say(f"Wrote {out} with an operating point of {calibration.operating_point:g}.")
    flagged = calibration.flagged
    say(f"Here it flags {flagged.true_positives} HSIL or invasive slides, misses {flagged.false_negatives}.")
    say(f"Of the others, it flags {flagged.false_positives} and clears {flagged.true_negatives}.")
    say("Grade again with it, and evaluate on other slides: these set the point.")
    if calibration.patients < calibration.patients_needed:
        complain(
            f"Warning: {calibration.patients} HSIL patients cannot show that sensitivity, so it clears "
            f"no more than before. It takes {calibration.patients_needed}."
        )
