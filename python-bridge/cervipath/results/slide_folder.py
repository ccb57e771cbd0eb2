"""One slide's folder of results.

`result.json` is removed first and written last, so a folder that has it is complete and of one run.
"""

from contextlib import suppress
from pathlib import Path

import orjson

from cervipath.domain.result import Method
from cervipath.results.folder_names import REPORT_FILE, RESULT_FILE
from cervipath.results.old_pictures import pictures_in
from cervipath.results.picture_files import PICTURES_FILE, SlidePictures, read_pictures, write_pictures
from cervipath.results.receipts import FAILURE_FILE, listed_folders, read_listed, read_receipt
from cervipath.results.record import Record, encodable, method_of
from cervipath.results.record_check import damage_in
from cervipath.results.small_records import FailureRecord
from cervipath.support.errors import CervipathError
from cervipath.support.files import write_atomically

GRADES = "grades"
"""The kind of results folder."""
_RESULT_NAMES = {
    Method.MODEL: "a grade from a classifier",
    Method.OUTLINES: "a grade from outlines",
    Method.MEASUREMENT: "a measurement",
}


def write_failure(folder: Path, slide_name: str, error: str) -> None:
    """An earlier run's files are kept, but are not read as results until the slide is graded again."""
    record = FailureRecord(slide=encodable(slide_name), error=encodable(error))
    write_atomically(folder / FAILURE_FILE, record.to_bytes())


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


def check_same_method(result_file: Path, method: Method) -> None:
    """Refuses to replace a result of another method: each is an opinion, and none may erase another."""
    with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
        if (stored := method_of(orjson.loads(result_file.read_bytes()))) != method:
            raise CervipathError(
                f"{result_file.parent} holds {_RESULT_NAMES[stored]}, which would be overwritten. "
                "Choose another folder."
            )


def stored_pictures(folder: Path) -> SlidePictures | None:
    """Returns the slide's pictures. Those of an earlier release are first taken out of its report, once."""
    if not (folder / PICTURES_FILE).is_file() and (
        pictures := pictures_among({REPORT_FILE: folder / REPORT_FILE})
    ):
        with suppress(CervipathError):  # the folder may be read-only
            write_pictures(folder / PICTURES_FILE, pictures)
        return pictures
    return pictures_among({PICTURES_FILE: folder / PICTURES_FILE})


def pictures_among(files: dict[str, Path]) -> SlidePictures | None:
    """The same, of a folder's files by their usual names, and without writing."""
    if (path := files.get(PICTURES_FILE)) and path.is_file():
        return read_pictures(path)
    with suppress(OSError, ValueError, LookupError, TypeError):
        pictures = pictures_in(files[REPORT_FILE].read_text(encoding="utf-8", errors="replace"))
        return pictures if pictures.whole else None
    return None
