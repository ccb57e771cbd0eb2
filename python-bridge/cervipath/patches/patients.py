"""Whose each slide is."""

import warnings
from collections.abc import Sequence
from pathlib import Path

from cervipath.domain.matching import RowsByName
from cervipath.slides.cases import PATIENT_FIRST, from_metadata, one_spelling
from cervipath.slides.inputs import Input
from cervipath.support.errors import CervipathError, CervipathWarning
from cervipath.support.tables import read_table


def find_patients(inputs: Sequence[Input], table: Path | None, key: str | None) -> dict[str, str]:
    """By slide name, from a `slide,patient` table or metadata. Empty if neither names any."""
    found = _from_table(inputs, table) if table else from_metadata(inputs, [key] if key else PATIENT_FIRST)
    missing = [each.name for each in inputs if not found.get(each.name)]
    if len(missing) == len(inputs) and not (table or key):
        return {}
    if missing:
        place = (
            f"a row in {table}"
            if table
            else f"the metadata value '{key or 'patient'}' in the project or manifest"
        )
        raise CervipathError(
            f"{len(missing)} of {len(inputs)} slides have no patient ({', '.join(missing[:3])}). "
            f"Give each one {place}."
        )
    return dict(zip(found, one_spelling(found.values()), strict=True))


def each_its_own(inputs: Sequence[Input]) -> dict[str, str]:
    message = (
        "No patient ids were given, so each slide counts as one patient. If a patient has several "
        "slides, accuracy will look better than it is: name them with --patients or --patient-key."
    )
    warnings.warn(message, CervipathWarning, stacklevel=2)
    return {each.name: each.name for each in inputs}


def _from_table(inputs: Sequence[Input], table: Path) -> dict[str, str]:
    rows = read_table(table, {"slide": ("image", "file", "name"), "patient": PATIENT_FIRST})
    spelt = one_spelling([row.cells["patient"] for row in rows])
    listed, found = RowsByName(zip((row.cells["slide"] for row in rows), spelt, strict=True)), {}
    for each in inputs:
        patients = set(listed.best(each.name)) or {""}
        if len(patients) > 1:
            raise CervipathError(f"{table} gives {each.name} more than one patient. Keep one row for it.")
        found[each.name] = min(patients)
    return found
