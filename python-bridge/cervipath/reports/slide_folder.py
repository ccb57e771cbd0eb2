"""One slide's folder of results.

`result.json` is removed first and written last, so a folder that has it is complete and of one run.
"""

from pathlib import Path

import numpy as np
import orjson
import tifffile

from cervipath.domain.result import SlideResult
from cervipath.reports.colors import MAP_PALETTE
from cervipath.reports.objects import result_objects
from cervipath.reports.record import FORMAT_VERSION, Record, encodable, result_record
from cervipath.reports.report import result_report
from cervipath.slides.slide import Slide
from cervipath.support.errors import CervipathError
from cervipath.support.files import replacing, write_atomically

REPORT_FILE = "report.html"
_RESULT_FILE = "result.json"
_FAILURE_FILE = "failure.json"


def write_slide_folder(folder: Path, result: SlideResult, slide: Slide) -> None:
    report, objects = result_report(result, slide), orjson.dumps(result_objects(result))
    with replacing(folder / _RESULT_FILE) as scratch:
        scratch.write_bytes(orjson.dumps(result_record(result)))
        (folder / _RESULT_FILE).unlink(missing_ok=True)
        write_atomically(folder / REPORT_FILE, report)
        write_atomically(folder / "objects.geojson", objects)
        _write_labels(folder / "labels.tif", result)
        (folder / _FAILURE_FILE).unlink(missing_ok=True)


def write_failure(folder: Path, slide_name: str, error: str) -> None:
    """An earlier run's files are kept, but are not read as results until the slide is graded again."""
    record = {"format_version": FORMAT_VERSION, "slide": encodable(slide_name), "error": encodable(error)}
    write_atomically(folder / _FAILURE_FILE, orjson.dumps(record))


def is_slide_folder(folder: Path) -> bool:
    return (folder / _RESULT_FILE).is_file() or (folder / _FAILURE_FILE).is_file()


def slide_folders(out: Path) -> list[Path]:
    return sorted({file.parent for name in (_RESULT_FILE, _FAILURE_FILE) for file in out.glob(f"*/{name}")})


def read_record(folder: Path) -> Record:
    """The slide's result or, if its last run failed, just its `slide` and `error`."""
    path = folder / (_FAILURE_FILE if (folder / _FAILURE_FILE).is_file() else _RESULT_FILE)
    try:
        record = orjson.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise CervipathError(f"Cannot read {path} ({error}). Grade the slide again.") from error
    version = record.get("format_version") if isinstance(record, dict) else None
    if version != FORMAT_VERSION:
        raise CervipathError(
            f"{path} has format version {version}, and this Cervipath reads version {FORMAT_VERSION}. "
            "Use the Cervipath that wrote it, or grade the slide again."
        )
    return record


def _write_labels(path: Path, result: SlideResult) -> None:
    per_cm = 1e4 / result.label_size_um
    with replacing(path) as scratch:
        tifffile.imwrite(
            scratch,
            result.labels,
            photometric="palette",
            colormap=MAP_PALETTE.T.astype(np.uint16) * 257,
            compression="zlib",
            compressionargs={"level": 1},
            resolution=(per_cm, per_cm),
            resolutionunit="CENTIMETER",
            metadata=None,
        )
