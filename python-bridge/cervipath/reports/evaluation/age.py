"""Marking an evaluation as out of date once the grades that it judged have changed."""

import math
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import orjson
import xxhash

from cervipath.evaluation.bootstrap import Estimate
from cervipath.reports.evaluation.headlines import HEADLINES, estimate_text
from cervipath.reports.grades.summary import SummaryRow
from cervipath.reports.pages import render_page
from cervipath.results.folder_names import EVALUATION_FILE, EVALUATION_RECORD
from cervipath.support.files import write_atomically


def grades_digest(rows: Iterable[SummaryRow]) -> str:
    grades = sorted((row.folder, str(row.grade), row.score or 0, row.classifier_sha256 or "") for row in rows)
    return xxhash.xxh3_128_hexdigest(orjson.dumps(grades))


def evaluation_state(out: Path, rows: Iterable[SummaryRow] | None = None) -> str | None:
    """Whether the folder's evaluation, if any, is "current" or "outdated". With no rows, it is outdated."""
    with suppress(OSError, ValueError, TypeError, AttributeError):
        record, page = orjson.loads((out / EVALUATION_RECORD).read_bytes()), out / EVALUATION_FILE
        if not page.is_file():
            return None
        if not record.get("outdated") and rows is not None and record.get("grades") == grades_digest(rows):
            return "current"
        if not record.get("outdated") and "confusion" in record:
            figures = _headline_rows(record.get("figures", {}))
            write_atomically(page, render_page("outdated_evaluation.html", figures=figures))
            marked = orjson.dumps(record | {"outdated": True}, option=orjson.OPT_INDENT_2)
            write_atomically(out / EVALUATION_RECORD, marked)
        return "outdated"
    return None


def _headline_rows(figures: dict[str, dict[str, float | None]]) -> list[tuple[str, str]]:
    stored = {key: (math.nan if v is None else v for v in each.values()) for key, each in figures.items()}
    return [
        (title, estimate_text(Estimate(*stored[key]))) for key, title in HEADLINES.items() if key in stored
    ]
