"""Composed labs: a network is trained from 120 slides' diagnoses alone, and grades 100 from other labs."""

from folds import FOLDS, Data
from sklearn.metrics import roc_auc_score
from tables import count, headings, row

import cervipath
from cervipath.evaluation.agreement import Pair
from cervipath.evaluation.reliability import reliability


def _figures(pairs: list[Pair]) -> list[str]:
    serious = [pair.diagnosis.is_high_grade for pair in pairs]
    return [
        f"{roc_auc_score(serious, [pair.score for pair in pairs]):.3f}",
        count(not pair.is_missed for pair in pairs if pair.diagnosis.is_high_grade),
        count(pair.grade in ("LSIL", "No SIL") for pair in pairs if not pair.diagnosis.is_high_grade),
        count(pair.is_overcalled for pair in pairs if not pair.diagnosis.is_high_grade),
    ]


def from_diagnoses(data: Data) -> None:
    headings("Fold", "AUC", "HSIL flagged", "Others cleared", "Others `HSIL`", "Training")
    everything = []
    for fold in FOLDS:
        slides, results = data.lab(fold, for_training=False), data.out / f"lab-results-{fold}"
        cervipath.grade_cohort(slides, data.lab_network(fold), results)
        pairs = cervipath.evaluate(results, slides.with_suffix(".csv")).pairs
        everything += pairs
        row(fold, *_figures(pairs), f"{(data.out / f'lab-{fold}.onnx.seconds').read_text()} s")
    row("All", *_figures(everything), "")
    headings("Probability", "Mean", "HSIL")
    for low, high, promised, found in reliability(everything):
        row(f"{low:g} to {high:g}", f"{promised:.2f}", f"{found.hits} of {found.total}")
