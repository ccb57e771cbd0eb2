"""A cross-validation of the patch model: its tables, and a page with curves."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from cervipath.evaluation.folds import CrossValidation, auc_difference
from cervipath.evaluation.ranking import Sweep, calibration
from cervipath.patches.recipe import PatchRecipe
from cervipath.patches.samples import Indices, Samples
from cervipath.reports.pages import render_page
from cervipath.results.folder_names import INDEX_FILE
from cervipath.support.files import write_atomically
from cervipath.support.tables import write_table

FIGURES = {
    "auc": "AUC",
    "average_precision": "Average precision",
    "f1": "F1, at the validation threshold",
    "sensitivity": "Sensitivity, at the validation threshold",
    "specificity": "Specificity, at the validation threshold",
    "mcc": "MCC, at 0.5",
    "balanced_accuracy": "Balanced accuracy, at 0.5",
    "brier": "Brier score",
    "sensitivity_at_90": "Sensitivity at 90 % specificity",
    "sensitivity_at_95": "Sensitivity at 95 % specificity",
}
PAPER_FIGURES = {
    "best_f1": "“Best F1”",
    "best_f1_sensitivity": "Its sensitivity",
    "best_f1_specificity": "Its specificity",
}
_COLORS = ("#0072b2", "#d55e00", "#009e73", "#8a6bbe")
_SIDE = 200


class Plot(NamedTuple):
    title: str
    across: str
    up: str
    lines: list[tuple[str, str]]
    """A colour, and SVG points on a square of 200."""
    diagonal: bool = False
    extent: tuple[float, float] = (1, 1)


def write_patch_evaluation(
    out: Path,
    samples: Samples,
    tests: Sequence[Indices],
    recipe: PatchRecipe,
    results: Mapping[str, CrossValidation],
) -> None:
    first, *others = results
    differences = {
        name: auc_difference(
            samples.labels, samples.patients, results[name].probabilities, results[first].probabilities
        )
        for name in others
    }
    metrics = []
    for name, result in results.items():
        for figure, spread in result.over_folds.items():
            metrics.append((name, figure, *result.pooled.get(figure, [None] * 3), *spread))
        metrics.append((name, "mean_auc_resampling_patches", *result.paper_interval, None, None))
        if name in differences:
            metrics.append((name, f"auc_minus_{first}", *differences[name], None, None))
    _table(out / "metrics.csv", ["method", "figure", "value", "low", "high", "fold_mean", "fold_sd"], metrics)

    names = [*FIGURES, *PAPER_FIGURES]
    folds = [
        (
            name,
            number,
            *fold[:3],
            fold.counts,
            fold.scores and fold.scores.threshold,
            *map(fold.figures.get, names),
        )
        for name, result in results.items()
        for number, fold in enumerate(result.folds, start=1)
    ]
    headings = ["method", "fold", "patients", "patches", "positives", "in_mean", "threshold", *names]
    _table(out / "folds.csv", headings, folds)

    fold_of = {index: number for number, test in enumerate(tests, start=1) for index in test}
    scores = zip(*(result.probabilities.tolist() for result in results.values()), strict=True)
    patches = [
        (samples.names[index], int(samples.labels[index]), str(samples.patients[index]), fold_of[index], *row)
        for index, row in zip(samples.everything, scores, strict=True)
    ]
    _table(out / "predictions.csv", ["image", "label", "patient", "fold", *results], patches)

    page = render_page(
        "patch_evaluation.html",
        samples=samples,
        recipe=recipe,
        results=results,
        first=first,
        differences=differences,
        figures=FIGURES,
        paper_figures=PAPER_FIGURES,
        colors=dict(zip(results, _COLORS, strict=False)),
        plots=[*_score_plots(samples, results), *_training_plots(results)],
        number=lambda value, pattern=".3f": "–" if math.isnan(value) else format(value, pattern),
    )
    write_atomically(out / INDEX_FILE, page)


def _table(path: Path, headings: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    def cell(value: object) -> object:
        return (None if math.isnan(value) else round(value, 6)) if isinstance(value, float) else value

    write_table(path, headings, [list(map(cell, row)) for row in rows])


def _score_plots(samples: Samples, results: Mapping[str, CrossValidation]) -> list[Plot]:
    roc = Plot("ROC", "1 – specificity", "Sensitivity", [], diagonal=True)
    precision = Plot("Precision and recall", "Recall", "Precision", [])
    calibrated = Plot("Calibration", "Predicted probability", "Share positive", [], diagonal=True)
    for color, result in zip(_COLORS, results.values(), strict=False):
        scored = ~np.isnan(result.probabilities)
        truth, scores = samples.labels[scored], result.probabilities[scored]
        sweep = Sweep.of(truth, scores)
        roc.lines.append((color, _points(1 - sweep.specificity, sweep.sensitivity)))
        precision.lines.append((color, _points(sweep.sensitivity[1:], sweep.precision[1:])))
        calibrated.lines.append((color, _points(*calibration(truth, scores))))
    return [roc, precision, calibrated]


def _training_plots(results: Mapping[str, CrossValidation]) -> list[Plot]:
    histories = [
        (color, fold.scores.history)
        for color, result in zip(_COLORS, results.values(), strict=False)
        for fold in result.folds
        if fold.scores and fold.scores.history
    ]
    if not histories:
        return []
    epochs, plots = len(histories[0][1]), []
    worst = max(epoch["loss"] for _, history in histories for epoch in history) or 1
    for key, up, top in [
        ("loss", "Focal loss", worst),
        ("training_auc", "Training AUC", 1),
        ("validation_auc", "Validation AUC", 1),
    ]:
        across = np.arange(1, epochs + 1) / epochs
        lines = [
            (color, _points(across, [epoch[key] / top for epoch in history])) for color, history in histories
        ]
        plots.append(Plot(f"{up}, for each fold", "Epoch", up, lines, extent=(epochs, top)))
    return plots


def _points(across: ArrayLike, up: ArrayLike) -> str:
    points = np.column_stack([across, np.subtract(1, up)]) * _SIDE
    distinct = dict.fromkeys(f"{x:.1f},{y:.1f}" for x, y in points if not math.isnan(x + y))
    return " ".join(distinct)
