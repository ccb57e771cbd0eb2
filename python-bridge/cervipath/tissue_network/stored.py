"""The parts of a network's file that training changes: the heads, and the examples that it remembers."""

import base64
import io
from typing import Any
from zipfile import BadZipFile

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import numpy_helper

from cervipath.networks.notes import with_notes
from cervipath.networks.runtime import Network
from cervipath.support.errors import CervipathError
from cervipath.tissue_network.examples import COLUMNS, Examples, Lessons, gathered
from cervipath.tissue_network.layout import HEAD_BIAS, HEAD_WEIGHT
from cervipath.tissue_network.model import TissueNetwork

MEMORY_KEY = "cervipath.memory"

Heads = NDArray[np.float32]
"""A row for each `Head` and then each anatomy class: a weight for each feature, and last the bias."""


def heads_of(model: TissueNetwork) -> Heads:
    """Returns the layer that training changes."""
    tensors = {each.name: each for each in onnx.load_from_string(model.to_bytes()).graph.initializer}
    weight, bias = (numpy_helper.to_array(tensors[name]) for name in (HEAD_WEIGHT, HEAD_BIAS))
    return np.column_stack([weight[:, :, 0, 0], bias])


def with_heads(content: bytes, heads: Heads, notes: dict[str, Any], memory: Lessons | None) -> TissueNetwork:
    """Returns a network like the one in `content`. With no memory, it can be run but not taught."""
    model = onnx.load_from_string(content)
    values = {HEAD_WEIGHT: heads[:, :-1, None, None], HEAD_BIAS: heads[:, -1]}
    for tensor in model.graph.initializer:
        if tensor.name in values:
            tensor.CopyFrom(numpy_helper.from_array(values[tensor.name].astype(np.float32), tensor.name))
    stored = {MEMORY_KEY: _packed(memory) if memory else ""}
    return TissueNetwork(Network(with_notes(model.SerializeToString(), notes, **stored), "unsaved network"))


def memory_of(model: TissueNetwork) -> Lessons:
    """Returns the examples that keep a network from forgetting."""
    try:
        with np.load(io.BytesIO(base64.b64decode(model.network.metadata[MEMORY_KEY]))) as arrays:
            memory = {}
            for lesson in {int(name.split()[0]) for name in arrays}:
                columns = {name: arrays[f"{lesson} {name}"] for name in COLUMNS}
                columns["features"] = columns["features"] * arrays[f"{lesson} scales"]
                memory[lesson] = Examples(**columns)
            return gathered([memory.items()])
    except (KeyError, ValueError, EOFError, BadZipFile) as error:
        raise CervipathError(
            f"{model.name} has lost what it remembers. Start from the file that `cervipath train` wrote."
        ) from error


def _packed(memory: Lessons) -> str:
    """Features are kept as a byte each, with a scale for the row."""
    arrays: dict[str, Any] = {}
    for lesson, examples in memory.items():
        arrays |= {f"{lesson:d} {name}": getattr(examples, name) for name in COLUMNS}
        scales = np.abs(examples.features).max(axis=1, keepdims=True, initial=0.1) / np.float16(126)
        arrays[f"{lesson:d} features"] = np.rint(examples.features / scales).astype(np.int8)
        arrays[f"{lesson:d} scales"] = scales
    np.savez(file := io.BytesIO(), **arrays)
    return base64.b64encode(file.getvalue()).decode()
