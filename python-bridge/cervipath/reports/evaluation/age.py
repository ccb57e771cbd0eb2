"""Marking an evaluation as out of date once the grades that it judged have changed."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import orjson
import xxhash

from cervipath.reports.grades.summary import SummaryRow
from cervipath.results.folder_names import EVALUATION_FILE, EVALUATION_RECORD
from cervipath.support.files import write_atomically

_NOTICE = (
    '<p class="notice alarm" id="outdated"><b>Out of date.</b> Slides have been graded since this '
    "evaluation. Evaluate again.</p>"
)


def grades_digest(rows: Iterable[SummaryRow]) -> str:
    grades = sorted((row.folder, str(row.grade), row.score or 0, row.classifier_sha256 or "") for row in rows)
    return xxhash.xxh3_128_hexdigest(orjson.dumps(grades))


def evaluation_state(out: Path, rows: Iterable[SummaryRow] | None = None) -> str | None:
    """Whether the folder's evaluation, if any, is "current" or "outdated". With no rows, it is outdated."""
    with suppress(OSError, ValueError, TypeError, AttributeError):
        record, page = orjson.loads((out / EVALUATION_RECORD).read_bytes()), out / EVALUATION_FILE
        if not record.get("outdated") and rows is not None and record.get("grades") == grades_digest(rows):
            return "current"
        if not record.get("outdated") and "confusion" in record:
            text = page.read_text(encoding="utf-8").replace("<h1>", f"{_NOTICE}\n<h1>", 1)
            write_atomically(page, text.replace("<title>", "<title>Out of date: ", 1))
            marked = orjson.dumps(record | {"outdated": True}, option=orjson.OPT_INDENT_2)
            write_atomically(out / EVALUATION_RECORD, marked)
        return "outdated"
    return None
