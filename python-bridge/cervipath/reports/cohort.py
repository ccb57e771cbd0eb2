"""A results folder: one folder for each slide, with a table and a page that list them all."""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from cervipath.domain.names import digest
from cervipath.reports.cases import CaseRow, case_rows
from cervipath.reports.receipts import RECEIPT_FILE, folders_with, read_receipt
from cervipath.reports.record import encodable
from cervipath.reports.slide_folder import REPORT_FILE, read_record, slide_folders
from cervipath.reports.summary import URGENCY, SummaryRow, summary_row
from cervipath.reports.worklist import render_worklist
from cervipath.support.errors import CervipathError
from cervipath.support.files import write_atomically
from cervipath.support.tables import write_table

INDEX_FILE, SUMMARY_FILE, CASES_FILE = "index.html", "summary.csv", "cases.csv"


def folder_name(slide_name: str) -> str:
    """Readable, legal on every system, and different for different names even where case is ignored."""
    # With no dot and a suffix, it cannot be one of Windows' device names, such as "con.tif".
    readable = re.sub(r"[^\w-]+", "_", slide_name).strip("_-")[:56] or "slide"
    return f"{readable}-{digest(slide_name)}"


def _is_users_table(path: Path, headings: Sequence[str]) -> bool:
    """A user's manifest may well be called `cases.csv` or `patients.csv`, and lie in the results folder."""
    if not path.is_file() or ",".join(headings).encode() in path.read_bytes():
        return False
    return not any(each and each.case for each in map(read_receipt, folders_with(path.parent, RECEIPT_FILE)))


def case_table(path: Path, headings: Sequence[str], wanted: bool) -> tuple[str, ...]:
    """Its name, if a run may replace or remove the file."""
    if not _is_users_table(path, headings):
        return (path.name,)
    if wanted:
        raise CervipathError(f"{path} would be overwritten. Move it, or choose another folder.")
    return ()


def write_case_table(path: Path, headings: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """With no rows, an earlier run's table goes."""
    if rows:
        write_table(path, headings, rows)
    elif not _is_users_table(path, headings):
        with suppress(PermissionError):
            path.unlink(missing_ok=True)


def write_cohort(out: Path) -> list[SummaryRow]:
    """List the slides in `out`, worst first."""
    rows = sorted(map(_row, slide_folders(out)), key=lambda row: row.urgency)
    write_table(out / SUMMARY_FILE, SummaryRow._fields, rows)
    cases = case_rows(rows)
    write_case_table(out / CASES_FILE, CaseRow._fields, [case for case, _ in cases])
    page = render_worklist("index.html", rows=rows, cases=cases, urgency=URGENCY, report=REPORT_FILE)
    write_atomically(out / INDEX_FILE, page)
    return rows


def _row(folder: Path) -> SummaryRow:
    record, receipt = read_record(folder), read_receipt(folder)
    try:
        return summary_row(record, folder, receipt)
    except CervipathError as error:
        case = encodable(receipt.case) if receipt and receipt.case else None
        return SummaryRow(record["slide"], folder=folder.name, error=encodable(str(error)), case=case)
