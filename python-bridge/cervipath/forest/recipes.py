"""Feature recipes, and the classifier document that training builds round one."""

from dataclasses import dataclass
from typing import Any

from cervipath.domain.tissue import Tissue
from cervipath.forest.document import Document
from cervipath.forest.features import Features
from cervipath.forest.op_graph import ImageOp
from cervipath.support.errors import CervipathError
from cervipath.support.resources import MODELS, read_model_data

_QUPATH_TILE = 512


@dataclass(frozen=True)
class FeatureRecipe:
    name: str
    pixel_size_um: float
    samples: int
    most_nodes: int
    restainings: int
    """How many randomly restained copies of each annotated region share its samples."""
    features: dict[str, Any]
    """A QuPath `ImageDataOp`."""

    def compile(self) -> Features:
        return Features(self.features["colorTransforms"], self.features["op"], self.pixel_size_um)

    def document(
        self, classes: dict[str, Tissue], normaliser: dict[str, Any], model: dict[str, Any]
    ) -> Document:
        count = len(normaliser["offsets"])
        preprocessor = {"normalizer": normaliser, "inputLength": count, "outputLength": count}
        ops: list[ImageOp] = [
            self.features["op"],
            {"type": "op.ml.feature-preprocessor", "preprocessor": preprocessor},
            {"type": "op.ml.opencv-statmodel", "model": model, "requestProbabilities": False},
            {"type": "op.core.convert", "pixelType": "UINT8"},
        ]
        return {
            "pixel_classifier_type": "OpenCVPixelClassifier",
            "metadata": self._metadata(classes),
            "op": {**self.features, "op": {"type": "op.core.sequential", "ops": ops}},
        }

    def _metadata(self, classes: dict[str, Tissue]) -> dict[str, Any]:
        size = {"value": self.pixel_size_um, "unit": "µm"}
        resolution = {"pixelWidth": size, "pixelHeight": size, "zSpacing": {"value": 1.0, "unit": "z-slice"}}
        return {
            "inputPadding": 0,
            "inputResolution": {**resolution, "timeUnit": "SECONDS", "timepoints": []},
            "inputWidth": _QUPATH_TILE,
            "inputHeight": _QUPATH_TILE,
            "inputNumChannels": 3,
            "outputType": "CLASSIFICATION",
            "outputChannels": [
                {"name": name, "color": int.from_bytes([255, *tissue.color], signed=True)}
                for name, tissue in classes.items()
            ],
            "classificationLabels": {
                str(index): {"name": name, "color": list(tissue.color)}
                for index, (name, tissue) in enumerate(classes.items())
            },
        }


def load_recipe(name: str) -> FeatureRecipe:
    known = sorted(path.stem for path in (MODELS / "recipes").glob("*.json"))
    if name not in known:
        raise CervipathError(f"There is no feature recipe called {name!r}. Choose {' or '.join(known)}.")
    return FeatureRecipe(name, **read_model_data(f"recipes/{name}.json"))
