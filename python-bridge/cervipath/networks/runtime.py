"""Running an ONNX file with ONNX Runtime alone. Loading one runs no code from it and unpickles nothing."""

import hashlib
import json
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from cervipath.support.errors import CervipathError

INPUT, NOTES_KEY = "rgb", "cervipath"
LARGEST_MODEL_MB = 1000
_GPU_PROVIDERS = ("CUDAExecutionProvider", "MIGraphXExecutionProvider")


class Network:
    """Safe to call from many threads. Each call uses one core, which scales better than sharing a call."""

    def __init__(self, content: bytes, name: str, *, allow_gpu: bool = True) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        gpus = [
            each for each in _GPU_PROVIDERS if allow_gpu and each in onnxruntime.get_available_providers()
        ]
        try:
            self._session = onnxruntime.InferenceSession(content, options, [*gpus, "CPUExecutionProvider"])
            self.metadata = self._session.get_modelmeta().custom_metadata_map
            self.notes: Any = json.loads(self.metadata.get(NOTES_KEY, "{}"))
        except Exception as error:  # ONNX Runtime's errors share no base class
            raise CervipathError(
                f"{name} is not a usable ONNX model ({error}). Export it again, or choose another .onnx file."
            ) from error
        self.content, self._allow_gpu = content, allow_gpu
        self.name, self.sha256 = name, hashlib.sha256(content).hexdigest()
        self.on_gpu = self._session.get_providers()[0] in gpus
        self.inputs = {each.name: each.shape for each in self._session.get_inputs()}
        self.outputs = [each.name for each in self._session.get_outputs()]

    def __call__(self, batch: NDArray) -> list[NDArray]:
        outputs = self._session.run(None, {next(iter(self.inputs)): batch})
        if not all(np.isfinite(each).all() for each in outputs):
            raise CervipathError(f"{self.name} gave a score that is not a number. Train it again.")
        return outputs

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker process starts a session of its own."""
        return partial(Network, allow_gpu=self._allow_gpu), (self.content, self.name)


def read_network(path: Path, how_to_train: str) -> Network:
    if not path.is_file():
        raise CervipathError(f"There is no model file at {path}. {how_to_train}")
    try:
        if path.stat().st_size > LARGEST_MODEL_MB * 10**6:
            raise CervipathError(f"{path} is larger than {LARGEST_MODEL_MB} MB. Choose a smaller model.")
        return Network(path.read_bytes(), path.name)
    except OSError as error:
        raise CervipathError(f"Cannot read {path}: {error.strerror}. Name an .onnx file.") from error
