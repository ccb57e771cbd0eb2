"""One slide's folder of results.

`result.json` is removed first and written last, so a folder that has it is complete and of one run.
"""

import base64
import html
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np
import orjson

from cervipath.domain.result import Method, SlideResult
from cervipath.reports.evaluation.age import evaluation_state
from cervipath.reports.grades.report import result_report
from cervipath.reports.report_updates import with_place, with_review
from cervipath.reports.review import read_review
from cervipath.reports.reviewed import DRAWN_FILE, drawn_objects, read_reviewed, reviewed_result
from cervipath.results.colors import MAP_PALETTE
from cervipath.results.folder_names import REPORT_FILE, RESULT_FILE, case_report_path
from cervipath.results.label_image import write_label_image
from cervipath.results.objects import OBJECTS_FILE, distance_objects, result_objects
from cervipath.results.receipts import FAILURE_FILE, listed_folders, read_listed, read_receipt
from cervipath.results.record import FORMAT_VERSION, Record, encodable, method_of, result_record
from cervipath.results.record_check import damage_in
from cervipath.results.windows import Window
from cervipath.slides.annotations import Annotation
from cervipath.slides.slide import Slide
from cervipath.support.errors import CervipathError
from cervipath.support.files import replacing, write_atomically

GRADES = "grades"
"""The kind of results folder."""
SLIDE_FILES = (RESULT_FILE, REPORT_FILE, OBJECTS_FILE, "labels.tif", DRAWN_FILE)
_MOST_PICTURE_CHANGE = 0.1
_RESULT_NAMES = {
    Method.MODEL: "a grade from a classifier",
    Method.OUTLINES: "a grade from outlines",
    Method.MEASUREMENT: "a measurement",
}


def write_slide_folder(
    folder: Path, result: SlideResult, slide: Slide, drawn: Sequence[Annotation] = ()
) -> None:
    """`drawn` holds the margins and the added lesions."""
    check_same_method(folder / RESULT_FILE, result.provenance.method)
    pixel_um = np.array([result.pixel_width_um, result.pixel_height_um] * 2)
    around_drawn = [Window(*(each.geometry.bounds * pixel_um).tolist()) for each in drawn]
    report, objects, record = (
        result_report(result, slide, around_drawn),
        result_objects(result),
        result_record(result),
    )
    if (review := read_review(folder)) or drawn:
        reviewed = reviewed_result(record, objects, drawn, review)
        report = with_review(report, record, reviewed)
        objects["features"] += distance_objects(result, reviewed.margins)
    evaluation_state(folder.parent)
    with replacing(folder / RESULT_FILE) as scratch:
        scratch.write_bytes(orjson.dumps(record))
        (folder / RESULT_FILE).unlink(missing_ok=True)
        write_atomically(folder / REPORT_FILE, report)
        write_atomically(folder / OBJECTS_FILE, orjson.dumps(objects))
        write_label_image(
            folder / "labels.tif", result.labels, result.labels.shape, result.label_size_um, MAP_PALETTE
        )
        (folder / DRAWN_FILE).unlink(missing_ok=True)
        if drawn:
            write_atomically(folder / DRAWN_FILE, drawn_objects(drawn))
        (folder / FAILURE_FILE).unlink(missing_ok=True)


def show_review(folder: Path, rescanned: bool = False) -> None:
    """Bring the report up to date with the folder's `review.json`, which grading never touches."""
    review = read_review(folder)
    if (folder / REPORT_FILE).is_file() and "grade" in (record := read_record(folder)):
        reviewed = read_reviewed(folder, record, review)
        _revise_report(folder, lambda page: with_review(page, record, reviewed, rescanned))


def show_place(folder: Path, name: str, case: str | None) -> None:
    """Link the report to the worklist and the case. `name` is that of its folder in the results."""
    case = case and encodable(case)
    _revise_report(folder, lambda page: with_place(page, name, case, case and case_report_path(case)))


def _revise_report(folder: Path, revise: Callable[[str], str]) -> None:
    if (report := folder / REPORT_FILE).is_file():
        write_atomically(report, revise(report.read_text(encoding="utf-8", errors="replace")))


def write_failure(folder: Path, slide_name: str, error: str) -> None:
    """An earlier run's files are kept, but are not read as results until the slide is graded again."""
    record = {"format_version": FORMAT_VERSION, "slide": encodable(slide_name), "error": encodable(error)}
    write_atomically(folder / FAILURE_FILE, orjson.dumps(record))


def slide_folders(out: Path) -> list[Path]:
    return listed_folders(out, RESULT_FILE)


def result_folders(out: Path) -> list[Path]:
    """The same, for a user who has named `out` as a folder of grades."""
    folders = slide_folders(out)
    receipt = read_receipt(folders[0]) if folders else None
    if not folders or (receipt and receipt.kind != GRADES):
        found = receipt.kind if receipt else "no results"
        raise CervipathError(f"There are {found} in {out}. Name the folder given to `grade --out`.")
    return folders


def graded_folders(out: Path) -> list[Path]:
    """The same, without the slides that were only measured, which have no grade to judge."""
    folders = [each for each in result_folders(out) if read_record(each).get("grade", "") is not None]
    if not folders:
        raise CervipathError(
            f"The slides in {out} were measured, not graded. Outline their lesions and measure them again, "
            "or grade them with a model."
        )
    return folders


def read_record(folder: Path) -> Record:
    """The slide's result or, if its last run failed or the file is damaged, just its `slide` and `error`."""
    record = read_listed(folder, RESULT_FILE)[1]
    if "error" not in record and (damage := damage_in(record)):
        error = f"{folder / RESULT_FILE} is damaged ({damage}). Grade the slide again."
        return {"slide": record["slide"], "error": encodable(error)}
    return record


def add_warning(folder: Path, message: str) -> None:
    """To a finished result and its report."""
    if "error" in (record := read_record(folder)):
        return
    message = encodable(message)
    write_atomically(
        folder / RESULT_FILE, orjson.dumps(record | {"warnings": [*record.get("warnings", ()), message]})
    )
    notice = f'</h1>\n<p class="notice text">{html.escape(message)}</p>'
    _revise_report(folder, lambda page: page.replace("</h1>", notice, 1))


def check_same_method(result_file: Path, method: Method) -> None:
    """Refuses to replace a result of another method: each is an opinion, and none may erase another."""
    with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
        if (stored := method_of(orjson.loads(result_file.read_bytes()))) != method:
            raise CervipathError(
                f"{result_file.parent} holds {_RESULT_NAMES[stored]}, which would be overwritten. "
                "Choose another folder."
            )


def show_same_slide(one_report: Path, other_report: Path) -> bool:
    """By their pictures, for a result that does not say which file it came from."""
    pictures = [_pictures(each)[:1] for each in (one_report, other_report)]
    try:
        encoded = (np.frombuffer(base64.b64decode(each[0].partition(",")[2]), np.uint8) for each in pictures)
        greys = (np.asarray(cv2.imdecode(each, cv2.IMREAD_GRAYSCALE)) for each in encoded)
        one, other = (
            cv2.resize(each, (96, 96), interpolation=cv2.INTER_AREA).astype(float) for each in greys
        )
    except (IndexError, ValueError, cv2.error):
        return False
    return bool(np.abs(one - other).mean() <= 1 + _MOST_PICTURE_CHANGE * one.std())


def overview_pictures(folder: Path) -> list[str]:
    """The slide and its map as data URIs, from the report, so that the slide itself is not needed."""
    return _pictures(folder / REPORT_FILE)[:2]


def _pictures(report: Path) -> list[str]:
    with suppress(OSError):
        return re.findall(r'href="(data:image/[^"]+)"', report.read_text(encoding="utf-8", errors="replace"))
    return []
