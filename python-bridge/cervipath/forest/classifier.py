"""A QuPath pixel classifier: its document, its features and its forest."""

import copy
from collections.abc import Iterator
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray

from cervipath.domain.region import Region
from cervipath.forest.features import Features
from cervipath.forest.op_graph import ImageOp, op_name
from cervipath.forest.refusal import cannot_run
from cervipath.forest.rtrees_json import trees_json
from cervipath.forest.trees import Forest
from cervipath.grading.calibration import Calibration
from cervipath.slides.slide import Slide
from cervipath.support.errors import CervipathError
from cervipath.tissue_maps.model import Labels, Shares, TissueModel, View
from cervipath.tissue_maps.notes import Notes, check_notes

Document = dict[str, Any]
"""QuPath's JSON, without the trees."""

_MOST_CLASSES = 254
_SMALLEST_PIXEL_UM, _LARGEST_PIXEL_UM = 0.05, 200


class Classifier(TissueModel):
    """Its file opens in stock QuPath."""

    suffix, finest_step, default_calibration = ".json", 1, Calibration()

    def __init__(
        self, document: Document, forest: Forest, name: str = "unsaved classifier", sha256: str | None = None
    ) -> None:
        self.document, self.forest, self.name, self._sha256 = document, forest, name, sha256
        self.class_names = class_names(document)
        self.class_colors = _class_colors(document, len(self.class_names))
        feature_ops = {"type": "op.core.sequential", "ops": split_at_model(document)[0]}
        channels = document["op"].get("colorTransforms") or [{"channel": index} for index in range(3)]
        self.features = Features(channels, feature_ops, _pixel_size_um(document))
        if self.features.count != forest.feature_count:
            raise ValueError(f"it has {self.features.count} features for a forest of {forest.feature_count}")
        self.pixel_size_um, self.grading_step = self.features.pixel_size_um, self.features.grading_step
        self.notes = document.get("cervipath", {})
        check_notes(self.notes, name)

    def read(self, slide: Slide, cells: Region, step: int) -> View:
        rgb = self.features.pixels_for(slide, cells, step)
        return View(rgb, cells.scaled(step).padded((len(rgb) - step * cells.height) // 2), cells, step)

    def probabilities(self, view: View, wanted: NDArray[np.bool_]) -> Shares:
        """Each class's share of the trees."""
        votes, trees = self.forest.votes(*self._columns(view, wanted)), self.forest.tree_count
        return (np.arange(trees + 1) * 255 // trees).astype(np.uint8)[votes.T]

    def classes(self, view: View, wanted: NDArray[np.bool_]) -> Labels:
        return self.forest.predict(*self._columns(view, wanted))

    def _columns(self, view: View, wanted: NDArray[np.bool_]) -> tuple[NDArray, NDArray[np.intp]]:
        features = self.features.of_pixels(view.rgb, view.step)
        return features.reshape(len(features), -1), np.flatnonzero(wanted)

    def _copy(self, notes: Notes) -> "Classifier":
        return Classifier({**self.document, "cervipath": notes}, self.forest, self.name)

    def to_bytes(self) -> bytes:
        document = copy.deepcopy(self.document)
        header = split_at_model(document)[1]["statmodel"]["opencv_ml_rtrees"]
        header["trees"] = trees_json(self.forest, header["class_labels"])
        return orjson.dumps(document)

    def __reduce__(self) -> tuple[Any, ...]:
        """Compiled features cannot be pickled, so a worker process compiles its own."""
        return Classifier, (self.document, self.forest, self.name, self._sha256)


def split_at_model(document: Document) -> tuple[list[ImageOp], dict[str, Any]]:
    """The ops that make the features, and the model that takes them."""
    if document["pixel_classifier_type"] != "OpenCVPixelClassifier":
        raise cannot_run(f"the classifier type {document['pixel_classifier_type']}")
    if document["op"]["type"] not in ("data.op.channels", "data.op.default"):
        raise cannot_run(f"the op {document['op']['type']}")
    ops = list(_in_sequence(document["op"]["op"]))
    # Scaling vote shares and storing them as bytes leaves the winning class as it is.
    while len(ops) > 1 and op_name(ops[-1]) in ("core.convert", "core.multiply"):
        ops.pop()
    if op_name(ops[-1]) != "opencv-statmodel":
        raise cannot_run(f"the op {ops[-1]['type']}")
    return ops[:-1], ops[-1]["model"]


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
    return tuple(names.get(index, "Unclassified") for index in range(max(names) + 1))


def _class_colors(document: Document, count: int) -> list[tuple[int, int, int]]:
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
