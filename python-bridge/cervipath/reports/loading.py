"""Results on disk as pandas tables."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from cervipath.domain.assessment import Grade
from cervipath.reports.cases import CaseRow, case_rows
from cervipath.reports.receipts import FAILURE_FILE, read_receipt
from cervipath.reports.record import PROFILE_DIGITS, Record
from cervipath.reports.slide_folder import RESULT_FILE, graded_folders, read_record
from cervipath.reports.summary import SummaryRow, summary_row

_SLIDE_TYPES = {
    **dict.fromkeys(
        ("score", "involvement", "hsil_length_um", "assessed_length_um", "assessed_share"), float
    ),
    **dict.fromkeys(("findings", "pieces", "dismissed_findings"), "Int64"),
    **dict.fromkeys(("endocervix_present", "synthetic", "rescanned_since_review"), "boolean"),
}
_FINDING_TYPES = {
    **dict.fromkeys(("number", "piece"), int),
    **dict.fromkeys(("grade", "reason", "pattern"), object),
    **dict.fromkeys(("involvement", "suspicion", "length_um", "thickness_um", "x_um", "y_um"), float),
}
_PROFILE_TYPES = {"profile": int, "piece": int, **dict.fromkeys(PROFILE_DIGITS, float)}


@dataclass(frozen=True, eq=False)
class Results:
    """Three tables that join on `slide`, and one of cases."""

    slides: pd.DataFrame
    """One row for each slide, worst first: the columns of `summary.csv`, then each class's area."""
    findings: pd.DataFrame
    profiles: pd.DataFrame
    """One row for each sample along the epithelium. `profile` numbers a slide's unbroken stretches."""
    cases: pd.DataFrame
    """As `cases.csv`, and empty if no slide has a case."""


def load_results(path: str | os.PathLike[str]) -> Results:
    """Read a results folder, or one slide's folder within it."""
    path = Path(path)
    is_one_slide = (path / RESULT_FILE).is_file() or (path / FAILURE_FILE).is_file()
    folders = [path] if is_one_slide else graded_folders(path)
    slides = sorted(map(_read_slide, folders), key=lambda slide: slide[0].urgency)
    rows, areas, findings, profiles = zip(*slides, strict=True)
    return Results(
        slides=_table(rows, SummaryRow._fields)
        .astype(_SLIDE_TYPES)
        .join(pd.DataFrame(areas).add_suffix(" mm2")),
        findings=_typed([finding for some in findings for finding in some], _FINDING_TYPES),
        profiles=pd.concat(profiles, ignore_index=True),
        cases=_table([case for case, _ in case_rows(rows)], CaseRow._fields),
    )


def _table(rows: Sequence[tuple], columns: Sequence[str]) -> pd.DataFrame:
    plain = [[cell.value if isinstance(cell, Grade) else cell for cell in row] for row in rows]
    return pd.DataFrame(plain, columns=columns)


def _read_slide(folder: Path) -> tuple[SummaryRow, Record, list[Record], pd.DataFrame]:
    record = read_record(folder)
    row = summary_row(record, folder, read_receipt(folder))
    findings = [{"slide": row.slide, **finding} for finding in record.get("findings", [])]
    samples = [
        (row.slide, number, profile["piece"], *sample)
        for number, profile in enumerate(record.get("profiles", []), start=1)
        for sample in zip(*(profile[name] for name in PROFILE_DIGITS), strict=True)
    ]
    return (
        row,
        record.get("area_mm2", {}),
        findings,
        _typed(samples, _PROFILE_TYPES),
    )


def _typed(rows: list, types: dict[str, type]) -> pd.DataFrame:
    """The same columns and types, however few the rows."""
    return pd.DataFrame(rows, columns=["slide", *types]).astype({"slide": str, **types})
