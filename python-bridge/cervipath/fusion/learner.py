"""All that fusion asks of a kind of model."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from numpy.typing import NDArray


class Transfer(NamedTuple):
    start: Path
    """The folder of the model to go on from."""
    learning_rate: float
    trainable_share: float
    epochs: int


class HeldOutAnswers(NamedTuple):
    """How a model did on a test set, item by item. Every model has the same items in the same order."""

    groups: list[str]
    """The smear or patient of each item."""
    rows: list[list[float]]
    """Whatever the learner's `measure` needs."""


class Learner(Protocol):
    """It holds the datasets. Their test items must reach neither `train` nor `error`."""

    @property
    def names(self) -> Sequence[str]:
        """Of the datasets."""

    @property
    def metrics(self) -> Sequence[str]:
        """The first is the default. In each, more is better."""

    @property
    def transfer_epochs(self) -> int:
        """The default length of a transfer step."""

    @property
    def settings(self) -> dict[str, Any]:
        """JSON that changes whenever the data or the way of training does."""

    @property
    def description(self) -> str:
        """A sentence or two for the report: the model, its starting weights, and what counts as right."""

    def train(self, datasets: Sequence[int], folder: Path, transfer: Transfer | None) -> float:
        """Put a model in the folder. Returns the highest learning rate that the optimiser really held."""

    def error(self, model: Path, dataset: int) -> float:
        """Equation 4's share of wrong answers, from 0 to 1."""

    def test(self, model: Path, dataset: int) -> HeldOutAnswers: ...

    def measure(self, metric: str, rows: NDArray) -> float:
        """Of any sample of one `HeldOutAnswers`'s rows. NaN where it is undefined."""

    def export(self, model: Path, file: Path) -> None:
        """Write the model as ONNX, ready for use."""
