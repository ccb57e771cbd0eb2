"""The command that needs no model. It imports its work when it runs."""

from cervipath.cli.grading import show_results
from cervipath.cli.options import (
    CaseKey,
    CasePattern,
    ImagesIn,
    Inputs,
    PixelSize,
    ResultsFolder,
    Scheduler,
    Timeout,
    Workers,
)
from cervipath.cli.terminal import MOST_ROWS_SHOWN, finish, percent, resumable_work, say, show_table


def measure(
    inputs: Inputs,
    out: ResultsFolder,
    case_key: CaseKey = None,
    case_pattern: CasePattern = None,
    pixel_size: PixelSize = None,
    images_in: ImagesIn = None,
    workers: Workers = None,
    timeout: Timeout = None,
    scheduler: Scheduler = None,
) -> None:
    """Map the tissue and measure the epithelium. It needs no model of yours, and grades outlined lesions."""
    from cervipath.workflows.cohort import measure_cohort

    with resumable_work() as progress:
        rows = measure_cohort(
            inputs,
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
    if measured := [row for row in rows if not row.error]:
        cells = [
            (row.slide, row.verdict, percent(row.involvement), _um(row.thickness_median_um), str(row.pieces))
            for row in measured[:MOST_ROWS_SHOWN]
        ]
        show_table(["Slide", "Grade", "Involvement", "Median thickness", "Pieces"], cells)
        say(f"\nMeasured {len(measured)} of {len(rows)}.")
        if any(row.is_only_measured for row in rows):
            say("To grade a slide, outline its lesion as HSIL or LSIL in QuPath, and measure it again.")
        show_results(out, any(row.case for row in rows))
    finish((row.error for row in rows), "Not measured")


def _um(length_um: float | None) -> str:
    return "-" if length_um is None else f"{length_um:.0f} µm"
