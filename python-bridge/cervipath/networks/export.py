"""Writing a torch network as ONNX, in full precision or int8."""

import io
import logging
import tempfile
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import onnx
import torch
from numpy.typing import NDArray
from onnxruntime import quantization

from cervipath.support.errors import CervipathError

_OPSET = 18


def to_onnx(
    network: torch.nn.Module,
    example: NDArray,
    input_name: str,
    outputs: Sequence[str],
    free_axes: dict[str, dict[int, str]] | None = None,
) -> bytes:
    """Unless `free_axes` names others, the first axis of the input and each output is a batch of any size."""
    file = io.BytesIO()
    # Tracing takes a second where the dynamo exporter takes half a minute. Callers check the result.
    with _quiet():
        torch.onnx.export(
            network.eval(),
            (torch.from_numpy(example),),
            file,
            input_names=[input_name],
            output_names=outputs,
            dynamic_axes=free_axes or {name: {0: "batch"} for name in (input_name, *outputs)},
            opset_version=_OPSET,
            dynamo=False,
        )
    return file.getvalue()


def check_export(exported: NDArray, expected: NDArray, most: float) -> float:
    """The largest difference between ONNX Runtime's output and torch's, which must not exceed `most`."""
    difference = float(np.abs(exported - expected).max())
    if not difference <= most:
        raise CervipathError(
            f"The ONNX model differs from torch's by {difference:.2g}, so it was not written. "
            "Update torch and onnxruntime, then run the same command again."
        )
    return difference


def to_int8(content: bytes, batches: Iterable[NDArray], prefix: str | tuple[str, ...]) -> bytes:
    """Quantise the nodes whose names start with `prefix`, with value ranges seen on the batches."""
    model = onnx.load_from_string(content)
    with tempfile.TemporaryDirectory(prefix="cervipath-") as folder, _quiet():
        prepared, quantised = Path(folder, "prepared.onnx"), Path(folder, "int8.onnx")
        quantization.quant_pre_process(model, prepared, skip_symbolic_shape=True)
        quantization.quantize_static(
            prepared,
            quantised,
            _Feed(model.graph.input[0].name, batches),
            quant_format=quantization.QuantFormat.QDQ,
            nodes_to_quantize=[node.name for node in model.graph.node if node.name.startswith(prefix)],
            per_channel=True,
            # Seven-bit weights cannot overflow the 16-bit sums of processors that lack VNNI.
            reduce_range=True,
            activation_type=quantization.QuantType.QUInt8,
            weight_type=quantization.QuantType.QInt8,
        )
        return quantised.read_bytes()


class _Feed(quantization.CalibrationDataReader):
    def __init__(self, name: str, batches: Iterable[NDArray]) -> None:
        self._feeds = ({name: batch} for batch in batches)

    def get_next(self) -> dict[str, NDArray] | None:
        return next(self._feeds, None)


@contextmanager
def _quiet() -> Iterator[None]:
    """These tools' advice is for programmers."""
    before = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(before)
