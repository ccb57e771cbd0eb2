"""A long run's folder belongs to one set of data and settings."""

import json
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from cervipath.support.documents import read_json
from cervipath.support.errors import CervipathError
from cervipath.support.files import check_folder, write_atomically

RECORD_FILE, WEIGHTS_FILE, CHECKPOINT_FILE = "run.json", "weights.safetensors", "checkpoint.safetensors"
_SETTINGS_FILE = "settings.json"

Record = TypeVar("Record", bound=BaseModel)


def read_record(folder: Path, kind: type[Record], command: str) -> Record:
    try:
        return kind.model_validate_json((folder / RECORD_FILE).read_bytes())
    except (OSError, ValidationError) as error:
        raise CervipathError(
            f"{folder} holds no finished run. Name the --out folder of `cervipath {command}`. If that was "
            f"interrupted, the same command resumes it; if its {RECORD_FILE} is damaged, delete that first."
        ) from error


def start_or_resume(folder: Path, settings: dict[str, Any], *, must_be_empty: bool = True) -> None:
    """Refuse to resume, or to overwrite, what other data or settings began."""
    check_folder(folder)
    file, settings = folder / _SETTINGS_FILE, json.loads(json.dumps(settings))
    if not (file.exists() or (must_be_empty and any(folder.glob("[!.]*")))):
        write_atomically(file, json.dumps(settings, indent=1))
    try:
        earlier = dict(read_json(file, 1))
    except (OSError, ValueError, TypeError) as error:
        raise CervipathError(f"{folder} holds other files. Choose a new folder for --out.") from error
    if changed := [name for name in settings if earlier.get(name) != settings[name]]:
        raise CervipathError(
            f"{folder} holds a run that differs in its {', '.join(changed[:3])}. "
            "Choose another --out, or delete that folder."
        )
