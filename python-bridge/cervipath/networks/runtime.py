"""Running an ONNX file with ONNX Runtime alone. Loading one runs no code from it and unpickles nothing."""

import hashlib
import json
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from cervipath.support.errors import CervipathError

INPUT, NOTES_KEY = "rgb", "cervipath"
LARGEST_MODEL_MB = 1000
_GPU_PROVIDERS = ("CUDAExecutionProvider", "MIGraphXExecutionProvider")


@cache
def gpu_providers() -> list[str]:
    """Those that this build of ONNX Runtime has. A session still falls back if there is no device."""
    found = [each for each in _GPU_PROVIDERS if each in onnxruntime.get_available_providers()]
    if "CUDAExecutionProvider" in found and hasattr(onnxruntime, "preload_dlls"):
        onnxruntime.preload_dlls()  # otherwise CUDA libraries from pip are not found
    return found


def provider_in_use() -> str:
    """Known only by starting a session."""
    from onnx import TensorProto, helper

    ends = ([helper.make_tensor_value_info(name, TensorProto.FLOAT, [1])] for name in "xy")
    graph = helper.make_graph([helper.make_node("Relu", ["x"], ["y"])], "trial", *ends)
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 18)])
    return Network(model.SerializeToString(), "ONNX Runtime's trial").provider


class Network:
    """Safe to call from many threads. Each call uses one core, which scales better than sharing a call."""

    def __init__(self, content: bytes, name: str, *, allow_gpu: bool = True) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        gpus = gpu_providers() if allow_gpu else []
        try:
            self._session = onnxruntime.InferenceSession(content, options, [*gpus, "CPUExecutionProvider"])
            self.metadata = self._session.get_modelmeta().custom_metadata_map
            self.notes: Any = json.loads(self.metadata.get(NOTES_KEY, "{}"))
            if self._session.get_providers()[0] in gpus and self.notes.get("precision") == "int8":
                from cervipath.networks.float_form import without_rounding

                self._session = onnxruntime.InferenceSession(
                    without_rounding(content), options, self._session.get_providers()
                )
        except Exception as error:  # ONNX Runtime's errors share no base class
            raise CervipathError(
                f"{name} is not a usable ONNX model ({error}). Export it again, or choose another .onnx file."
            ) from error
        self.content, self._allow_gpu = content, allow_gpu
        self.name, self.sha256 = name, hashlib.sha256(content).hexdigest()
        self.provider: str = self._session.get_providers()[0]
        self.on_gpu = self.provider in gpus
        self.inputs = {each.name: each.shape for each in self._session.get_inputs()}
        self.outputs = [each.name for each in self._session.get_outputs()]

    def __call__(self, batch: NDArray, names: list[str] | None = None) -> list[NDArray]:
        """Returns the named outputs, or all."""
        outputs = self._session.run(names, {next(iter(self.inputs)): batch})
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
