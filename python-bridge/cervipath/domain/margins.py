"""The margins of an excision, and what else a pathologist draws for a report."""

from enum import StrEnum
from typing import NamedTuple

from cervipath.support.tables import plain

MISSED_HSIL = "Missed HSIL"
"""The class of a lesion that the pathologist has added."""


class Margin(StrEnum):
    ECTOCERVICAL = "ectocervical"
    ENDOCERVICAL = "endocervical"
    DEEP = "deep"


class Lesion(StrEnum):
    """What a margin may be involved by. Listed worst first."""

    CARCINOMA = "carcinoma"
    AIS = "AIS"
    HSIL = "HSIL"
    LSIL = "LSIL"


class MarginStatus(StrEnum):
    """Listed worst first."""

    INVOLVED = "involved"
    UNCERTAIN = "uncertain"
    NOT_ASSESSED = "not assessed"
    CLEAR = "clear"

    @property
    def rank(self) -> int:
        """0 for the worst."""
        return list(MarginStatus).index(self)


class MeasuredMargin(NamedTuple):
    margin: Margin
    status: MarginStatus
    distance_um: float | None
    """To the nearest of the lesion. None if the slide has none."""
    gap_um: list[list[float]]
    """The two ends of that distance, or no points."""


_WORDS = {
    Margin.ECTOCERVICAL: ("ectocervical", "exocervical"),
    Margin.ENDOCERVICAL: ("endocervical",),
    Margin.DEEP: ("deep", "stromal", "radial", "circumferential"),
}


def margin_named(class_name: str | None) -> Margin | None:
    """However it is spelt, as in "Deep (stromal) margin" or "Margin: deep"."""
    name = plain(class_name or "")
    fitting = [margin for margin, words in _WORDS.items() if any(word in name for word in words)]
    return fitting[0] if "margin" in name and len(fitting) == 1 and "anotherplane" not in name else None


def resembles_margin(class_name: str | None) -> bool:
    """Whether the name could be a margin's, mistyped or of no known kind."""
    name = plain(class_name or "")
    return "margin" in name or any(word in name for words in _WORDS.values() for word in words)


def is_missed_hsil(class_name: str | None) -> bool:
    return plain(class_name or "") == plain(MISSED_HSIL)


def is_for_report(class_name: str | None) -> bool:
    """A margin of an unknown kind counts, so that it can be warned of."""
    return "margin" in plain(class_name or "") or is_missed_hsil(class_name)
