"""What each slide's folder in a results folder was made from, and whether it holds a result.

While a folder has `failure.json`, nothing else in it is read as a result.
"""

import json
import os
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, NamedTuple

import orjson
from pydantic import TypeAdapter, ValidationError

from cervipath.results.folder_names import RESULT_FILE
from cervipath.results.record import FORMAT_VERSION, RESULT_VERSION, encodable
from cervipath.results.small_records import FailureRecord, SmallRecord
from cervipath.support.errors import CervipathError
from cervipath.support.files import write_atomically
from cervipath.support.fingerprints import Fingerprint

FAILURE_FILE, RECEIPT_FILE = "failure.json", "receipt.json"
UNFINISHED = "No run has finished this slide yet. If none is going on, give the same command again."


@dataclass(frozen=True)
class Receipt:
    kind: str
    slide: str
    """As the tables name it."""
    name: str
    """The file's or the entry's own."""
    path: str
    relative_path: str
    """From the results folder, for when the two are moved together."""
    entry: int | None
    case: str | None = None
    settings: dict[str, Any] | None = None
    source: Fingerprint | None = None
    outputs: Fingerprint | None = None
    """These three are None until the slide has a result."""
    outdated_review: str | None = None
    """Of format 1: the digest of a review's decisions that were about an earlier scan."""
    warnings: tuple[str, ...] = ()
    """What its last run said, which a rerun that skips it repeats."""
    sample: str | None = None
    """The image's fingerprint as reviews have it, so that an import can tell a changed file."""

    @property
    def is_gone(self) -> bool:
        return not os.path.exists(self.path)  # noqa: PTH110, which raises where access is denied

    @property
    def is_void(self) -> bool:
        """The slide never had a result, and its file is not there."""
        return not self.source and self.is_gone


_RECEIPT = TypeAdapter(Receipt)


class Listed(NamedTuple):
    folder: Path
    name: str
    case: str | None
    error: str | None
    """None only for a finished slide."""
    receipt: Receipt | None


def write_receipt(folder: Path, receipt: Receipt) -> None:
    # orjson refuses a file name that is not Unicode, and this one must come back exactly.
    write_atomically(folder / RECEIPT_FILE, json.dumps({"format_version": FORMAT_VERSION, **asdict(receipt)}))


def read_receipt(folder: Path) -> Receipt | None:
    """None for a damaged one too, and for a folder from QuPath or from `grade_slide`."""
    try:
        fields = json.loads((folder / RECEIPT_FILE).read_bytes())
        if fields.pop("format_version") != FORMAT_VERSION:
            return None
        return _RECEIPT.validate_python(fields)
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return None


def folders_with(out: Path, *files: str) -> list[Path]:
    """The folders in `out` that hold any of these files."""
    if not out.is_dir():
        return []
    names = sorted(os.listdir(out))  # noqa: PTH208
    return [out / name for name in names if any(os.path.isfile(f"{out}/{name}/{f}") for f in files)]  # noqa: PTH113


def read_slide_record(folder: Path, record_file: str) -> dict[str, Any]:
    """The slide's record or, if its last run failed, just its `slide` and `error`."""
    path = folder / (FAILURE_FILE if (folder / FAILURE_FILE).is_file() else record_file)
    if not path.exists() and (receipt := read_receipt(folder)):
        return {"slide": encodable(receipt.slide), "error": UNFINISHED}
    try:
        record = orjson.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise CervipathError(f"Cannot read {path} ({error}). Run the slide again.") from error
    version = record.get("format_version", FORMAT_VERSION) if isinstance(record, dict) else None
    newest = RESULT_VERSION if path.name == RESULT_FILE else FORMAT_VERSION
    if version not in (FORMAT_VERSION, newest):
        raise CervipathError(
            f"{path} has format version {version}, and this Cervipath reads up to version {newest}. "
            "Use the Cervipath that wrote it, or run the slide again."
        )
    if not (isinstance(record.get("slide"), str) and isinstance(record.get("error", ""), str)):
        raise CervipathError(f"Cannot read {path} (it names no slide). Run the slide again.")
    return record


def listed_folders(out: Path, record_file: str) -> list[Path]:
    """Every slide's, those of earlier runs included."""
    return folders_with(out, RECEIPT_FILE, record_file, FAILURE_FILE)


def _check(record: dict[str, Any], kind: type[SmallRecord], path: Path) -> None:
    try:
        kind.model_validate(record)
    except ValidationError as error:
        fault = error.errors()[0]
        raise CervipathError(
            f"{path} is damaged ({fault['loc'][0]}: {fault['msg']}). Run the slide again."
        ) from error


def read_listed(
    folder: Path, record_file: str, kind: type[SmallRecord] = SmallRecord
) -> tuple[Listed, dict[str, Any]]:
    """With its record. A folder that cannot be read is listed as failed, under its own name and case."""
    receipt = read_receipt(folder)
    try:
        record = read_slide_record(folder, record_file)
        _check(record, FailureRecord if "error" in record else kind, folder / record_file)
    except CervipathError as error:
        record = {
            "slide": encodable(receipt.slide if receipt else folder.name),
            "error": encodable(str(error)),
        }
    case = encodable(receipt.case) if receipt and receipt.case else None
    return Listed(folder, record["slide"], case, record.get("error"), receipt), record
