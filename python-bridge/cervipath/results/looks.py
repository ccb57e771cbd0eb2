"""A slide's findings, grouped as a reader meets them."""

from collections.abc import Sequence
from typing import NamedTuple

from cervipath.domain.assessment import UNREAD, Finding

MOST_PLACES, MOST_EXAMPLES = 5, 2


class Looks(NamedTuple):
    """Each group is in the order in which to look."""

    places: list[Finding]
    """The first few suspects."""
    unread: list[Finding]
    examples: list[Finding]
    """Of low-grade change."""
    rest: list[Finding]
    """Further suspects, repeats on other levels, and further low-grade change."""


def group_findings(findings: Sequence[Finding]) -> Looks:
    unread = [each for each in findings if each.reason in UNREAD]
    places = [each for each in findings if each.is_flagged and not (each.is_repeat or each in unread)]
    examples = [each for each in findings if not each.is_flagged]
    shown = places[:MOST_PLACES], unread, examples[:MOST_EXAMPLES]
    return Looks(*shown, [each for each in findings if not any(each in group for group in shown)])
