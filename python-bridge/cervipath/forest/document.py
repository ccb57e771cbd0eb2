"""What a QuPath pixel classifier's JSON says, whatever kind of model it holds."""

from collections.abc import Iterator
from typing import Any

from cervipath.forest.features import Features
from cervipath.forest.op_graph import ImageOp, op_name
from cervipath.forest.refusal import cannot_run
from cervipath.support.errors import CervipathError

Document = dict[str, Any]
"""QuPath's JSON, without the trees."""

_MOST_CLASSES = 254
_SMALLEST_PIXEL_UM, _LARGEST_PIXEL_UM = 0.05, 200


def channels_of(document: Document) -> list[dict[str, Any]]:
    return document["op"].get("colorTransforms") or [{"channel": index} for index in range(3)]


def features_of(document: Document, ops: list[ImageOp], channels: list[dict[str, Any]]) -> Features:
    return Features(channels, {"type": "op.core.sequential", "ops": ops}, _pixel_size_um(document))


def split_at_decision(document: Document) -> tuple[list[ImageOp], ImageOp]:
    """The ops that make the features, and the model or threshold that takes them."""
    if document["pixel_classifier_type"] != "OpenCVPixelClassifier":
        raise cannot_run(f"the classifier type {document['pixel_classifier_type']}")
    if document["op"]["type"] not in ("data.op.channels", "data.op.default"):
        raise cannot_run(f"the op {document['op']['type']}")
    ops = list(_in_sequence(document["op"]["op"]))
    # Scaling vote shares and storing them as bytes leaves the winning class as it is.
    while len(ops) > 1 and op_name(ops[-1]) in ("core.convert", "core.multiply"):
        ops.pop()
    if op_name(ops[-1]) not in ("opencv-statmodel", "constant"):
        raise cannot_run(f"the op {ops[-1]['type']}")
    return ops[:-1], ops[-1]


def _in_sequence(op: ImageOp) -> Iterator[ImageOp]:
    if op_name(op) == "core.sequential":
        for step in op["ops"]:
            yield from _in_sequence(step)
    else:
        yield op


def class_names(document: Document) -> tuple[str, ...]:
    metadata = document["metadata"]
    labels = metadata.get("classificationLabels") or dict(enumerate(metadata["outputChannels"]))
    names = {int(index): _class_name(label) for index, label in labels.items()}
    if max(names) >= _MOST_CLASSES:
        raise cannot_run(f"more than {_MOST_CLASSES} classes")
    # A thresholder may name only one of its two sides.
    return tuple(names.get(index, "Unclassified") for index in range(max(1, *names) + 1))


def class_colors(document: Document, count: int) -> list[tuple[int, int, int]]:
    """Grey where the file gives none."""
    packed = [channel.get("color") for channel in document["metadata"].get("outputChannels", [])]
    packed = (packed + [None] * count)[:count]
    return [(180, 180, 180) if c is None else (c >> 16 & 255, c >> 8 & 255, c & 255) for c in packed]


def _class_name(label: dict[str, Any] | str) -> str:
    if isinstance(label, str):
        return label
    return str(label.get("name") or ": ".join(label.get("names", [])) or "Unclassified")


def _pixel_size_um(document: Document) -> float:
    resolution = document["metadata"]["inputResolution"]
    width, height = resolution["pixelWidth"], resolution["pixelHeight"]
    if width["unit"] != "µm":
        raise CervipathError(
            "The classifier was trained on images with no pixel size, so its scale is unknown. "
            "Set the pixel size in QuPath's Image tab and train it again."
        )
    size_um = (width["value"] + height["value"]) / 2
    if not _SMALLEST_PIXEL_UM <= size_um <= _LARGEST_PIXEL_UM:
        raise ValueError(f"its pixel size is {size_um} µm")
    return size_um
