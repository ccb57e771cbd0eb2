"""An exported patch model: one ONNX file that states its own preprocessing."""

from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field
from scipy.special import expit

from cervipath.networks.notes import read_notes, wrong_kind
from cervipath.networks.runtime import INPUT, Network, read_network
from cervipath.patches.preprocessing import Preprocessing
from cervipath.slides.slide import Rgb

OUTPUTS = ["logit", "activation"]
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
    appearance: dict[str, list[float]] = {}
    """The training patches' ranges. Without them, those of ordinary H&E apply."""
    training: dict[str, Any] = {}


class PatchModel:
    def __init__(self, network: Network) -> None:
        self.notes = read_notes(network, ModelNotes, OUTPUTS, "patches export")
        side = self.notes.preprocessing.input_px
        if network.inputs[INPUT][1:] != [side, side, 3]:
            raise wrong_kind(network, self.notes.kind, "patches export")
        self.network, self.preprocessing = network, self.notes.preprocessing

    def __call__(self, prepared: Rgb) -> tuple[NDArray[np.float64], NDArray[np.float32]]:
        """The probability and the class activation map of each of a batch of prepared patches."""
        logits, maps = self.network(prepared)
        return expit(logits.astype(float)), maps


def load_patch_model(path: Path | str) -> PatchModel:
    return PatchModel(read_network(Path(path), HOW_TO_TRAIN))
