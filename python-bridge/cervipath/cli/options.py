"""Arguments that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from cervipath.slides.pixel_size import ForcedPixelSize


class ClassSet(StrEnum):
    THREE = "3"
    EIGHT = "8"


def _pixel_size(text: str) -> float:
    size = text.removeprefix("force:")
    return float(size) if size == text else ForcedPixelSize(size)


Inputs = Annotated[
    list[Path],
    typer.Argument(metavar="INPUT", help="Slides, images, folders, manifests or QuPath projects."),
]
ImagesIn = Annotated[
    list[Path] | None,
    typer.Option(metavar="DIR", help="A folder to search for a project's moved images. May be repeated."),
]
ClassifierFile = Annotated[
    Path, typer.Option("--classifier", metavar="FILE", help="A network (.onnx) or a forest (.json).")
]
PixelSize = Annotated[
    float | None,
    typer.Option(
        "--pixel-size",
        metavar="UM",
        parser=_pixel_size,
        help="Micrometres per pixel, for images that state none. force:UM overrules those that do.",
    ),
]
Seed = Annotated[int, typer.Option(min=0, metavar="N", help="The same seed and input give the same result.")]
Steps = Annotated[
    int | None, typer.Option(min=1, metavar="N", help="How long a network trains. Default: its preset.")
]
Folder = Annotated[Path, typer.Option(metavar="DIR", help="The folder to write.")]
ResultsFolder = Annotated[Path, typer.Option(metavar="DIR", help="The results folder.")]

RunFolder = Annotated[
    Path, typer.Option(metavar="RUN", help="The run's folder. The same command resumes it.")
]
Preset = Annotated[str, typer.Option(metavar="cpu|paper", help="A preset, or a JSON file like one.")]
CaseKey = Annotated[
    str | None, typer.Option(metavar="KEY", help="The project metadata or manifest column that names cases.")
]
CasePattern = Annotated[
    str | None, typer.Option(metavar="REGEX", help="Finds the case in a slide's name, as in '^([^_]+)_'.")
]
Workers = Annotated[
    int | None,
    typer.Option(min=1, metavar="N", help="The cores to use. Default: all that the job was given."),
]
Timeout = Annotated[
    float | None, typer.Option(metavar="SECONDS", help="Give up on a slide after this long. Default: 3600.")
]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Run on a Dask cluster: its address or scheduler file.")
]
