"""Weights and checkpoints as safetensors, which cannot hold code."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
import torch
from torch import Tensor

from cervipath.support.errors import CervipathError
from cervipath.support.files import write_atomically

Weights = Mapping[str, Tensor]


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


def _under(prefix: str, tensors: Weights) -> dict[str, Tensor]:
    return {name.removeprefix(prefix): tensor for name, tensor in tensors.items() if name.startswith(prefix)}


def save_checkpoint(
    path: Path, weights: Mapping[str, Weights], optimiser: torch.optim.Optimizer, notes: Any
) -> None:
    """Named sets of weights, with the optimiser's state."""
    adam = {f"adam/{number}": state for number, state in optimiser.state_dict()["state"].items()}
    parts = {**weights, **adam}.items()
    save_tensors(
        path, {f"{part}/{name}": each for part, tensors in parts for name, each in tensors.items()}, notes
    )


def load_checkpoint(path: Path, optimiser: torch.optim.Optimizer, *names: str) -> tuple[list[Weights], Any]:
    """Restores the optimiser, and returns those sets of weights and the notes."""
    tensors, notes = load_tensors(path)
    state = optimiser.state_dict()
    numbers = (number for group in state["param_groups"] for number in group["params"])
    state["state"] = {number: saved for number in numbers if (saved := _under(f"adam/{number}/", tensors))}
    optimiser.load_state_dict(state)
    return [_under(f"{name}/", tensors) for name in names], notes
