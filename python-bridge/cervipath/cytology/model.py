"""An exported detector: one ONNX file that states its classes, pixel size and thresholds."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field

from cervipath.cytology.candidates import Candidates, Thresholds
from cervipath.cytology.pictures import padded
from cervipath.networks.notes import read_notes
from cervipath.networks.runtime import Network, read_network
from cervipath.slides.slide import Rgb

OUTPUT = "cells"
HOW_TO_TRAIN = (
    "No detector ships with Cervipath. Make one from labelled Pap images with `cervipath cytology prepare` "
    "and `cervipath cytology train`."
)


class DetectorNotes(BaseModel):
    """The file's `cervipath` metadata."""

    kind: Literal["cell detector"] = "cell detector"
    format: Literal[1] = 1
    classes: tuple[str, ...] = Field(min_length=2)
    pixel_size_um: float = Field(ge=0.1, le=4)
    stride_px: int = Field(ge=1, le=64)
    """The sides of the input are multiples of this."""
    precision: Literal["float32", "int8"] = "float32"
    box_um: float | None
    thresholds: Thresholds
    cameras: dict[int, float]
    """The pixel size of the training images, by their width."""
    appearance: dict[str, list[float]] = {}
    """The training images' ranges."""


class Detector:
    def __init__(self, network: Network, notes: DetectorNotes | None = None) -> None:
        self.network = network
        self.notes = notes or read_notes(network, DetectorNotes, [OUTPUT], "cytology train")

    def __call__(self, rgb: Rgb) -> Candidates:
        """Of a picture of any size at the detector's pixel size. Boxes are in micrometres."""
        output = self.network(padded(rgb, self.notes.stride_px)[None])[0][0]
        return Candidates.from_output(output, self.notes.pixel_size_um)


def load_detector(path: Path | str) -> Detector:
    return Detector(read_network(Path(path), HOW_TO_TRAIN))
