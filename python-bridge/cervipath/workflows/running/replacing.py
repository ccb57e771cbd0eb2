"""Keeping the result of an image that another has replaced, and its review, as a slide of its own."""

import json
from dataclasses import replace
from itertools import count
from pathlib import Path

from cervipath.reports.cohort import folder_name
from cervipath.reports.receipts import Receipt, write_receipt
from cervipath.reports.record import encodable
from cervipath.reports.review import REVIEW_FILE
from cervipath.reports.slide_folder import add_warning
from cervipath.support.files import write_atomically


def keep_replaced(folder: Path, files: dict[str, Path], receipt: Receipt) -> str:
    """`files` are the earlier result's, with its record first. Returns what to tell the user.

    They are copied, so a run that is killed here loses nothing.
    """
    names = (f"{receipt.slide} (replaced{f' {number}' * (number > 1)})" for number in count(1))
    name = next(name for name in names if not (folder.parent / folder_name(name)).exists())
    kept, (record_name, record_file) = folder.parent / folder_name(name), next(iter(files.items()))
    for file_name, path in (files | {REVIEW_FILE: folder / REVIEW_FILE}).items():
        if path.is_file() and file_name != record_name:
            write_atomically(kept / file_name, path.read_bytes())
    try:
        record = {**json.loads(record_file.read_bytes()), "slide": encodable(name)}
        write_atomically(kept / record_name, json.dumps(record))
    except (ValueError, TypeError):
        record = {}
        write_atomically(kept / record_name, record_file.read_bytes())
    # With no place, no later input can be taken for it.
    write_receipt(
        kept, replace(receipt, slide=name, name=name, path="", relative_path="", outputs=None, warnings=())
    )
    add_warning(kept, f"Another image is now {receipt.slide}. To drop this result, delete its folder.")
    was = f", which was {record['grade']}" if "grade" in record else ""
    review = ", with its review," if (kept / REVIEW_FILE).exists() else ""
    return f"{receipt.slide} has replaced another image{was}. The earlier result{review} is kept as {name}."
