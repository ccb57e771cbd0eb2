"""QuPath's neural-network classifiers and thresholders. They map pixels, but give nothing to grade from."""

from typing import Any, NoReturn

import cv2
import numpy as np
import orjson
from numpy.typing import NDArray

from cervipath.domain.region import Region
from cervipath.forest.document import (
    Document,
    channels_of,
    class_colors,
    class_names,
    features_of,
    split_at_decision,
)
from cervipath.forest.op_graph import LARGEST_SIGMA, op_name
from cervipath.forest.perceptron import Perceptron
from cervipath.forest.qupath_tiles import QuPathTiles
from cervipath.forest.refusal import cannot_run
from cervipath.grading.calibration import Calibration
from cervipath.slides.slide import Rgb, Slide
from cervipath.support.errors import CervipathError
from cervipath.tissue_maps.model import ONLY_SEGMENTS, Labels, TissueModel

_MORPHOLOGY = {
    "minimum": cv2.MORPH_ERODE,
    "maximum": cv2.MORPH_DILATE,
    "morph-open": cv2.MORPH_OPEN,
    "morph-close": cv2.MORPH_CLOSE,
}
_EXTREMES = {"MINIMUM": np.min, "MAXIMUM": np.max}


class StockClassifier(TissueModel):
    suffix, finest_step, grading_step, default_calibration = ".json", 1, 1, Calibration()
    only_segments = True

    def __init__(self, document: Document, name: str, sha256: str) -> None:
        self._document, self.name, self._sha256, self.notes = document, name, sha256, {}
        self.class_names = class_names(document)
        self.class_colors = class_colors(document, len(self.class_names))
        (ops, decision), channels = split_at_decision(document), channels_of(document)
        self._extreme = channels[0].get("combineType") if len(channels) == 1 else None
        if self._extreme in _EXTREMES:
            channels = [{"channel": 0}]
        self._morphology = ops.pop() if ops and op_name(ops[-1]) in _MORPHOLOGY else None
        self._radius = int(self._morphology["radius"]) if self._morphology else 0
        if not 0 <= self._radius <= 2 * LARGEST_SIGMA:
            raise cannot_run(f"a radius outside 0 to {2 * LARGEST_SIGMA} pixels")
        self._features = features_of(document, ops, channels)
        self.pixel_size_um = self._features.pixel_size_um
        self._perceptron = None
        if "model" in decision:
            self._perceptron = Perceptron(decision["model"]["statmodel"]["opencv_ml_ann_mlp"])
            features, classes = self._perceptron.feature_count, self._perceptron.class_count
        else:
            self._threshold, features, classes = np.float32(decision["thresholds"][0]), 1, 2
        if self._features.count != features or classes > len(self.class_names):
            raise ValueError("its features or classes do not fit its model")
        self._tiles = QuPathTiles(document, self.pixel_size_um, self._features.margin(1) + self._radius)

    def segment(self, slide: Slide, tile: Region, wanted: NDArray[np.uint8]) -> Labels:
        """Glass too, since telling it from tissue is often what the classifier is for."""
        return self._tiles.classify(slide, tile, np.ones_like(wanted), self._classes)

    def _classes(self, rgb: Rgb, wanted: NDArray[np.bool_]) -> Labels:
        if self._extreme in _EXTREMES:
            rgb = _EXTREMES[self._extreme](rgb, axis=2, keepdims=True).repeat(3, axis=2)
        planes = self._features.of_pixels(rgb, 1)
        if self._morphology and (radius := self._radius):
            shape = cv2.MORPH_RECT if radius == 1 else cv2.MORPH_ELLIPSE
            kernel = cv2.getStructuringElement(shape, (2 * radius + 1,) * 2)
            kind = _MORPHOLOGY[op_name(self._morphology)]
            planes = np.stack([cv2.morphologyEx(plane, kind, kernel) for plane in planes])
            planes = planes[:, radius:-radius, radius:-radius]
        if self._perceptron:
            return self._perceptron.predict(planes[:, wanted].T)
        return (planes[0][wanted] > self._threshold).astype(np.uint8)

    def _cannot_grade(self, *_: Any) -> NoReturn:
        raise CervipathError(f"{self.name} cannot grade. {ONLY_SEGMENTS}")

    read = probabilities = classes = _copy = _cannot_grade  # type: ignore[assignment]

    def to_bytes(self) -> bytes:
        return orjson.dumps(self._document)

    def __reduce__(self) -> tuple[Any, ...]:
        return StockClassifier, (self._document, self.name, self._sha256)
