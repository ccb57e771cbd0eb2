"""The cells of many slides: `cells.csv`, `summary.csv` and a page."""

from pathlib import Path
from typing import NamedTuple

from cervipath.reports.cytology.slide import COLUMNS, RECORD_FILE, TABLE_FILE
from cervipath.reports.pages import render_worklist
from cervipath.results.folder_names import INDEX_FILE, SUMMARY_FILE
from cervipath.results.receipts import listed_folders, read_listed
from cervipath.results.small_records import CellRecord
from cervipath.support.files import replacing, write_atomically
from cervipath.support.tables import write_table

SUMMARIES = (TABLE_FILE, SUMMARY_FILE, INDEX_FILE)


class SearchedSlide(NamedTuple):
    slide: str
    score: float | None
    """Its most suspicious cell's, 0 without an abnormal cell, and None if it failed."""
    cells: int | None
    abnormal: int | None
    case: str | None
    folder: str
    error: str | None


def write_cell_cohort(out: Path) -> list[SearchedSlide]:
    """Returns the slides most suspicious first. One that failed could be anything, so it leads."""
    slides, models = [], set()
    for folder in listed_folders(out, RECORD_FILE):
        listed, record = read_listed(folder, RECORD_FILE, CellRecord)
        models.add(record.get("model_sha256"))
        score, cells, abnormal = (record.get(key) for key in ("score", "cells", "abnormal"))
        slides.append(
            SearchedSlide(listed.name, score, cells, abnormal, listed.case, folder.name, listed.error)
        )
    slides.sort(key=lambda each: (not each.error, -(each.score or 0), each.slide))
    with replacing(out / TABLE_FILE) as scratch, scratch.open("wb") as table:
        table.write(f"{','.join(COLUMNS)}\r\n".encode())
        for each in slides:
            if not each.error:
                table.write((out / each.folder / TABLE_FILE).read_bytes().partition(b"\n")[2])
    write_table(out / SUMMARY_FILE, SearchedSlide._fields, slides)
    write_atomically(
        out / INDEX_FILE, render_worklist("cell_index.html", slides=slides, mixed=len(models - {None}) > 1)
    )
    return slides
