"""Weights and checkpoints as safetensors, which cannot hold code."""

import json
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
from torch import Tensor

from cervipath.patches.network import Weights
from cervipath.support.errors import CervipathError
from cervipath.support.files import write_atomically


def save_tensors(path: Path, tensors: Weights, notes: Any = None) -> None:
    plain = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    write_atomically(path, safetensors.torch.save(plain, {"cervipath": json.dumps(notes)}))


def load_tensors(path: Path) -> tuple[dict[str, Tensor], Any]:
    try:
        with safetensors.safe_open(path, "pt") as file:
            names = file.keys()
            notes = json.loads((file.metadata() or {}).get("cervipath", "null"))
            return {name: file.get_tensor(name).clone() for name in names}, notes
    except (OSError, ValueError, safetensors.SafetensorError) as error:
        raise CervipathError(
            f"Cannot read {path} as safetensors ({error}). If it is damaged, delete it and train again."
        ) from error


def under(prefix: str, tensors: Weights) -> dict[str, Tensor]:
    return {name.removeprefix(prefix): tensor for name, tensor in tensors.items() if name.startswith(prefix)}
