from dataclasses import dataclass, field
from functools import cached_property

from cervipath.domain.assessment import Grade
from cervipath.domain.diagnosis import Diagnosis
from cervipath.evaluation.agreement import Pair, agreement, confusion_matrix, proportions
from cervipath.evaluation.bootstrap import Estimate
from cervipath.evaluation.proportions import Proportion
from cervipath.evaluation.reliability import Band, reliability


@dataclass(frozen=True)
class Evaluation:
    """A results folder set against a table of diagnoses."""

    pairs: list[Pair] = field(repr=False)
    left_out: dict[str, list[str]] = field(repr=False)
    """Names, under the reason that they do not count."""
    cautions: list[str]
    models: tuple[str, ...] = ()
    """The name and the start of the SHA-256 of each that gave a grade."""
    synthetic: bool = False

    @cached_property
    def figures(self) -> dict[str, Estimate]:
        """Each with its 95 % interval over patients."""
        return agreement(self.pairs)

    @cached_property
    def counts(self) -> dict[str, Proportion]:
        return proportions(self.pairs)

    @cached_property
    def reliability(self) -> list[Band]:
        """The probability that slides were given, against how many had HSIL or invasion."""
        return reliability(self.pairs)

    @property
    def confusion(self) -> dict[Diagnosis, dict[Grade, int]]:
        return confusion_matrix(self.pairs)

    @property
    def patient_count(self) -> int:
        return len({pair.patient for pair in self.pairs})

    @property
    def misses(self) -> list[Pair]:
        """HSIL and invasive slides that were neither HSIL nor Review, least suspected first."""
        return sorted((pair for pair in self.pairs if pair.is_missed), key=lambda pair: pair.score)

    @property
    def overcalls(self) -> list[Pair]:
        return [pair for pair in self.pairs if pair.is_overcalled]
