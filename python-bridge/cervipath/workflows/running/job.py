"""What the runner is given, and what passes between it and its workers."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, Protocol, TypeVar

from cervipath.domain.result import Method
from cervipath.support.errors import CervipathError
from cervipath.support.fingerprints import Fingerprint
from cervipath.support.progress import Progress

if TYPE_CHECKING:
    from cervipath.networks.runtime import Network
    from cervipath.slides.inputs import FileInput

DEFAULT_TIMEOUT_S = 3600


class _SlideRow(Protocol):
    @property
    def folder(self) -> str: ...


Row = TypeVar("Row", bound=_SlideRow)
Work = Callable[["FileInput", Path, Progress], object]
"""Writes one slide's files into a folder. It is pickled, so make it a `partial` of a module's function."""


@dataclass(frozen=True)
class CohortJob(Generic[Row]):
    kind: str
    """Such as "grades". A results folder holds one kind."""
    stage: str
    work: Work
    files: tuple[str, ...]
    """All that `work` may write. The first is a JSON record that names the `slide`."""
    settings: Mapping[str, Any]
    """Whatever changes the result, apart from the slide, its pixel size and Cervipath's version."""
    summarise: Callable[[Path], list[Row]]
    """Lists the results folder. It is called during a long run too."""
    summaries: tuple[str, ...]
    """The files that `summarise` writes."""
    method: Method = Method.MODEL
    on_gpu: bool = False

    @property
    def annotated(self) -> bool:
        """The result depends on the slide's annotations."""
        return self.method != Method.MODEL


def network_terms(network: "Network") -> dict[str, Any]:
    """The fields of a `CohortJob` that runs this network."""
    return {"settings": {"model": network.sha256, "model_name": network.name}, "on_gpu": network.on_gpu}


@dataclass(frozen=True)
class Resources:
    workers: int | None = None
    """The cores to use, and so the most slides at a time. By default, all that the process was given."""
    timeout_s: float | None = None
    """For each slide."""
    scheduler: Any = None
    """A Dask scheduler's address or file, or a cluster or client."""

    def __post_init__(self) -> None:
        if self.workers is not None and self.workers < 1:
            raise CervipathError(f"Cannot run with {self.workers} workers. Give 1 or more.")
        if self.timeout_s is not None and not self.timeout_s > 0:
            raise CervipathError(f"Cannot allow a slide {self.timeout_s} seconds. Give a number above 0.")
        if self.workers and self.scheduler:
            raise CervipathError(
                "A Dask cluster has its own workers. Give --workers or --scheduler, not both."
            )


class Task(NamedTuple):
    image: "FileInput"
    files: list[Path]
    """Those that hold the slide."""
    folder: Path
    """Where its results will go. A worker reads the review there, and writes only under `staging`."""
    staging: Path


class Outcome(NamedTuple):
    staged: Path | None = None
    source: Fingerprint | None = None
    error: CervipathError | None = None
    warnings: tuple[str, ...] = ()


class CrashError(CervipathError):
    """The worker died, which may be no fault of the slide."""


class RunError(CervipathError):
    """No other slide would fare better."""
