"""How well grades agree with diagnoses."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cervipath.domain.assessment import Grade
from cervipath.domain.diagnosis import Diagnosis
from cervipath.evaluation.bootstrap import Estimate, bootstrap
from cervipath.evaluation.metrics import Confusion, auc, kappa, ratio

TWO_WAY_FIGURES = ("accuracy", "precision", "recall", "f1", "specificity", "kappa")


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

    return bootstrap(figures, [pair.patient for pair in pairs])


def _from_counts(counts: NDArray) -> dict[str, float]:
    """Rows are in the order of `Diagnosis`, and columns in that of `Grade`."""
    invasive, hsil, benign = counts[0], counts[1], counts[2:].sum(axis=0)
    flagged, cleared, undecided, decided = [0, 1], [2, 3], [1, 4], [0, 2, 3]
    three_way = counts[1:, decided]
    figures = {
        "hsil_flagged": ratio(hsil[flagged].sum(), hsil.sum()),
        "invasive_flagged": ratio(invasive[flagged].sum(), invasive.sum()),
        "benign_cleared": ratio(benign[cleared].sum(), benign.sum()),
        "benign_called_hsil": ratio(benign[0], benign.sum()),
        "review_rate": ratio(counts[:, 1].sum(), counts.sum()),
        "insufficient_rate": ratio(counts[:, 4].sum(), counts.sum()),
        "three_way_accuracy": ratio(np.trace(three_way), three_way.sum()),
        "three_way_kappa": kappa(three_way),
    }
    for way, positive in (("undecided_as_hsil", [0, *undecided]), ("undecided_as_not_hsil", [0])):
        hits, false_alarms = hsil[positive].sum(), benign[positive].sum()
        two_way = Confusion(hits, hsil.sum() - hits, false_alarms, benign.sum() - false_alarms)
        figures |= {f"{way}.{name}": getattr(two_way, name) for name in TWO_WAY_FIGURES}
    return figures
