"""Which case or patient each slide belongs to."""

import re
import warnings
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from cervipath.domain.names import tidy_name
from cervipath.slides.inputs import Input
from cervipath.slides.manifest import CASE_HEADINGS, PATIENT_HEADINGS
from cervipath.support.errors import CervipathError, CervipathWarning
from cervipath.support.tables import plain, spellings

CASE_METADATA = "Cervipath case"
"""Where the extension notes the case that it found for an image."""
CASE_FIRST = (*CASE_HEADINGS, *PATIENT_HEADINGS, CASE_METADATA)
PATIENT_FIRST = (*PATIENT_HEADINGS, *CASE_HEADINGS)


def find_cases(
    inputs: Sequence[Input],
    key: str | None = None,
    pattern: str | None = None,
    usual_keys: Sequence[str] = CASE_FIRST,
) -> dict[str, str]:
    """By slide name, from a pattern for the names, or else from a manifest's or a project's metadata."""
    if key and pattern:
        raise CervipathError("Give a key or a pattern for the cases, but not both.")
    found = _matching(inputs, pattern) if pattern else from_metadata(inputs, [key] if key else usual_keys)
    if not found and (key or pattern):
        cause = f"matches the pattern {pattern}" if pattern else f"has a value for '{key}'"
        raise CervipathError(f"No slide {cause}; the first is {inputs[0].name}. Correct it, or leave it out.")
    if found and (missing := [each.name for each in inputs if each.name not in found]):
        message = f"No case was found for {len(missing)} of {len(inputs)} slides ({', '.join(missing[:3])})."
        warnings.warn(message, CervipathWarning, stacklevel=2)
    return dict(zip(found, one_spelling(found.values()), strict=True))


def one_spelling(ids: Iterable[str]) -> list[str]:
    """`p1` and `P1` taken as two patients could fall on both sides of a split."""
    first: dict[str, str] = {}
    return [first.setdefault(tidy_name(name), name) for name in ids]


def from_metadata(inputs: Sequence[Input], keys: Sequence[str]) -> dict[str, str]:
    return {each.name: value for each in inputs if (value := _first_value(each.metadata, keys))}


def _first_value(metadata: Mapping[str, str], keys: Sequence[str]) -> str | None:
    values = {plain(name): value.strip() for name, value in metadata.items()}
    return next(filter(None, map(values.get, spellings(keys))), None) if values else None


def _matching(inputs: Sequence[Input], pattern: str) -> dict[str, str]:
    """The group named `case`, or the first, or the whole match. A pattern with `/` sees the whole path."""
    try:
        expression = re.compile(pattern)
    except (re.error, OverflowError, RecursionError) as error:
        raise CervipathError(
            f"The pattern {pattern} is not a regular expression ({error}). For the part of a name before "
            "its first underscore, give ^([^_]+)_"
        ) from error
    group = expression.groupindex.get("case", min(expression.groups, 1))
    found = {}
    for each in inputs:
        *_, name, folders = each.place
        match = expression.search(f"{Path(*folders).as_posix()}/{name}" if "/" in pattern else name)
        if match and (case := (match[group] or "").strip()):
            found[each.name] = case
    return found
