"""Which label a patch takes from the annotations that cover it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum

import shapely

from cervipath.slides.annotations import Annotation
from cervipath.support.errors import CervipathError

COVERAGE = 0.1
"""Epithelium is a thin band, and a stroke on it is thinner still."""
_LEAST_UNANNOTATED = 0.5


class Fate(StrEnum):
    """What became of a patch that holds tissue. The filters apply in this order."""

    LITTLE_TISSUE = "little tissue"
    UNLABELLED = "unlabelled"
    MIXED = "partly positive"
    BLURRED = "blurred"
    NEGATIVE = "negative"
    POSITIVE = "positive"


def _key(class_name: str | None) -> str:
    # QuPath ends the name of an ignored class with a star.
    return " ".join((class_name or "").casefold().split()).rstrip("*")


@dataclass(frozen=True)
class LabelRule:
    positive: Sequence[str]
    negative: Sequence[str] = ()
    coverage: float = COVERAGE
    unannotated_is_negative: bool = False

    def __post_init__(self) -> None:
        if not 0 < self.coverage <= 1:
            raise CervipathError(f"A coverage of {self.coverage:g} is not a share. Give above 0, up to 1.")
        if not self.positive or not (self.negative or self.unannotated_is_negative):
            raise CervipathError(
                "Name the classes of both labels, with --positive and --negative. "
                "If all unannotated tissue is negative, say so with --unannotated-negative."
            )
        if both := set(map(_key, self.positive)) & set(map(_key, self.negative)):
            raise CervipathError(f"{min(both)} is named as both positive and negative. Choose one.")

    def absent_from(self, class_names: Iterable[str | None]) -> list[str]:
        present = set(map(_key, class_names))
        return [name for name in (*self.positive, *self.negative) if _key(name) not in present]


class Labeller:
    """A patch that any positive annotation enters is never negative."""

    def __init__(self, rule: LabelRule, annotations: Sequence[Annotation]) -> None:
        positive, negative = set(map(_key, rule.positive)), set(map(_key, rule.negative))
        named = [(_key(each.class_name), each.geometry) for each in annotations if each.class_name]
        self._rule = rule
        self._positive = shapely.STRtree([shape for name, shape in named if name in positive])
        self._negative = shapely.STRtree([shape for name, shape in named if name in negative])
        self._other = shapely.STRtree([shape for name, shape in named if name not in positive | negative])

    def __call__(self, patch: shapely.Polygon) -> Fate:
        enough = self._rule.coverage - 1e-9
        if _covered(self._positive, patch) >= enough:
            return Fate.POSITIVE
        touching = self._positive.geometries[self._positive.query(patch, "intersects")]
        if not shapely.touches(touching, patch).all():
            return Fate.MIXED
        if _covered(self._negative, patch) >= enough or (
            self._rule.unannotated_is_negative
            and 1 - _covered(self._other, patch) >= max(enough, _LEAST_UNANNOTATED)
        ):
            return Fate.NEGATIVE
        return Fate.UNLABELLED


def _covered(shapes: shapely.STRtree, patch: shapely.Polygon) -> float:
    near = shapes.geometries[shapes.query(patch, "intersects")]
    return shapely.union_all(shapely.intersection(near, patch)).area / patch.area
