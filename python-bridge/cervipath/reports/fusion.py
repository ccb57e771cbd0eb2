"""The outcome of fusion: the matrices as tables, and a page of heat maps."""

import math
import re
from collections.abc import Iterable
from pathlib import Path

from cervipath.fusion.comparison import Comparison
from cervipath.fusion.equations import generalisation
from cervipath.fusion.schedule import Plan
from cervipath.reports.pages import render_page
from cervipath.results.record import encodable
from cervipath.support.files import write_atomically
from cervipath.support.tables import inert, write_table

REPORT_FILE = "index.html"


def model_file(place: int, name: str) -> str:
    """The number keeps names apart that differ only in case or punctuation."""
    return f"models/{place + 1}-{re.sub(r'[^A-Za-z0-9]+', '_', name)[:60]}.onnx"


def write_fusion_report(out: Path, comparison: Comparison, plan: Plan, description: str) -> None:
    names, metric = list(map(encodable, comparison.names)), comparison.metric
    for title, matrix in (("M", comparison.m), ("B", comparison.b)):
        rows = ([name, *_cells(row)] for name, row in zip(names, matrix, strict=True))
        write_table(out / f"{title}.csv", ["source", *map(inert, names)], rows)  # type: ignore[list-item]
    models = [model_file(place, name) for place, name in enumerate(names)]
    figures = list(zip(comparison.cdgs, comparison.pv, generalisation(comparison.b), strict=True))
    write_table(
        out / "summary.csv",
        ["source", "metric", "cdgs", "pv", "baseline_cdgs", "model"],
        (
            [name, metric, *_cells(row), model]
            for name, row, model in zip(names, figures, models, strict=True)
        ),
    )
    write_table(
        out / "comparisons.csv",
        ["source", "tested_on", "metric", "m", "b", "gain", "gain_low", "gain_high", "verdict"],
        (
            [source, tested, metric, *_cells([each.fused, each.benchmark, *each.gain]), each.verdict]
            for source, row in zip(names, comparison.contests, strict=True)
            for tested, each in zip(names, row, strict=True)
        ),
    )
    steps = [
        (name, " + ".join(names[each] for each in step.datasets), step.error, step.learning_rate, step.name)
        for name, chain in zip(names, comparison.family.chains, strict=True)
        for step in chain
    ]
    write_table(out / "steps.csv", ["source", "trained_on", "error", "learning_rate", "folder"], steps)
    page = render_page(
        "fusion.html",
        comparison=comparison,
        names=names,
        plan=plan,
        description=encodable(description),
        figures=figures,
        models=models,
        steps=steps,
    )
    write_atomically(out / REPORT_FILE, page)


def _cells(values: Iterable[float]) -> list[float | None]:
    return [None if math.isnan(value) else round(float(value), 6) for value in values]
