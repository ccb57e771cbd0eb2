"""What a training run leaves in its folder."""

from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel

from cervipath.cytology.model import DetectorNotes
from cervipath.cytology.recipe import DetectorRecipe
from cervipath.cytology.scoring import Tally
from cervipath.networks.run_folder import read_record

MODEL_FILE, SCORES_FILE = "model.onnx", "scores.csv"
FLOAT_MODEL_FILE, ULTRALYTICS_FILE = "model-float32.onnx", "ultralytics.pt"


class Epoch(NamedTuple):
    learning_rate: float
    """The highest that the optimiser held."""
    loss: float
    validation_f1: float


class Score(NamedTuple):
    name: str
    by_overlap: Tally
    by_nucleus: Tally


class Run(BaseModel):
    recipe: DetectorRecipe
    notes: DetectorNotes
    started_from: str | None
    """None for random weights."""
    trained_share: float
    images: dict[str, int]
    history: list[Epoch]
    test: list[Score]


def read_run(folder: Path) -> Run:
    return read_record(folder, Run, "cytology train")
