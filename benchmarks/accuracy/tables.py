"""Markdown tables, a row at a time."""

from collections.abc import Iterable


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def headings(*names: str) -> None:
    print()
    row(*names)
    row(*["---"] * len(names))


def count(outcomes: Iterable[bool]) -> str:
    outcomes = list(outcomes)
    return f"{sum(outcomes)} of {len(outcomes)}"


def percent(outcomes: Iterable[bool]) -> str:
    outcomes = list(outcomes)
    return f"{100 * sum(outcomes) / len(outcomes):.0f} %"
