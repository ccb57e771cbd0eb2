"""A QuPath pixel classifier with random trees: its document, its features and its forest."""

import copy
from typing import Any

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
from cervipath.forest.qupath_tiles import QuPathTiles
from cervipath.forest.rtrees_json import trees_json
from cervipath.forest.trees import Forest
from cervipath.grading.calibration import Calibration
from cervipath.slides.slide import Slide
from cervipath.tissue_maps.model import Labels, Shares, TissueModel, View
from cervipath.tissue_maps.notes import Notes, check_notes


class Classifier(TissueModel):
    """Its file opens in stock QuPath."""

    suffix, finest_step, default_calibration = ".json", 1, Calibration()

    def __init__(
        self, document: Document, forest: Forest, name: str = "unsaved classifier", sha256: str | None = None
    ) -> None:
        self.document, self.forest, self.name, self._sha256 = document, forest, name, sha256
        self.class_names = class_names(document)
        self.class_colors = class_colors(document, len(self.class_names))
        self.features = features_of(document, split_at_decision(document)[0], channels_of(document))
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

    def segment(self, slide: Slide, tile: Region, wanted: NDArray[np.uint8]) -> Labels:
        tiles = QuPathTiles(self.document, self.pixel_size_um, self.features.margin(1))
        return tiles.classify(
            slide, tile, wanted, lambda rgb, inside: self.classes(View(rgb, tile, tile, 1), inside)
        )

    def _columns(self, view: View, wanted: NDArray[np.bool_]) -> tuple[NDArray, NDArray[np.intp]]:
        features = self.features.of_pixels(view.rgb, view.step)
        return features.reshape(len(features), -1), np.flatnonzero(wanted)

    def _copy(self, notes: Notes) -> "Classifier":
        return Classifier({**self.document, "cervipath": notes}, self.forest, self.name)

    def to_bytes(self) -> bytes:
        document = copy.deepcopy(self.document)
        header = split_at_decision(document)[1]["model"]["statmodel"]["opencv_ml_rtrees"]
        header["trees"] = trees_json(self.forest, header["class_labels"])
        return orjson.dumps(document)

    def __reduce__(self) -> tuple[Any, ...]:
        """Compiled features cannot be pickled, so a worker process compiles its own."""
        return Classifier, (self.document, self.forest, self.name, self._sha256)
