"""How well grades agree with diagnoses."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cervipath.domain.assessment import Grade
from cervipath.domain.diagnosis import Diagnosis
from cervipath.evaluation.bootstrap import Estimate, bootstrap
from cervipath.evaluation.metrics import Confusion, auc, kappa
from cervipath.evaluation.proportions import Proportion, proportion

TWO_WAY_FIGURES = ("accuracy", "precision", "recall", "f1", "specificity", "kappa")
_GRADE_OF = {Diagnosis.HSIL: Grade.HSIL, Diagnosis.LSIL: Grade.LSIL, Diagnosis.NORMAL: Grade.NO_SIL}
_WAYS = {
    "undecided_as_hsil": (Grade.HSIL, Grade.REVIEW, Grade.INSUFFICIENT),
    "undecided_as_not_hsil": (Grade.HSIL,),
}


class Pair(NamedTuple):
    """One slide's diagnosis beside its result."""

    slide: str
    patient: str
    diagnosis: Diagnosis
    grade: Grade
    score: float
    lsil_share: float
    suspicion: float | None
    folder: str
    is_probability: bool = False
    """The score is a model's probability of HSIL, and not only a rank."""

    @property
    def is_missed(self) -> bool:
        return self.diagnosis in (Diagnosis.HSIL, Diagnosis.INVASIVE) and self.grade.rank > Grade.REVIEW.rank

    @property
    def is_overcalled(self) -> bool:
        return self.diagnosis in (Diagnosis.LSIL, Diagnosis.NORMAL) and self.grade == Grade.HSIL


def confusion_matrix(pairs: Sequence[Pair]) -> dict[Diagnosis, dict[Grade, int]]:
    counts = {diagnosis: dict.fromkeys(Grade, 0) for diagnosis in Diagnosis}
    for pair in pairs:
        counts[pair.diagnosis][pair.grade] += 1
    return counts


def agreement(pairs: Sequence[Pair]) -> dict[str, Estimate]:
    """Invasive carcinoma is outside the classes, so it enters only its own figure and the two rates."""
    diagnosis = np.array([list(Diagnosis).index(pair.diagnosis) for pair in pairs])
    grade = np.array([pair.grade.rank for pair in pairs])
    score, lsil_share = np.array([(pair.score, pair.lsil_share) for pair in pairs]).T

    def figures(sample: NDArray[np.intp]) -> dict[str, float]:
        counts = np.zeros((len(Diagnosis), len(Grade)), int)
        np.add.at(counts, (diagnosis[sample], grade[sample]), 1)
        in_classes, benign = sample[diagnosis[sample] > 0], sample[diagnosis[sample] > 1]
        return {
            "auc": auc(diagnosis[in_classes] == 1, score[in_classes]),
            "lsil_auc": auc(diagnosis[benign] == 2, lsil_share[benign]),
            **_from_counts(counts),
        }

    resampled = bootstrap(figures, [pair.patient for pair in pairs])
    return resampled | {name: each.estimate for name, each in proportions(pairs).items()}


def proportions(pairs: Sequence[Pair]) -> dict[str, Proportion]:
    """The figures that are shares of slides."""
    invasive, hsil = (
        [p for p in pairs if p.diagnosis == kind] for kind in (Diagnosis.INVASIVE, Diagnosis.HSIL)
    )
    benign = [pair for pair in pairs if not pair.diagnosis.is_high_grade]

    def graded(some: Sequence[Pair], *grades: Grade) -> Proportion:
        return proportion([(pair.patient, pair.grade in grades) for pair in some])

    decided = [pair for pair in hsil + benign if pair.grade in _GRADE_OF.values()]
    figures = {
        "hsil_flagged": graded(hsil, Grade.HSIL, Grade.REVIEW),
        "invasive_flagged": graded(invasive, Grade.HSIL, Grade.REVIEW),
        "benign_cleared": graded(benign, Grade.LSIL, Grade.NO_SIL),
        "benign_called_hsil": graded(benign, Grade.HSIL),
        "review_rate": graded(pairs, Grade.REVIEW),
        "insufficient_rate": graded(pairs, Grade.INSUFFICIENT),
        "three_way_accuracy": proportion([(p.patient, p.grade == _GRADE_OF[p.diagnosis]) for p in decided]),
    }
    for way, positive in _WAYS.items():
        called = [pair for pair in hsil + benign if pair.grade in positive]
        for name, some in {
            "accuracy": hsil + benign,
            "precision": called,
            "recall": hsil,
            "specificity": benign,
        }.items():
            figures[f"{way}.{name}"] = proportion(
                [(pair.patient, (pair.grade in positive) == pair.diagnosis.is_high_grade) for pair in some]
            )
    return figures


def trade_off(pairs: Sequence[Pair]) -> list[tuple[float, float, float]]:
    """Returns the shares of benign slides cleared and of HSIL caught, and the threshold that gives them."""
    has_suspicion = all(pair.suspicion is not None for pair in pairs)
    hsil, benign = (
        np.sort(
            [pair.suspicion if has_suspicion else pair.score for pair in pairs if pair.diagnosis in kinds]
        )
        for kinds in ([Diagnosis.HSIL], [Diagnosis.LSIL, Diagnosis.NORMAL])
    )
    if not (len(hsil) and len(benign)):
        return []
    points = np.unique([*hsil, *benign, np.inf])
    cleared, missed = (np.searchsorted(each, points) / len(each) for each in (benign, hsil))
    return list(zip(cleared.tolist(), (1 - missed).tolist(), points.tolist(), strict=True))


def _from_counts(counts: NDArray) -> dict[str, float]:
    """Rows are in the order of `Diagnosis`, and columns in that of `Grade`."""
    hsil, benign = counts[1], counts[2:].sum(axis=0)
    figures = {"three_way_kappa": kappa(counts[1:, [grade.rank for grade in _GRADE_OF.values()]])}
    for way, grades in _WAYS.items():
        hits, false_alarms = (each[[grade.rank for grade in grades]].sum() for each in (hsil, benign))
        two_way = Confusion(hits, hsil.sum() - hits, false_alarms, benign.sum() - false_alarms)
        figures |= {f"{way}.f1": two_way.f1, f"{way}.kappa": two_way.kappa}
    return figures
