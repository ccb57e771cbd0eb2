"""Labelled pictures to learn from, and ways to divide them that never part a patient."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cervipath.slides.slide import Rgb

Indices = NDArray[np.intp]
VALIDATION_FOLDS = 5


@dataclass(frozen=True, eq=False)
class Samples:
    names: Sequence[str]
    labels: NDArray[np.bool_]
    patients: NDArray[np.str_]
    load: Callable[[int], Rgb]
    """As the network takes it. Safe to call from any thread."""
    files: str = ""
    """Anything that changes when the pictures do."""

    @property
    def everything(self) -> Indices:
        return np.arange(len(self.labels))

    @property
    def fingerprint(self) -> str:
        facts = [list(self.names), self.labels.tolist(), self.patients.tolist(), self.files]
        return hashlib.sha256(ascii(facts).encode()).hexdigest()

    def has_both_classes(self, chosen: Indices) -> bool:
        return len(np.unique(self.labels[chosen])) == 2

    def folds(self, chosen: Indices, count: int, seed: int) -> list[Indices]:
        """Patients are dealt out by their classes, so that a rare class reaches as many folds as it can."""
        patients, patient_of = np.unique(self.patients[chosen], return_inverse=True)
        share = np.bincount(patient_of, self.labels[chosen]) / np.bincount(patient_of)
        kind = (share > 0).astype(int) + (share == 1)
        order = np.lexsort([np.random.default_rng(seed).random(len(patients)), kind])
        fold_of = np.argsort(order)[patient_of] % count
        return [chosen[fold_of == fold] for fold in range(min(count, len(patients)))]

    def hold_out(self, chosen: Indices, seed: int) -> tuple[Indices, Indices]:
        """Training, and a fifth of the patients for validation: none if a side would lack a class."""
        for count in range(VALIDATION_FOLDS, 1, -1):
            for validation in self.folds(chosen, count, seed):
                training = np.setdiff1d(chosen, validation)
                if self.has_both_classes(training) and self.has_both_classes(validation):
                    return training, validation
        return chosen, chosen[:0]

    def weights(self, chosen: Indices) -> NDArray[np.float64]:
        """They sum to 1, half for each class."""
        labels = self.labels[chosen].astype(int)
        return 1 / np.bincount(labels)[labels] / 2
