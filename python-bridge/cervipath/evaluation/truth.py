"""A lab's table of diagnoses, and finding each slide's row in it."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from cervipath.domain.diagnosis import Diagnosis
from cervipath.domain.matching import RowsByName
from cervipath.domain.names import tidy_name
from cervipath.domain.sign_out import terms_in
from cervipath.support.errors import CervipathError
from cervipath.support.tables import Line, Row, read_table

_REQUIRED = {"diagnosis": ("final diagnosis", "truth", "histology", "dx", "label", "grade")}
_OPTIONAL = {
    "image": ("image name", "file", "file name"),
    "slide": ("slide id", "slide name", "name"),
    "patient": ("patient id", "case", "case id", "accession"),
    "lab": ("laboratory", "centre", "center", "site"),
    "final diagnosis": (),
    "rival diagnosis": ("diagnosis", "label"),
}


class TruthRow(NamedTuple):
    """One row. Without a patient, its slide stands for one."""

    line: Line
    name: str
    diagnosis: Diagnosis | None
    slide: str
    patient: str
    lab: str
    has_patient: bool
    set_aside: str = ""
    """A diagnosis that is understood, but is no grade to judge or teach, such as AIS."""


def read_truth(path: Path) -> list[TruthRow]:
    """With both `image` and `slide` columns, the first names files and the second groups them."""
    rows = read_table(path, _REQUIRED, _OPTIONAL)
    if any({"final diagnosis", "rival diagnosis"} <= row.cells.keys() for row in rows):
        raise CervipathError(
            f"{path} has both Final diagnosis and a column headed Diagnosis or Label. Which holds the "
            "diagnoses to use? Rename or remove the other."
        )
    cases = [_case(row, path) for row in rows if row.cells.get("image") or row.cells.get("slide")]
    if not cases:
        raise CervipathError(f"{path} names no slides. Give it a column headed slide, with the file names.")
    return cases


def _case(row: Row, path: Path) -> TruthRow:
    text = row.cells["diagnosis"]
    terms = terms_in(text) if text else None
    if text and terms is None:
        raise CervipathError(
            f"Line {row.line} of {path} has the diagnosis {text!r}, which is unknown or ambiguous. "
            "Write normal, LSIL, HSIL, CIN1, CIN2, CIN3 or invasive, or leave it blank."
        )
    name = row.cells.get("image") or row.cells["slide"]
    slide = tidy_name(row.cells.get("slide") or name)
    patient, lab = (tidy_name(row.cells.get(column, "")) for column in ("patient", "lab"))
    diagnosis = terms.teaches if terms else None
    aside = terms.name if terms and not diagnosis else ""
    return TruthRow(row.line, name, diagnosis, slide, patient or f"slide {slide}", lab, bool(patient), aside)


def match_rows(names: Sequence[str], cases: Sequence[TruthRow]) -> dict[str, TruthRow]:
    """Each slide's row. No row serves two slides."""
    table = RowsByName((case.name, case) for case in cases)
    matched: dict[str, TruthRow] = {}
    slide_of_line: dict[Line, str] = {}
    for name in names:
        rows = table.best(name)
        if len({(case.diagnosis, case.lab, case.has_patient and case.patient) for case in rows}) > 1:
            lines = " and ".join(str(case.line) for case in rows)
            raise CervipathError(f"Lines {lines} of the table all fit {name}, and disagree. Keep one.")
        if rows and slide_of_line.setdefault(rows[0].line, name) != name:
            raise CervipathError(
                f"Line {rows[0].line} of the table fits both {slide_of_line[rows[0].line]} and {name}. "
                "Give each its own row, with its name as written here."
            )
        if rows:
            matched[name] = rows[0]
    return matched


def unmatched_rows(names: Iterable[str], cases: Sequence[TruthRow]) -> list[TruthRow]:
    """The rows that fit none of the slides."""
    table = RowsByName((case.name, case) for case in cases)
    fitting = {case for name in names for case in table.fitting(name)}
    return [case for case in cases if case not in fitting]
