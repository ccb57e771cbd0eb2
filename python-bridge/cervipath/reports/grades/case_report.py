"""One page for each case: its diagnosis, margins and key pictures, and text for the lab's system."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import xxhash

from cervipath.domain.assessment import Grade
from cervipath.reports.grades.cases import Case
from cervipath.reports.grades.slide_folder import read_record
from cervipath.reports.grades.summary import Listing, SummaryRow
from cervipath.reports.pages import render_page, render_scripted
from cervipath.reports.review import REVIEW_FILE
from cervipath.reports.reviewed import Reviewed, read_reviewed
from cervipath.results.folder_names import CASE_REPORTS, REPORT_FILE, RESULT_FILE, case_report_path
from cervipath.results.pictures import Picture
from cervipath.results.windows import Window
from cervipath.support.files import write_atomically
from cervipath.support.version import __version__

MOST_PICTURES = 12
_FINDINGS_OF_A_SLIDE = 2
_PICTURE = re.compile(
    r'<image id="([\w-]+)" x="([\d.]+)" y="([\d.]+)" width="([\d.]+)" height="([\d.]+)"'
    r'[^>]*? href="(data:[^"]+)"'
)


class KeyPicture(NamedTuple):
    row: SummaryRow
    reviewed: Reviewed
    picture: Picture
    finding: int | None
    """None for the whole slide."""


def write_case_reports(out: Path, cases: Sequence[Case]) -> None:
    """Only those that have changed, since each reads its slides' reports. Those of no case are removed."""
    paths = {out / case_report_path(case.name): case for case in cases}
    for path, case in paths.items():
        terms = __version__, case.rows, case.row, [_content_of(out / row.folder) for row in case.rows]
        stamp = f"<!--{xxhash.xxh3_128_hexdigest(ascii(terms).encode())}-->"
        with suppress(OSError), path.open("rb") as file:
            if stamp.encode() in file.read(100):
                continue
        write_atomically(path, case_report(out, case).replace("\n", f"{stamp}\n", 1))
    for path in set((out / CASE_REPORTS).glob(f"*-{'[0-9a-f]' * 12}.html")) - set(paths):
        with suppress(OSError):
            path.unlink()


def _content_of(folder: Path) -> list[object]:
    """The report is large, and follows from the other two but for its pictures."""
    small, report = (folder / name for name in (RESULT_FILE, REVIEW_FILE)), folder / REPORT_FILE
    digests = [xxhash.xxh3_64_intdigest(each.read_bytes()) for each in small if each.is_file()]
    return [*digests, report.is_file() and report.stat().st_size]


def case_report(out: Path, case: Case) -> str:
    """`out` holds its slides' folders."""
    pictures: list[KeyPicture] = []
    for slide in case.slides:
        if slide.row.has_result and len(pictures) <= MOST_PICTURES:
            pictures += _key_pictures(out / slide.row.folder, slide, is_first=not pictures)
    return render_scripted(
        "case.html",
        "copy.js",
        case=case,
        text=case_text(case),
        pictures=pictures[:MOST_PICTURES],
        has_more=len(pictures) > MOST_PICTURES,
        report=REPORT_FILE,
    )


def case_text(case: Case) -> str:
    """Laboratory systems take plain spaces best."""
    return render_page("case.txt", case=case).replace("\N{NO-BREAK SPACE}", " ").strip()


def _key_pictures(folder: Path, slide: Listing, is_first: bool) -> Iterator[KeyPicture]:
    """The whole slide where something is drawn on it, and the worst findings that stand."""
    standing = sorted((each for each in slide.reviewed.findings if each.grade), key=lambda f: f.grade.rank)  # type: ignore[union-attr]
    wanted = [each.number for each in standing if is_first or each.grade != Grade.LSIL]
    is_drawn_on = slide.reviewed.lines_um or slide.reviewed.added_um
    if not ((wanted or is_drawn_on or is_first) and (folder / REPORT_FILE).is_file()):
        return
    report = (folder / REPORT_FILE).read_text(encoding="utf-8", errors="replace")
    found = {name: rest for name, *rest in _PICTURE.findall(report)}
    chosen = [number for number in wanted if f"whole-{number}" in found][:_FINDINGS_OF_A_SLIDE]
    shows_whole = is_drawn_on or not chosen
    reviewed = read_reviewed(folder, read_record(folder), slide.reviewed.review, with_shapes=True)
    for number in [None] * bool(shows_whole) + chosen:
        if image := found.get(f"whole-{number}" if number else "overview-0"):
            x, y, width, height = map(float, image[:4])
            yield KeyPicture(
                slide.row, reviewed, Picture(Window(x, y, x + width, y + height), image[4], 0), number
            )
