"""Finding a slide's rows in a table."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Generic, TypeVar

from cervipath.domain.names import agree, folders_of, stem_of, tidy_name

Row = TypeVar("Row")


class RowsByName(Generic[Row]):
    def __init__(self, named_rows: Iterable[tuple[str, Row]]) -> None:
        self._by_stem: dict[str, list[tuple[str, Row]]] = defaultdict(list)
        for name, row in named_rows:
            self._by_stem[stem_of(name)].append((tidy_name(name), row))

    def fitting(self, slide: str) -> list[Row]:
        """Every row that could mean the slide."""
        return [row for _, row in self._alike(slide)]

    def best(self, slide: str) -> list[Row]:
        """By whole name if that matches, or else without its extension or outer folders."""
        alike, whole = self._alike(slide), tidy_name(slide)
        return (
            [row for name, row in alike if name == whole]
            or [row for name, row in alike if name.endswith(f"/{whole}")]
            or [row for _, row in alike]
        )

    def _alike(self, slide: str) -> list[tuple[str, Row]]:
        folders = folders_of(slide)
        return [each for each in self._by_stem.get(stem_of(slide), []) if agree(folders_of(each[0]), folders)]
