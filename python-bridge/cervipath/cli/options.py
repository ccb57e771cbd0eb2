"""Arguments that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer


class ClassSet(StrEnum):
    THREE = "3"
    EIGHT = "8"


Inputs = Annotated[
    list[Path], typer.Argument(metavar="INPUT...", help="Slides, plain images, folders or QuPath projects.")
]
ImagesIn = Annotated[
    list[Path] | None,
    typer.Option(metavar="DIR", help="A folder to search for a project's moved images. May be repeated."),
]
ClassifierFile = Annotated[
    Path, typer.Option("--classifier", metavar="FILE.json", help="From `cervipath train` or QuPath.")
]
PixelSize = Annotated[
    float | None,
    typer.Option("--pixel-size", metavar="UM", help="Micrometres per pixel, for images that state none."),
]
Seed = Annotated[int, typer.Option(min=0, help="The same seed and input give the same result.")]
