"""One page for each case: its diagnosis, margins and key pictures, and text for the lab's system."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import xxhash

from cervipath.domain.assessment import Grade
from cervipath.reports.grades.cases import Case
from cervipath.reports.grades.summary import Listing
from cervipath.reports.pages import render_scripted
from cervipath.results.folder_names import CASE_REPORTS, REPORT_FILE, RESULT_FILE, case_report_path
from cervipath.results.picture_files import PICTURES_FILE
from cervipath.results.pictures import Picture
from cervipath.results.slide_folder import read_record, stored_pictures
from cervipath.review.drawn import DRAWN_FILE
from cervipath.review.evidence import Evidence
from cervipath.review.folder import REVIEW_FILES, read_facts
from cervipath.review.text import text_of
from cervipath.support.errors import CervipathError
from cervipath.support.files import write_atomically
from cervipath.support.version import __version__

MOST_PICTURES = 12
_FINDINGS_OF_A_SLIDE = 2


class KeyPicture(NamedTuple):
    slide: Listing
    evidence: Evidence
    picture: Picture
    finding: int | None
    """None for the whole slide."""


def write_case_reports(out: Path, cases: Sequence[Case]) -> None:
    """Writes those that have changed, since each opens its slides' pictures. Those of no case are removed."""
    paths = {out / case_report_path(case.review.name): case for case in cases}
    for path, case in paths.items():
        terms = __version__, case.rows, case.row, [_content_of(out / row.folder) for row in case.rows]
        stamp = xxhash.xxh3_128_hexdigest(ascii(terms).encode())
        with suppress(OSError), path.open("rb") as file:
            if stamp.encode() in file.read(100):
                continue
        write_atomically(path, _case_report(out, case, stamp))
    for path in set((out / CASE_REPORTS).glob(f"*-{'[0-9a-f]' * 12}.html")) - set(paths):
        with suppress(OSError):
            path.unlink()


def _content_of(folder: Path) -> list[object]:
    small, large = (
        (folder / name for name in (RESULT_FILE, DRAWN_FILE, *REVIEW_FILES)),
        folder / PICTURES_FILE,
    )
    digests = [xxhash.xxh3_64_intdigest(each.read_bytes()) for each in small if each.is_file()]
    return [*digests, large.is_file() and large.stat().st_size]


def _case_report(out: Path, case: Case, stamp: str) -> str:
    pictures: list[KeyPicture] = []
    for slide in case.slides:
        if slide.row.has_result and len(pictures) <= MOST_PICTURES:
            with suppress(CervipathError):  # one slide's lost pictures must not stop the case's page
                pictures += _key_pictures(out / slide.row.folder, slide, is_first=not pictures)
    return render_scripted(
        "case.html",
        "copy.js",
        case=case,
        text_of=text_of,
        pictures=pictures[:MOST_PICTURES],
        has_more=len(pictures) > MOST_PICTURES,
        report=REPORT_FILE,
        stamp=stamp,
    )


def _key_pictures(folder: Path, listed: Listing, is_first: bool) -> Iterator[KeyPicture]:
    """Yields the whole slide where something is drawn on it, and the worst findings that stand."""
    evidence = listed.slide.evidence
    standing = sorted((each.grade.rank, each.number) for each in evidence.findings if each.grade)
    wanted = [number for rank, number in standing if is_first or rank != Grade.LSIL.rank]
    is_drawn_on = evidence.lines or evidence.added
    if not ((wanted or is_drawn_on or is_first) and (stored := stored_pictures(folder)) and stored.overviews):
        return
    plates = {each.finding: each.pictures[0] for each in stored.plates}
    chosen = [number for number in wanted if number in plates][:_FINDINGS_OF_A_SLIDE]
    evidence = read_facts(folder, read_record(folder), with_shapes=True).evidence
    if is_drawn_on or not chosen:
        yield KeyPicture(listed, evidence, stored.overviews[0][0], None)
    for number in chosen:
        yield KeyPicture(listed, evidence, plates[number], number)
