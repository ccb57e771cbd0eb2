"""The tissue classes, and the names that people give them."""

from enum import IntEnum
from functools import lru_cache

from cervipath.domain.terms import meaning_of, term_key
from cervipath.support.resources import read_model_data

_CATALOGUE = read_model_data("classes.json")

SKIPPED = 255
"""In a label map: glass that was never classified."""


class Tissue(IntEnum):
    HSIL = 0
    LSIL = 1
    EXOCERVIX = 2
    ENDOCERVIX = 3
    IMMUNE = 4
    ERYTHROCYTES = 5
    STROMA = 6
    GLASS = 7

    @property
    def label(self) -> str:
        """The class's name in QuPath."""
        return _CATALOGUE["classes"][self]["name"]

    @property
    def color(self) -> tuple[int, int, int]:
        return tuple(_CATALOGUE["classes"][self]["color"])


SQUAMOUS = (Tissue.HSIL, Tissue.LSIL, Tissue.EXOCERVIX)

CLASS_SETS: dict[int, dict[Tissue, str]] = {
    int(size): dict(zip(Tissue, names, strict=True)) for size, names in _CATALOGUE["sets"].items()
}
"""For each class set, the output class that each kind of annotated tissue trains."""


TISSUE_BY_TERM = {
    term_key(name): tissue
    for tissue, entry in zip(Tissue, _CATALOGUE["classes"], strict=True)
    for name in (entry["name"], *entry["synonyms"])
}


@lru_cache(maxsize=1024)
def tissue_named(name: str) -> Tissue | None:
    """The class that a name means, whatever its case, spacing and punctuation."""
    return meaning_of(name, TISSUE_BY_TERM)
