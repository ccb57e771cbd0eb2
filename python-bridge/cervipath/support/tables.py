"""Tables as people save them: CSV with any common separator, or Excel, with titles and blank rows."""

import csv
import io
import re
import warnings
import zipfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import IO, NamedTuple
from xml.etree import ElementTree

from cervipath.support.documents import check_file_size
from cervipath.support.errors import CervipathError, CervipathWarning
from cervipath.support.files import write_atomically

LARGEST_TABLE_MB = 50
_LARGEST_UNPACKED_MB = 200
_MOST_CELLS = 5_000_000
_NUMBERINGS = "no", "nr", "num", "number", "id", "name", "code", "ref"
_FILE_NAME = re.compile(r"[^\d\s.]\w*[/\\]\w|\w\.[a-z]{2}[a-z\d]{1,5}$", re.IGNORECASE)
_SEPARATORS = ",;\t|"
_MOST_ROWS_ABOVE_HEADER = 30
_FORMULA_START = re.compile(r"\s*[=+\-@]|[\t\r]")
_WORKBOOKS = (".xlsx", ".xlsm")
# Pasting and joining files leave these behind, and "P 1" with one would be another patient.
_UNSEEN = str.maketrans("\N{NO-BREAK SPACE}", " ", "\0\N{ZERO WIDTH SPACE}\N{BYTE ORDER MARK}")
_END = "\0"
"""Added as a last line. A quote that is never closed swallows it, along with the rows before it."""

Line = int | str
"""A number, with the sheet's name if several sheets were read."""
Lines = list[list[str]]
Columns = Mapping[str, Sequence[str]]
"""Each column that is wanted, and the other headings that it may have, best first."""


class Row(NamedTuple):
    line: Line
    cells: dict[str, str]
    """Text without surrounding space, so an id keeps its leading zeros."""


class _Header(NamedTuple):
    lines: Lines
    number: int
    places: dict[str, int]


def read_table(path: Path, columns: Columns, optional: Columns | None = None) -> list[Row]:
    """The rows below the header, on every sheet. Headings match whatever their case and punctuation."""
    readings, wanted = _readings(path), {**columns, **(optional or {})}
    headers = {name: _header(ways, columns, wanted) for name, ways in readings.items()}
    found = {name: header for name, header in headers.items() if header}
    if not found:
        raise CervipathError(
            f"{path} has no header row with the columns {', '.join(columns)}. Give it those headings."
        )
    for name in readings.keys() - found.keys():
        if any(_FILE_NAME.search(cell) and " " not in cell for line in readings[name][0] for cell in line):
            raise CervipathError(
                f"The sheet {name} of {path} seems to list files, but has no header row with the columns "
                f"{', '.join(columns)}. Give it those headings, or remove it."
            )
    return [
        row if len(found) == 1 else row._replace(line=f"{row.line} (sheet {name})")
        for name, header in found.items()
        for row in _rows(*header, path)
    ]


def _header(ways: list[Lines], required: Columns, wanted: Columns) -> _Header | None:
    headers = [
        _Header(lines, number, places)
        for lines in ways
        for number, line in enumerate(lines[:_MOST_ROWS_ABOVE_HEADER], start=1)
        if required.keys() <= (places := _places(line, wanted)).keys()
    ]
    # A title such as "Histology" matches one heading too, and so may a line split by the wrong separator.
    surest = next((each for each in headers if len(each.places) > 1), None)
    return surest or max(headers, key=lambda each: len(each.lines[each.number - 1]), default=None)


def _readings(path: Path) -> dict[str, list[Lines]]:
    """Each sheet of a workbook by its name, or a text file split by each separator."""
    try:
        check_file_size(path, LARGEST_TABLE_MB)
        if path.suffix.lower() in _WORKBOOKS:
            return _sheets(path)
        from bs4 import UnicodeDammit

        text = UnicodeDammit(path.read_bytes(), user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""
        text = text.translate(_UNSEEN) + f"\n{_END}"
        marks = (mark for mark in _SEPARATORS if mark == "," or mark in text)
        return {
            "": [
                list(csv.reader(io.StringIO(text, newline=None), delimiter=mark, skipinitialspace=True))
                for mark in marks
            ]
        }
    except Exception as error:  # a damaged workbook raises many kinds
        raise CervipathError(f"Cannot read {path} ({error}). Save it as CSV UTF-8 or as .xlsx.") from error


def _sheets(path: Path) -> dict[str, list[Lines]]:
    import openpyxl

    sheets, cells = {}, 0
    with path.open("rb") as file, zipfile.ZipFile(file) as parts:
        if sum(part.file_size for part in parts.infolist()) > _LARGEST_UNPACKED_MB * 10**6:
            raise ValueError(f"it unpacks to more than {_LARGEST_UNPACKED_MB} MB")
        for sheet in openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets:
            sheet.reset_dimensions()  # some programs state a wrong size, which would hide rows
            lines = []
            for row in sheet.iter_rows():
                if (cells := cells + max(1, len(row))) > _MOST_CELLS:
                    raise ValueError(f"its rows span more than {_MOST_CELLS:,} cells, empty ones included")
                lines.append(list(map(_shown, row)))
            # A read-only sheet, which alone is quick enough, does not list its merged cells.
            with parts.open(sheet._worksheet_path) as xml:
                _fill_merged(lines, xml)
            sheets[sheet.title] = [[*lines, [_END]]]
    return sheets


def _fill_merged(lines: Lines, sheet_xml: IO[bytes]) -> None:
    """Gives each row that a merged cell spans its text, which is stored only in the first."""
    from openpyxl.utils import range_boundaries

    for _, element in ElementTree.iterparse(sheet_xml):
        if element.tag.endswith("}mergeCell"):
            column, first, _, last = range_boundaries(element.attrib["ref"])
            top, *below = lines[first - 1 : last] or [[]]
            for line in below if column <= len(top) else ():
                line += [""] * (column - len(line))
                line[column - 1] = top[column - 1]
        element.clear()


def _shown(cell: object) -> str:
    """An id typed as 007 or 24.10 is stored as a number, with the zeros in its format."""
    value, pattern = getattr(cell, "value", None), getattr(cell, "number_format", None) or ""
    if type(value) is int and set(pattern) == {"0"}:
        return str(value).zfill(len(pattern))
    if type(value) is float and re.fullmatch(r"0+\.0+", pattern):
        return f"{value:0{len(pattern)}.{len(pattern.partition('.')[2])}f}"
    return "" if value is None else str(value).translate(_UNSEEN)


def plain(text: str) -> str:
    """Text without its case, spacing and punctuation."""
    return "".join(filter(str.isalnum, text.casefold()))


def spellings(headings: Iterable[str]) -> list[str]:
    """In plain form, best first. "Case No." is as good as "case", if there is no such column."""
    exact = list(map(plain, headings))
    return exact + [heading + ending for heading in exact for ending in _NUMBERINGS]


def _places(header: list[str], columns: Columns) -> dict[str, int]:
    headings = [plain(cell) for cell in header]
    places = {}
    for name, others in columns.items():
        if heading := next((each for each in spellings((name, *others)) if each in headings), None):
            places[name] = headings.index(heading)
    return places


def _rows(lines: Lines, header_line: int, places: dict[str, int], path: Path) -> list[Row]:
    header = lines[header_line - 1]
    headings = [plain(cell) for cell in header]
    if twice := [headings[place] for place in places.values() if headings.count(headings[place]) > 1]:
        raise CervipathError(f"{path} has two columns headed {twice[0]}. Rename one of them.")
    if lines[-1] != [_END]:
        raise CervipathError(f"Line {len(lines)} of {path} opens a quote that is never closed. Remove it.")
    rows = []
    for number, line in enumerate(lines[header_line:-1], start=header_line + 1):
        # A sheet's rows end at their last cell, and cannot be split wrongly.
        if path.suffix.lower() not in _WORKBOOKS and any(cell.strip() for cell in line[len(header) :]):
            raise CervipathError(
                f"Line {number} of {path} has more cells than the header. Put quotes round any cell "
                "that holds the separator."
            )
        cells = {name: _text(line[place]) if place < len(line) else "" for name, place in places.items()}
        if any(cells.values()) and cells != {name: _text(header[place]) for name, place in places.items()}:
            rows.append(Row(number, cells))
    return rows


def _text(cell: str) -> str:
    """Without what guards it from a spreadsheet: `="007"`, or the apostrophe that `inert` adds."""
    cell = cell.strip()
    if cell.startswith('="') and cell.endswith('"'):
        return cell[2:-1].strip()
    return cell[1:] if cell.startswith("'") and _FORMULA_START.match(cell[1:]) else cell


def write_table(path: Path, headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    text = io.StringIO()
    csv.writer(text).writerows([headings, *(map(inert, row) for row in rows)])
    beside = path.with_name(f"{path.stem}.new{path.suffix}")
    try:
        write_atomically(path, text.getvalue())
    except CervipathError as error:
        if not (isinstance(error.__cause__, PermissionError) and path.exists()):
            raise
        # Excel locks what it has open.
        write_atomically(beside, text.getvalue())
        message = f"{path} is open in another program, and is out of date. The new table is {beside.name}."
        warnings.warn(message, CervipathWarning, stacklevel=2)
    else:
        beside.unlink(missing_ok=True)


def inert(value: object) -> object:
    """A leading apostrophe stops a spreadsheet from running text as a formula."""
    return f"'{value}" if isinstance(value, str) and _FORMULA_START.match(value) else value
