"""A run's folder: its settings, its unfinished work, and in the end its weights and their record."""

import hashlib
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict

from cervipath.networks.checkpoints import Weights, load_tensors
from cervipath.networks.run_folder import WEIGHTS_FILE, read_record
from cervipath.patches.fitting import Epoch
from cervipath.patches.network import TRUNK
from cervipath.patches.preprocessing import Preprocessing
from cervipath.patches.recipe import PatchRecipe
from cervipath.patches.samples import Samples


class Run(BaseModel):
    model_config = ConfigDict(ser_json_inf_nan="constants")

    recipe: PatchRecipe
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
    return read_record(folder, Run, "patches train")


def read_trunk(start: Path) -> Weights:
    """From a run's folder or its weights. A head is for its own task, so it is left behind."""
    tensors, _ = load_tensors(start / WEIGHTS_FILE if start.is_dir() else start)
    return {name: tensor for name, tensor in tensors.items() if name.startswith(f"{TRUNK}.")}


def run_settings(samples: Samples, recipe: PatchRecipe, start: Weights | None, **more: Any) -> dict[str, Any]:
    """All that must be the same for a run to be resumed."""
    tensors = b"".join(tensor.numpy().tobytes() for _, tensor in sorted((start or {}).items()))
    settings = {
        "data": samples.fingerprint,
        "start": start and hashlib.sha256(tensors).hexdigest()[:16],
        **more,
    }
    return settings | recipe.model_dump(mode="json")
