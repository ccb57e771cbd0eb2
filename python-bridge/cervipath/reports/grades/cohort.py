"""A results folder: one folder for each slide, with a table and a page that list them all."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from cervipath.reports.evaluation.age import evaluation_state
from cervipath.reports.grades.case_report import write_case_reports
from cervipath.reports.grades.cases import CaseRow, MarginRow, gather_cases, margin_rows
from cervipath.reports.grades.summary import Listing, Stored, SummaryRow, listings, read_stored, unreadable
from cervipath.reports.pages import render_worklist
from cervipath.results.folder_names import (
    CASES_FILE,
    INDEX_FILE,
    MARGINS_FILE,
    REPORT_FILE,
    SUMMARY_FILE,
    case_report_path,
)
from cervipath.results.receipts import RECEIPT_FILE, folders_with, read_receipt
from cervipath.results.slide_folder import read_record, slide_folders
from cervipath.review.slide import URGENCY
from cervipath.support.errors import CervipathError
from cervipath.support.files import write_atomically
from cervipath.support.tables import write_table

_TELLING_HEADINGS = 10


def _is_users_table(path: Path, headings: Sequence[str]) -> bool:
    """A user's manifest may well be called `cases.csv` or `patients.csv`, and lie in the results folder."""
    # Later releases add columns at the end.
    if not path.is_file() or ",".join(headings[:_TELLING_HEADINGS]).encode() in path.read_bytes():
        return False
    if path.name == MARGINS_FILE:
        return b"distance_um" not in path.read_bytes()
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


def write_cohort(out: Path, with_case_reports: bool = True) -> list[SummaryRow]:
    """List the slides in `out`, worst first."""
    slides = read_listings(out)
    rows, cases = [each.row for each in slides], gather_cases(slides)
    case_table(out / CASES_FILE, CaseRow._fields, wanted=bool(cases))
    write_table(out / SUMMARY_FILE, SummaryRow._fields, rows)
    write_case_table(out / CASES_FILE, CaseRow._fields, [case.row for case in cases])
    margins = margin_rows(slides)
    case_table(out / MARGINS_FILE, MarginRow._fields, wanted=bool(margins))
    write_case_table(out / MARGINS_FILE, MarginRow._fields, margins)
    if with_case_reports:
        write_case_reports(out, [case for case in cases if case.row.case])
    write_worklist(out, slides)
    return rows


def write_worklist(out: Path, slides: Sequence[Listing]) -> None:
    rows = [each.row for each in slides]
    page = render_worklist(
        INDEX_FILE,
        rows=rows,
        cases=gather_cases(slides),
        urgency=URGENCY,
        report=REPORT_FILE,
        case_report=case_report_path,
        evaluation=evaluation_state(out, rows),
    )
    write_atomically(out / INDEX_FILE, page)


def read_listings(out: Path, as_one_case: bool = False) -> list[Listing]:
    return listings(list(map(_stored, slide_folders(out))), as_one_case)


def _stored(folder: Path) -> Stored:
    record, receipt = read_record(folder), read_receipt(folder)
    try:
        return read_stored(folder, record, receipt)
    except CervipathError as error:
        return unreadable(folder, record, receipt, error)
