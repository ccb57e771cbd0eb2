"""The commands for Pap smears. Each imports its work when it runs."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cervipath.cli.options import (
    CaseKey,
    CasePattern,
    ImagesIn,
    Inputs,
    PixelSize,
    Preset,
    RunFolder,
    Scheduler,
    Seed,
    Timeout,
    Workers,
)
from cervipath.cli.terminal import (
    MOST_ROWS_SHOWN,
    complain,
    finish,
    progress_bars,
    resumable_work,
    say,
    show_table,
)
from cervipath.support.errors import CervipathError

if TYPE_CHECKING:
    from cervipath.cytology.runs import Run, Score

app = typer.Typer(no_args_is_help=True, help="Train and apply a detector of the cells in Pap smears.")

Source = Annotated[
    Path,
    typer.Argument(
        metavar="SOURCE",
        help="A QuPath project, images with GeoJSON, CRIC's folder, or a set in YOLO format.",
    ),
]
Renamed = Annotated[
    list[str] | None,
    typer.Option("--map", metavar="NAME=CLASS", help="What a source class stands for. May be repeated."),
]
Epochs = Annotated[int | None, typer.Option(min=1, help="In place of the preset's.")]
StartingWeights = Annotated[
    Path | None,
    typer.Option(metavar="RUN|FILE.pt", help="Start from a run, or from YOLOv8 weights you trust."),
]


class CellClasses(StrEnum):
    BINARY = "binary"
    BETHESDA = "bethesda"


@app.command()
def prepare(
    source: Source,
    out: Annotated[Path, typer.Option(metavar="DATASET", help="A new folder.")],
    classes: Annotated[
        CellClasses, typer.Option(help="Negative and Positive, or CRIC's six classes.")
    ] = CellClasses.BINARY,
    box: Annotated[float, typer.Option(metavar="UM", help="The side of the box round a point.")] = 24,
    parts: Annotated[int, typer.Option(help="Make this many datasets for `fuse`: 2 gives halves.")] = 1,
    renamed: Renamed = None,
    smears: Annotated[
        Path | None, typer.Option(metavar="TABLE", help="With the columns image and smear.")
    ] = None,
    smear_pattern: Annotated[
        str | None, typer.Option(metavar="REGEX", help="The part of an image's name that names its smear.")
    ] = None,
    pixel_size: PixelSize = None,
    seed: Seed = 0,
) -> None:
    """Split labelled Pap images for training, validation and test."""
    from cervipath.cytology.dataset import SHARES
    from cervipath.workflows.cytology.preparing import prepare_cytology

    with progress_bars() as progress:
        datasets = prepare_cytology(
            source,
            out,
            bethesda=classes == CellClasses.BETHESDA,
            box_um=box,
            parts=parts,
            pixel_size_um=pixel_size,
            renamed=_mapping(renamed),
            smears=smears,
            smear_pattern=smear_pattern,
            seed=seed,
            progress=progress,
        )
    first, rows = next(iter(datasets.values())), []
    for folder, dataset in datasets.items():
        for split in SHARES:
            images = dataset.split(split)
            cells = [number for image in images for number in image.cells.classes.tolist()]
            counts = map(cells.count, range(len(first.classes)))
            rows.append(
                (f"{folder.name} {split}", len({i.entry.smear for i in images}), len(images), *counts)
            )
    show_table(["Split", "Smears", "Images", *first.classes], rows)
    sizes = sorted({f"{i.entry.pixel_size_um:.3f}" for dataset in datasets.values() for i in dataset.images})
    boxes = f" Each nucleus has a box of {first.box_um:g} µm." if first.box_um else ""
    say(f"\nPixel size: {' to '.join(dict.fromkeys((sizes[0], sizes[-1])))} µm.{boxes}")
    if all(row[1] == row[2] for row in rows):
        say("Each image counts as a smear. If some share one, say so with --smears or --smear-pattern.")
    say(f"Wrote {out}. Next: cervipath {'cytology train' if parts == 1 else 'fuse'}")


@app.command()
def train(
    dataset: Annotated[Path, typer.Argument(metavar="DATASET", help="From `cytology prepare`.")],
    out: RunFolder,
    preset: Preset = "cpu",
    epochs: Epochs = None,
    weights: StartingWeights = None,
    seed: Seed = 0,
) -> None:
    """Train a detector, on a GPU if there is one. It is exported as RUN/model.onnx."""
    from cervipath.cytology.recipe import DetectorRecipe
    from cervipath.workflows.cytology.training import train_detector

    recipe = DetectorRecipe.load(preset).but(epochs=epochs) if epochs else DetectorRecipe.load(preset)
    with resumable_work() as progress:
        run = train_detector(dataset, out, recipe, weights=weights, seed=seed, progress=progress)
    _show_run(run)
    say(f"Wrote {out / 'model.onnx'}, in {run.notes.precision}. Next: cervipath cytology detect")


@app.command()
def evaluate(
    source: Source,
    model: Annotated[Path, typer.Option(metavar="RUN/model.onnx", help="From `train` or `fuse`.")],
    out: Annotated[Path | None, typer.Option(metavar="SCORES.csv", help="A table to write.")] = None,
    renamed: Renamed = None,
    pixel_size: PixelSize = None,
) -> None:
    """Score a detector against labelled cells, such as another lab's."""
    from cervipath.workflows.cytology.evaluating import evaluate_detector

    with progress_bars() as progress:
        scores = evaluate_detector(
            source, model, out, pixel_size_um=pixel_size, renamed=_mapping(renamed), progress=progress
        )
    _show_scores(scores)
    say("\nThe detector's own thresholds were used. A found cell that nobody labelled counts as wrong.")


@app.command()
def detect(
    inputs: Inputs,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write. The same command resumes.")],
    model: Annotated[
        Path | None, typer.Option(metavar="RUN/model.onnx", help="From `train` or `fuse`.")
    ] = None,
    pixel_size: PixelSize = None,
    images_in: ImagesIn = None,
    case_key: CaseKey = None,
    case_pattern: CasePattern = None,
    workers: Workers = None,
    timeout: Timeout = None,
    scheduler: Scheduler = None,
) -> None:
    """Find and classify the cells of images and whole slides."""
    from cervipath.cytology.model import HOW_TO_TRAIN
    from cervipath.workflows.cytology.detecting import detect_cell_cohort

    if model is None:
        raise CervipathError(f"Name a detector with --model. {HOW_TO_TRAIN}")
    with resumable_work() as progress:
        slides = detect_cell_cohort(
            inputs,
            model,
            out,
            pixel_size_um=pixel_size,
            images_in=images_in or (),
            case_key=case_key,
            case_pattern=case_pattern,
            workers=workers,
            timeout_s=timeout,
            scheduler=scheduler,
            progress=progress,
        )
    rows = [
        (s.slide, f"{s.score:.2f}" if s.abnormal else "–", s.abnormal, s.cells) for s in slides if not s.error
    ]
    if rows:
        show_table(["Image", "Highest score", "Abnormal", "Cells"], rows[:MOST_ROWS_SHOWN])
        say(f"\nSearched {len(rows)} of {len(slides)}. Open {(out / 'index.html').resolve()}")
    if empty := [slide.slide for slide in slides if slide.cells == 0]:
        complain(
            f"Warning: no cell was found in {len(empty)} of them, such as {empty[0]}. Check its pixel size."
        )
    finish([slide.error for slide in slides], "Not searched")


def _mapping(pairs: list[str] | None) -> dict[str, str]:
    if not all("=" in pair for pair in pairs or ()):
        raise typer.BadParameter("Give NAME=CLASS, as in --map koilocyte=LSIL.", param_hint="--map")
    return {pair.rpartition("=")[0]: pair.rpartition("=")[2] for pair in pairs or ()}


def _show_scores(scores: "list[Score]") -> None:
    is_binary = scores[-1].name == "Positive"
    rows = [
        (name, box.labelled, *(f"{each:.3f}" for each in (box.precision, box.recall, box.f1, nucleus.f1)))
        for name, box, nucleus in scores
        if not (is_binary and name.startswith("Abnormal"))
    ]
    show_table(["Cells", "Labelled", "Precision", "Recall", "F1 at IoU 0.5", "F1 by nucleus"], rows)


def _show_run(run: "Run") -> None:
    _show_scores(run.test)
    start = "ImageNet weights" if run.recipe.imagenet else "scratch, with no pretrained weights,"
    boxes = f", with boxes of {run.notes.box_um:g} µm" if run.notes.box_um else ""
    say(f"\nScored on {run.images['test']} test images that chose no checkpoint or threshold{boxes}.")
    say(
        f"Trained from {run.started_from or start} for {len(run.history)} "
        f"epochs on {run.images['train']} images at {run.recipe.pixel_size_um:g} µm/px."
    )
