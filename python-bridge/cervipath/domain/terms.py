"""Pathologists' terms, however they are spelt."""

import re
import unicodedata
from collections.abc import Mapping
from typing import TypeVar

from cervipath.support.tables import plain

Meaning = TypeVar("Meaning")

# Numerals become digits first, or "I-II" would lose its dash and read as III.
_NUMERAL = re.compile(r"(?:(?<=cin)|(?<![a-z]))[il]{1,3}(?![a-z])")
_WITHIN_RANGE = re.compile(r"(?<=\d)\W*(?:to|or|and)?\W*(?:cin)?\W*(?=\d)")
_HEDGE = re.compile(r"[?<>≤≥]|1\s*\+")


def _normalised(text: str) -> str:
    return _NUMERAL.sub(lambda numeral: str(len(numeral[0])), unicodedata.normalize("NFKC", text).casefold())


def term_key(text: str) -> str:
    return plain(_WITHIN_RANGE.sub("", _normalised(text)))


def meaning_of(text: str, by_key: Mapping[str, Meaning]) -> Meaning | None:
    """Of a term, or of several that agree, as in "HSIL (CIN2)". None if it hedges or spans two meanings."""
    if _HEDGE.search(_normalised(text)):
        return None
    if (whole := by_key.get(term_key(text))) is not None:
        return whole
    for marks in (r"[()\[\]]", r"[()\[\]:;,]|\s[-–]\s", r"[()\[\]:;,/_]", r"(?i)\W*(?=cin)"):
        meanings = {by_key.get(term_key(part)) for part in re.split(marks, text) if plain(part)}
        if len(meanings) == 1 and None not in meanings:
            return meanings.pop()
    return None
