"""Arguments that may be an object or the path of its file."""

import os
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TypeVar

from cervipath.slides.opening import PathLike, open_slide
from cervipath.slides.slide import Slide

Model = TypeVar("Model")


def loaded(model: Model | PathLike, load: Callable[[Path], Model]) -> Model:
    return load(Path(model)) if isinstance(model, str | os.PathLike) else model


def opened(
    slide: Slide | PathLike, pixel_size_um: float | None, icc: bool = False
) -> AbstractContextManager[Slide]:
    """A slide that the caller opened stays open."""
    return nullcontext(slide) if isinstance(slide, Slide) else open_slide(slide, pixel_size_um, icc=icc)
