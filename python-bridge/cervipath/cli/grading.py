"""The commands that apply tissue models. Each imports its work when it runs."""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from cervipath.cli.options import (
    CaseKey,
    CasePattern,
    ClassifierFile,
    ImagesIn,
    Inputs,
    PixelSize,
    ResultsFolder,
    Scheduler,
    Timeout,
    Workers,
)
from cervipath.cli.patches import show_patch_demo
from cervipath.cli.terminal import (
    MOST_ROWS_SHOWN,
    finish,
    percent,
    progress_bars,
    resumable_work,
    say,
    show_table,
)

_NOT_A_DEVICE = "Cervipath is research and teaching software, not a medical device."


def demo(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the slides and results go.")] = Path(
        "cervipath-demo"
    ),
    patches: Annotated[
        bool, typer.Option("--patches", help="Train a patch model too. Needs the train extra.")
    ] = False,
) -> None:
    """Train on synthetic biopsies, and grade others."""
    from cervipath.workflows.demo import run_demo

    if patches:
        import cervipath.workflows.patches.extra  # noqa: F401  (refuses before any work is done)

    say("These slides are synthetic. A classifier trained on them is of no use on real tissue.")
    with progress_bars() as progress:
        outcome = run_demo(out, progress)
    show_table(["Synthetic slide", "Truth", "Grade"], [(s.name, s.truth, s.grade) for s in outcome.slides])
    say(f"\n{_NOT_A_DEVICE}\nAll slides: {outcome.index.resolve()}")
    say(f"Open this report: {outcome.report.resolve()}")
    if patches:
        show_patch_demo(out)


def segment(
    slide: Annotated[Path, typer.Argument(metavar="SLIDE", help="A slide or a plain image.")],
    classifier: ClassifierFile,
    out: Annotated[Path, typer.Option(metavar="MAP.tif", help="The label map to write.")],
    pixel_size: PixelSize = None,
) -> None:
    """Classify every tissue pixel of a slide."""
    from cervipath.workflows.segmenting import segment_slide
    from cervipath.workflows.tissue_models import load_classifier

    model = load_classifier(classifier)
    with progress_bars() as progress:
        segment_slide(slide, model, out, pixel_size_um=pixel_size, progress=progress)
    legend = ", ".join(f"{index} {name}" for index, name in enumerate(model.class_names))
    say(f"Wrote {out} at {model.pixel_size_um * model.finest_step:g} µm/px: {legend}, 255 skipped glass.")


def grade(
    inputs: Inputs,
    out: ResultsFolder,
    classifier: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A network (.onnx) or a forest (.json).")
    ] = None,
    outlines: Annotated[
        bool,
        typer.Option("--outlines", help="Grade your own outlines of the epithelium, with no classifier."),
    ] = False,
    case_key: CaseKey = None,
    case_pattern: CasePattern = None,
    pixel_size: PixelSize = None,
    images_in: ImagesIn = None,
    workers: Workers = None,
    timeout: Timeout = None,
    scheduler: Scheduler = None,
) -> None:
    """Grade slides, and write a report for each. A rerun skips those that are finished and unchanged."""
    if outlines == (classifier is not None):
        raise typer.BadParameter("give either --classifier FILE or --outlines.")
    from cervipath.workflows.cohort import grade_cohort

    with resumable_work() as progress:
        rows = grade_cohort(
            inputs,
            classifier,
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
    graded = [row for row in rows if row.grade]
    if graded:
        cells = [(row.slide, row.grade, f"{row.score:.2f}", percent(row.involvement)) for row in graded]
        show_table(["Slide", "Grade", "Score", "Involvement"], cells[:MOST_ROWS_SHOWN])
        counts = ", ".join(f"{count} {grade}" for grade, count in Counter(r.grade for r in graded).items())
        say(f"\nGraded {len(graded)} of {len(rows)}: {counts}.")
        show_results(out, any(row.case for row in rows))
    finish((row.error for row in rows), "Not graded")


def show_results(out: Path, has_cases: bool) -> None:
    """Says where the tables and the worklist are."""
    from cervipath.results.folder_names import CASES_FILE, INDEX_FILE, MARGINS_FILE

    say(_NOT_A_DEVICE)
    if has_cases:
        say(f"Cases: {(out / CASES_FILE).resolve()}")
    if (out / MARGINS_FILE).is_file():
        say(f"Margins: {(out / MARGINS_FILE).resolve()}")
    say(f"Open {(out / INDEX_FILE).resolve()}")
