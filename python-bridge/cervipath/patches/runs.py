"""A run's folder: its settings, its unfinished work, and in the end its weights and their record."""

import hashlib
import json
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError

from cervipath.patches.descent import Epoch
from cervipath.patches.network import TRUNK, Weights
from cervipath.patches.preprocessing import Preprocessing
from cervipath.patches.recipe import Recipe
from cervipath.patches.samples import Samples
from cervipath.patches.tensor_files import load_tensors
from cervipath.support.errors import CervipathError
from cervipath.support.files import check_folder, write_atomically

RECORD_FILE, WEIGHTS_FILE = "run.json", "weights.safetensors"
CHECKPOINT_FILE, FEATURES_FILE = "checkpoint.safetensors", "features.safetensors"
_SETTINGS_FILE = "settings.json"


class Run(BaseModel):
    model_config = ConfigDict(ser_json_inf_nan="constants")

    recipe: Recipe
    preprocessing: Preprocessing | None
    """None for pretraining, whose cells have no pixel size."""
    source: Path
    fingerprint: str
    patches: int
    positives: int
    patients: int
    threshold: float
    validation_auc: float
    history: list[Epoch]
    validation: list[int]
    validation_logits: list[float]


def read_run(folder: Path) -> Run:
    try:
        return Run.model_validate_json((folder / RECORD_FILE).read_bytes())
    except (OSError, ValidationError) as error:
        raise CervipathError(
            f"{folder} holds no finished run. Name the --out folder of `cervipath patches train`; "
            "if that was interrupted, the same command resumes it."
        ) from error


def read_trunk(start: Path) -> Weights:
    """From a run's folder or its weights. A head is for its own task, so it is left behind."""
    tensors, _ = load_tensors(start / WEIGHTS_FILE if start.is_dir() else start)
    return {name: tensor for name, tensor in tensors.items() if name.startswith(f"{TRUNK}.")}


def claim_folder(folder: Path, samples: Samples, recipe: Recipe, start: Weights | None, **more: Any) -> None:
    """Refuse to resume, or to overwrite, what other data or settings began."""
    digest = hashlib.sha256()
    for name in sorted(start or {}):
        digest.update((start or {})[name].numpy().tobytes())
    settings = {"data": samples.fingerprint, "start": start and digest.hexdigest()[:16], **more}
    settings |= recipe.model_dump(mode="json")
    check_folder(folder)
    file = folder / _SETTINGS_FILE
    try:
        earlier = json.loads(file.read_bytes()) if file.exists() else settings
        changed = [name for name in settings if earlier.get(name) != settings[name]]
    except (ValueError, AttributeError):
        changed = ["settings"]
    if changed:
        raise CervipathError(
            f"{folder} holds a run that differs in its {', '.join(changed[:3])}. "
            "Choose another --out, or delete that folder."
        )
    write_atomically(file, json.dumps(settings, indent=1))
