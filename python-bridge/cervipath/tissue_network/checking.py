"""Scoring the cases that a network remembers, by the most suspect windows of each."""

import numpy as np
from numpy.typing import NDArray

from cervipath.grading.evidence import NO_EVIDENCE
from cervipath.tissue_network.examples import CHECKS, Examples, Lessons
from cervipath.tissue_network.fitting import scores
from cervipath.tissue_network.stored import Heads

_WINDOWS_A_CASE, _MOST_CASES = 3, 300


def case_scores(lessons: Lessons, heads: Heads, serious: bool) -> NDArray[np.float32]:
    """Returns the highest score of each high-grade case, or of each benign image."""
    rows = {head: lessons[check][lessons[check].labels == serious] for head, check in CHECKS.items()}
    cases, which = np.unique(np.concatenate([each.bags for each in rows.values()]), return_inverse=True)
    highest = np.full(len(cases), NO_EVIDENCE, np.float32)
    np.maximum.at(highest, which, np.concatenate([scores(each, heads[head]) for head, each in rows.items()]))
    return highest


def worth_keeping(lessons: Lessons, heads: Heads) -> Lessons:
    """Returns the best few windows of each case, for a bounded number of cases of each kind."""
    everything = Examples.joined([lessons[check] for check in CHECKS.values()])
    # Bags are hashes, so the lowest are a fair sample, and the same ones stay from day to day.
    cases = [np.unique(everything.bags[everything.labels == kind])[:_MOST_CASES] for kind in (0, 1)]
    kept = {}
    for head, check in CHECKS.items():
        rows = lessons[check][np.isin(lessons[check].bags, np.concatenate(cases))]
        rows = rows[np.lexsort((-scores(rows, heads[head]), rows.bags))]
        kept[check] = rows[np.arange(len(rows)) - np.searchsorted(rows.bags, rows.bags) < _WINDOWS_A_CASE]
    return kept
