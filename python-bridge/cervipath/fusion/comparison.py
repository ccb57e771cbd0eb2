"""The matrices M and B, and where fusion won and lost."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cervipath.evaluation.bootstrap import Estimate, bootstrap
from cervipath.fusion.equations import generalisation, variance
from cervipath.fusion.learner import HeldOutAnswers, Learner
from cervipath.fusion.schedule import Family

_RESAMPLES = 500


class Contest(NamedTuple):
    """One place of the two matrices."""

    fused: float
    benchmark: float
    gain: Estimate
    """Its interval resamples the test smears or patients. It leaves out the luck of training."""

    @property
    def verdict(self) -> str:
        gain = self.gain.value
        return (
            "undefined" if math.isnan(gain) else "won" if gain > 1e-9 else "lost" if gain < -1e-9 else "tied"
        )

    @property
    def is_clear(self) -> bool:
        return self.gain.low > 0 or self.gain.high < 0


class Comparison(NamedTuple):
    names: list[str]
    metric: str
    contests: list[list[Contest]]
    """A row for each source, and a column for each test set."""
    family: Family

    @property
    def m(self) -> NDArray[np.float64]:
        return np.array([[each.fused for each in row] for row in self.contests])

    @property
    def b(self) -> NDArray[np.float64]:
        return np.array([[each.benchmark for each in row] for row in self.contests])

    @property
    def cdgs(self) -> NDArray[np.float64]:
        return generalisation(self.m)

    @property
    def pv(self) -> NDArray[np.float64]:
        return variance(self.m)

    @property
    def summary(self) -> str:
        contests = [each for row in self.contests for each in row]
        verdicts, clear = [each.verdict for each in contests], [e.verdict for e in contests if e.is_clear]
        won, lost, tied = map(verdicts.count, ("won", "lost", "tied"))
        return (
            f"Of {len(contests)} comparisons fusion won {won}, lost {lost} and tied {tied}. Where the 95 % "
            f"interval excludes 0, it won {clear.count('won')} and lost {clear.count('lost')}."
        )


def compare(learner: Learner, family: Family, metric: str) -> Comparison:
    """Equations 6 and 9: on its source a fused model meets the global one, and elsewhere its own baseline."""

    def contest(fused: HeldOutAnswers, rival: HeldOutAnswers) -> Contest:
        ours, theirs = np.array(fused.rows), np.array(rival.rows)

        def gain(items: NDArray) -> dict[str, float]:
            return {metric: learner.measure(metric, ours[items]) - learner.measure(metric, theirs[items])}

        estimate = bootstrap(gain, fused.groups, _RESAMPLES)[metric]
        return Contest(learner.measure(metric, ours), learner.measure(metric, theirs), estimate)

    contests = [
        [
            contest(
                evidence,
                (family.overall if dataset == source else family.baselines[source]).evidence[dataset],
            )
            for dataset, evidence in enumerate(fused.evidence)
        ]
        for source, fused in enumerate(family.fused)
    ]
    return Comparison(list(learner.names), metric, contests, family)
