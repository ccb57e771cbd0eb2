"""A results folder: one folder for each slide, with a table and a page that list them all."""

import hashlib
import re
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from cervipath.reports.pages import render_page
from cervipath.reports.slide_folder import REPORT_FILE, read_record, slide_folders, write_failure
from cervipath.reports.summary import SummaryRow, summary_row
from cervipath.support.errors import CervipathError
from cervipath.support.files import write_atomically
from cervipath.support.tables import write_table

INDEX_FILE = "index.html"


def folder_name(slide_name: str) -> str:
    """Readable, legal on every system, and different for different names even where case is ignored."""
    # With no dot and a suffix, it cannot be one of Windows' device names, such as "con.tif".
    readable = re.sub(r"[^\w-]+", "_", slide_name).strip("_-")[:56] or "slide"
    return f"{readable}-{hashlib.sha256(slide_name.encode(errors='surrogatepass')).hexdigest()[:12]}"


def refuse_other_results(out: Path, slide_file: str, kind: str) -> None:
    """Grades and patch scores both write `summary.csv`, so one folder cannot hold both."""
    if (out / "summary.csv").exists() and any(out.glob(f"*/{slide_file}")):
        raise CervipathError(
            f"{out} holds {kind}, whose summary would be overwritten. Choose another folder."
        )


def write_cohort(out: Path, failures: Mapping[str, str]) -> list[SummaryRow]:
    """List the slides in `out`, worst first. `failures` gives the error of each that was not graded."""
    for name, error in failures.items():
        write_failure(out / folder_name(name), name, error)
    rows = sorted(map(_row, slide_folders(out)), key=lambda row: row.urgency)
    write_table(out / "summary.csv", SummaryRow._fields, rows)
    page = render_page("index.html", rows=rows, counts=Counter(row.grade for row in rows), report=REPORT_FILE)
    write_atomically(out / INDEX_FILE, page)
    return rows


def _row(folder: Path) -> SummaryRow:
    try:
        return summary_row(read_record(folder), folder)
    except CervipathError as error:
        return SummaryRow(folder.name, folder=folder.name, error=str(error))
