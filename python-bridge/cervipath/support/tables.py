"""Tables as people save them: CSV with any common separator, or Excel, with titles and blank rows."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from cervipath.support.errors import CervipathError
from cervipath.support.files import write_atomically

LARGEST_TABLE_MB = 50
_SEPARATORS = ",;\t|"
_MOST_ROWS_ABOVE_HEADER = 30
_FORMULA_START = re.compile(r"\s*[=+\-@]|[\t\r]")

Columns = Mapping[str, Sequence[str]]
"""Each column that is wanted, and the other headings that it may have, best first."""


class Row(NamedTuple):
    line: int
    cells: dict[str, str]
    """Text without surrounding space, so an id keeps its leading zeros."""


def read_table(path: Path, columns: Columns, optional: Columns | None = None) -> list[Row]:
    """The rows below the header. Headings match whatever their case, spacing and punctuation."""
    for lines in _readings(path):
        for number, line in enumerate(lines[:_MOST_ROWS_ABOVE_HEADER], start=1):
            places = _places(line, {**columns, **(optional or {})}, path)
            if columns.keys() <= places.keys():
                return _rows(lines, number, places, path)
    raise CervipathError(
        f"{path} has no header row with the columns {', '.join(columns)}. Give its columns those headings."
    )


def _readings(path: Path) -> list[list[list[str]]]:
    """Each sheet of a workbook, or a text file split by each separator."""
    try:
        if path.stat().st_size > LARGEST_TABLE_MB * 10**6:
            raise ValueError(f"it is larger than {LARGEST_TABLE_MB} MB")
        if path.suffix.lower() in (".xlsx", ".xlsm"):
            return _sheets(path)
        text = path.read_text(encoding="utf-8-sig")
        return [
            list(csv.reader(io.StringIO(text), delimiter=mark, skipinitialspace=True)) for mark in _SEPARATORS
        ]
    except Exception as error:  # a damaged workbook raises many kinds
        raise CervipathError(f"Cannot read {path} ({error}). Save it as CSV UTF-8 or as .xlsx.") from error


def _sheets(path: Path) -> list[list[list[str]]]:
    import openpyxl

    with path.open("rb") as file:
        sheets = openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets
        return [[list(map(_shown, row)) for row in sheet.iter_rows()] for sheet in sheets]


def _shown(cell: object) -> str:
    """An id typed as 007 is stored as 7, with the zeros in its number format."""
    value, pattern = getattr(cell, "value", None), getattr(cell, "number_format", None) or ""
    if isinstance(value, int) and set(pattern) == {"0"}:
        return str(value).zfill(len(pattern))
    return "" if value is None else str(value)


def plain(text: str) -> str:
    """Text without its case, spacing and punctuation."""
    return "".join(filter(str.isalnum, text.casefold()))


def _places(header: list[str], columns: Columns, path: Path) -> dict[str, int]:
    headings = [plain(cell) for cell in header]
    places = {}
    for name, others in columns.items():
        heading = next((each for each in map(plain, (name, *others)) if each in headings), None)
        if heading and headings.count(heading) > 1:
            raise CervipathError(f"{path} has two columns headed {heading}. Rename one of them.")
        if heading:
            places[name] = headings.index(heading)
    return places


def _rows(lines: list[list[str]], header_line: int, places: dict[str, int], path: Path) -> list[Row]:
    header = lines[header_line - 1]
    rows = []
    for number, line in enumerate(lines[header_line:], start=header_line + 1):
        if any(cell.strip() for cell in line[len(header) :]):
            raise CervipathError(
                f"Line {number} of {path} has more cells than the header. Put quotes round any cell "
                "that holds the separator."
            )
        cells = {name: line[place].strip() if place < len(line) else "" for name, place in places.items()}
        if any(cells.values()) and line != header:
            rows.append(Row(number, cells))
    return rows


def write_table(path: Path, headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    text = io.StringIO()
    csv.writer(text).writerows([headings, *(map(inert, row) for row in rows)])
    write_atomically(path, text.getvalue())


def inert(value: object) -> object:
    """A leading apostrophe stops a spreadsheet from running text as a formula."""
    return f"'{value}" if isinstance(value, str) and _FORMULA_START.match(value) else value
