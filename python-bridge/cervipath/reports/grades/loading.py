"""Results on disk as pandas tables."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from pathlib import Path

import pandas as pd

from cervipath.reports.grades.cases import CaseRow, MarginRow, gather_cases, margin_rows
from cervipath.reports.grades.summary import Stored, SummaryRow, listings, read_stored
from cervipath.results.folder_names import RESULT_FILE
from cervipath.results.receipts import FAILURE_FILE, read_receipt
from cervipath.results.record import PROFILE_DIGITS, THICKNESS_FIELDS, Record
from cervipath.results.slide_folder import read_record, result_folders

_SLIDE_TYPES = {
    **dict.fromkeys(
        ("score", "involvement", "hsil_length_um", "assessed_length_um", "assessed_share"), float
    ),
    **dict.fromkeys(("longest_hsil_um", "gland_depth_um", *THICKNESS_FIELDS), float),
    **dict.fromkeys(("probability", "low_grade_length_um"), float),
    **dict.fromkeys(("findings", "places", "pieces", "dismissed_findings"), "Int64"),
    **dict.fromkeys(
        ("endocervix_present", "squamous_present", "synthetic", "rescanned_since_review"), "boolean"
    ),
}
_FINDING_TYPES = {
    **dict.fromkeys(("number", "piece"), int),
    **dict.fromkeys(("grade", "reason", "pattern"), object),
    **dict.fromkeys(("involvement", "suspicion", "length_um", "thickness_um", "x_um", "y_um"), float),
    "gland_depth_um": float,
    **dict.fromkeys(("mark", "reclassified_as"), object),
    "surface_um": float,
    "parts": int,
    "is_repeat": bool,
}
_FORMAT_1_FINDING = {"parts": 1, "is_repeat": False}
_PROFILE_TYPES = {"profile": int, "piece": int, **dict.fromkeys(PROFILE_DIGITS, float)}


@dataclass(frozen=True, eq=False)
class Results:
    """Four tables that join on `slide`, and one of cases."""

    slides: pd.DataFrame
    """One row for each slide, worst first: the columns of `summary.csv`, then each class's area."""
    findings: pd.DataFrame
    profiles: pd.DataFrame
    """One row for each sample along the epithelium. `profile` numbers a slide's unbroken stretches."""
    cases: pd.DataFrame
    """As `cases.csv`, and empty if no slide has a case."""
    margins: pd.DataFrame
    """As `margins.csv`."""


def load_results(path: str | os.PathLike[str]) -> Results:
    """Read a results folder, or one slide's folder within it."""
    path = Path(path)
    is_one_slide = (path / RESULT_FILE).is_file() or (path / FAILURE_FILE).is_file()
    folders = [path] if is_one_slide else result_folders(path)
    slides = {each.name: _read_slide(each) for each in folders}
    listed = listings([each[0] for each in slides.values()])
    _, areas, findings, profiles = zip(*(slides[each.row.folder] for each in listed), strict=True)
    return Results(
        slides=_table([each.row for each in listed], SummaryRow._fields)
        .astype(_SLIDE_TYPES)
        .join(pd.DataFrame(areas).add_suffix(" mm2")),
        findings=_typed([finding for some in findings for finding in some], _FINDING_TYPES),
        profiles=pd.concat(profiles, ignore_index=True),
        cases=_table([case.row for case in gather_cases(listed)], CaseRow._fields),
        margins=_table(margin_rows(listed), MarginRow._fields).astype({"distance_um": float}),
    )


def _table(rows: Sequence[tuple], columns: Sequence[str]) -> pd.DataFrame:
    plain = [[cell.value if isinstance(cell, Enum) else cell for cell in row] for row in rows]
    return pd.DataFrame(plain, columns=columns)


def _read_slide(folder: Path) -> tuple[Stored, Record, list[Record], pd.DataFrame]:
    record = read_record(folder)
    row, facts = stored = read_stored(folder, record, read_receipt(folder))
    record = {} if row.error else record
    findings = [
        {
            "slide": row.slide,
            **_FORMAT_1_FINDING,
            **finding,
            "mark": mark and mark.action,
            "reclassified_as": mark and mark.class_name,
        }
        for finding, (*_, mark) in zip(record.get("findings", []), facts.evidence.findings, strict=True)
    ]
    samples = [
        (row.slide, number, profile["piece"], *sample)
        for number, profile in enumerate(record.get("profiles", []), start=1)
        for sample in zip(*(profile[name] for name in PROFILE_DIGITS), strict=True)
    ]
    return (
        stored,
        record.get("area_mm2", {}),
        findings,
        _typed(samples, _PROFILE_TYPES),
    )


def _typed(rows: list, types: dict[str, type]) -> pd.DataFrame:
    """The same columns and types, however few the rows."""
    return pd.DataFrame(rows, columns=["slide", *types]).astype({"slide": str, **types})
