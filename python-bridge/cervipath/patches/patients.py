"""Whose each slide is."""

import warnings
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from cervipath.slides.inputs import Input
from cervipath.support.errors import CervipathError, CervipathWarning
from cervipath.support.tables import plain, read_table

PATIENT_HEADINGS = ("patient id", "case", "case id")


def find_patients(inputs: Sequence[Input], table: Path | None, key: str | None) -> dict[str, str]:
    """By slide name, from a `slide,patient` table or project metadata. Empty if neither names any."""
    found = _from_table(inputs, table) if table else _from_metadata(inputs, key)
    missing = [each.name for each in inputs if not found.get(each.name)]
    if len(missing) == len(inputs) and not (table or key):
        return {}
    if missing:
        place = f"a row in {table}" if table else f"the metadata value '{key or 'patient'}' in the project"
        raise CervipathError(
            f"{len(missing)} of {len(inputs)} slides have no patient ({', '.join(missing[:3])}). "
            f"Give each one {place}."
        )
    return dict(zip(found, one_spelling(list(found.values())), strict=True))


def one_spelling(patients: Sequence[str]) -> list[str]:
    """`p1` and `P1` taken as two patients could fall on both sides of a split."""
    first: dict[str, str] = {}
    return [first.setdefault(name.casefold(), name) for name in patients]


def each_its_own(inputs: Sequence[Input]) -> dict[str, str]:
    message = (
        "No patient ids were given, so each slide counts as one patient. If a patient has several "
        "slides, accuracy will look better than it is: name them with --patients or --patient-key."
    )
    warnings.warn(message, CervipathWarning, stacklevel=2)
    return {each.name: each.name for each in inputs}


def _from_metadata(inputs: Sequence[Input], key: str | None) -> dict[str, str]:
    wanted = [plain(name) for name in ([key] if key else ["patient", *PATIENT_HEADINGS])]
    found = {}
    for each in inputs:
        values = {plain(name): value.strip() for name, value in each.metadata.items()}
        found[each.name] = next((values[name] for name in wanted if values.get(name)), "")
    return found


def _from_table(inputs: Sequence[Input], table: Path) -> dict[str, str]:
    listed: dict[str, set[str]] = defaultdict(set)
    rows = read_table(table, {"slide": ("image", "file", "name"), "patient": PATIENT_HEADINGS})
    for row, patient in zip(rows, one_spelling([row.cells["patient"] for row in rows]), strict=True):
        listed[row.cells["slide"].casefold()].add(patient)
    found = {}
    for each in inputs:
        name = each.name.casefold()
        patients = listed.get(name) or listed.get(name.rpartition(".")[0]) or {""}
        if len(patients) > 1:
            raise CervipathError(f"{table} gives {each.name} more than one patient. Keep one row for it.")
        found[each.name] = min(patients)
    return found
