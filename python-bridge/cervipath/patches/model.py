"""An exported patch model: one ONNX file that states its own preprocessing."""

from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field, ValidationError
from scipy.special import expit

from cervipath.networks.runtime import Network, read_network
from cervipath.patches.preprocessing import Preprocessing
from cervipath.slides.slide import Rgb
from cervipath.support.errors import CervipathError

INPUT, OUTPUTS = "rgb", ["logit", "activation"]
HOW_TO_TRAIN = (
    "No patch model ships with Cervipath. Make one from your own annotated slides with "
    "`cervipath patches extract`, `cervipath patches train` and `cervipath patches export`."
)


class ModelNotes(BaseModel):
    """The file's `cervipath` metadata."""

    kind: Literal["patch model"] = "patch model"
    format: Literal[1] = 1
    preprocessing: Preprocessing
    threshold: float = Field(ge=0, le=1)
    precision: Literal["float32", "int8"] = "float32"
    synthetic: bool = False
    training: dict[str, Any] = {}


class PatchModel:
    def __init__(self, network: Network) -> None:
        try:
            self.notes = ModelNotes.model_validate(network.notes)
            side = self.notes.preprocessing.input_px
            fits = network.inputs.get(INPUT, [])[1:] == [side, side, 3] and network.outputs == OUTPUTS
        except ValidationError:
            fits = False
        if not fits:
            raise CervipathError(
                f"{network.name} is not a patch model that this version of Cervipath reads. "
                "Make one with `cervipath patches export`."
            )
        self.network, self.preprocessing = network, self.notes.preprocessing

    def __call__(self, prepared: Rgb) -> tuple[NDArray[np.float64], NDArray[np.float32]]:
        """The probability and the class activation map of each of a batch of prepared patches."""
        logits, maps = self.network(prepared)
        if not np.isfinite(logits).all():
            raise CervipathError(f"{self.network.name} gave a score that is not a number. Train it again.")
        return expit(logits.astype(float)), maps


def load_patch_model(path: Path | str) -> PatchModel:
    if not Path(path).is_file():
        raise CervipathError(f"There is no model file at {path}. {HOW_TO_TRAIN}")
    return PatchModel(read_network(Path(path)))
