"""Keeping the result of an image that another has replaced, and its review, as a slide of its own."""

import json
from contextlib import suppress
from dataclasses import replace
from itertools import count
from pathlib import Path

from cervipath.reports.grades.report import Place
from cervipath.reports.grades.slide_folder import add_warning, write_report
from cervipath.results.folder_names import folder_name
from cervipath.results.receipts import Receipt, read_receipt, write_receipt
from cervipath.results.record import encodable
from cervipath.results.slide_folder import read_record
from cervipath.review.folder import REVIEW_FILE, REVIEW_FILES, review_digest
from cervipath.support.errors import CervipathError
from cervipath.support.files import DiskFullError, write_atomically


def keep_replaced(folder: Path, files: dict[str, Path], receipt: Receipt, staging: Path) -> str:
    """`files` are the earlier result's, with its record first. Returns what to tell the user."""
    for number in count(1):
        name = f"{receipt.slide} (replaced{f' {number}' * (number > 1)})"
        kept = folder.parent / folder_name(name)
        if not kept.exists():
            # Whole or not at all, so that a run that is killed here loses nothing.
            _copy(files | {each: folder / each for each in REVIEW_FILES}, staging / kept.name, receipt, name)
            (staging / kept.name).rename(kept)
        if _holds(kept, receipt, review_digest(folder)):
            break
    grade = read_record(kept).get("grade")
    was, review = (
        f", which was {grade}" if grade else "",
        ", with its review," * (kept / REVIEW_FILE).exists(),
    )
    return f"{receipt.slide} has replaced another image{was}. The earlier result{review} is kept as {name}."


def _holds(kept: Path, receipt: Receipt, review: str | None) -> bool:
    stored = read_receipt(kept)
    digests = {each.source and each.source.digest for each in (stored or receipt, receipt)}
    return stored is not None and len(digests) == 1 and review in (None, review_digest(kept))


def _copy(files: dict[str, Path], kept: Path, receipt: Receipt, name: str) -> None:
    for file_name, path in files.items():
        if path.is_file():
            write_atomically(kept / file_name, path.read_bytes())
    record = kept / next(iter(files))
    with suppress(ValueError, TypeError):
        write_atomically(record, json.dumps({**json.loads(record.read_bytes()), "slide": encodable(name)}))
    # With no place, no later input can be taken for it.
    write_receipt(
        kept, replace(receipt, slide=name, name=name, path="", relative_path="", outputs=None, warnings=())
    )
    add_warning(kept, f"Another image is now {receipt.slide}. To drop this result, delete its folder.")
    try:
        write_report(kept, Place(kept.name, receipt.case))
    except DiskFullError:
        raise
    except CervipathError:
        pass  # a damaged result is kept as it is
