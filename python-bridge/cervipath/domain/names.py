"""Slide names as they stand in tables: with or without an extension, in any letter case."""

import hashlib
import re
import unicodedata
from collections.abc import Iterable

from cervipath.support.resources import read_model_data

_SUFFIXES = read_model_data("suffixes.json")
IMAGE_SUFFIXES: set[str] = set(_SUFFIXES["images"])
SLIDE_SUFFIXES: set[str] = IMAGE_SUFFIXES | set(_SUFFIXES["slides"])
_EXTENSION = re.compile(rf"(\.ome)?({'|'.join(map(re.escape, sorted(SLIDE_SUFFIXES)))})$")
_ENTRY_NUMBER = re.compile(r"(?i) (\(entry \d+\))$")


def tidy_name(name: str) -> str:
    return unicodedata.normalize("NFC", name).strip().replace("\\", "/").casefold()


def stem_of(name: str) -> str:
    """Without folders or an image extension. Other dots, as in "24.1057 A", are part of the name."""
    return _EXTENSION.sub("", tidy_name(name).rpartition("/")[2])


def folders_of(name: str) -> list[str]:
    """Innermost first."""
    return tidy_name(name).removeprefix("./").split("/")[-2::-1]


def agree(one: Iterable[str], other: Iterable[str]) -> bool:
    """Parts of two names, as far as both go: `2024/a.svs` is not `2025/a.svs`, but either may be `a.svs`."""
    return all(map(str.__eq__, one, other))


def fingerprint(name: str) -> str:
    """Stands for a training slide in other patients' results, which should not carry its name.

    It has a digest of the stem, then of all that tells it from slides of the same name, parted by `/`.
    """
    shared, *entry = _ENTRY_NUMBER.split(name.strip())[:2]
    return "/".join(map(digest, [stem_of(shared), *entry, *folders_of(name)]))


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:12]
