"""What a user hands over to be graded or learnt from: files, folders and projects, as one kind of thing."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Protocol

from cervipath.slides.annotations import Annotation, annotation_file, read_annotations
from cervipath.slides.opening import PathLike, as_paths, find_slides, open_slide
from cervipath.slides.project import open_project, project_file
from cervipath.slides.slide import Slide


class Input(Protocol):
    """One image. Nothing is read until it is asked for, so one bad image need stop no other."""

    name: str
    """Different for each input."""
    metadata: Mapping[str, str]
    """From the project's image list."""
    icc: bool
    """The project reads it through its ICC profile."""

    @property
    def annotations(self) -> Sequence[Annotation]:
        """The user's own, and never Cervipath's."""

    def open(self, icc: bool | None = None) -> Slide:
        """`icc` overrides the attribute of that name."""


@dataclass
class FileInput:
    name: str
    path: Path
    pixel_size_um: float | None = None
    metadata: Mapping[str, str] = field(default_factory=dict)
    icc: bool = False

    @cached_property
    def annotations(self) -> list[Annotation]:
        file = annotation_file(self.path)
        return read_annotations(file) if file else []

    def open(self, icc: bool | None = None) -> Slide:
        slide = open_slide(self.path, self.pixel_size_um, icc=self.icc if icc is None else icc)
        slide.name = self.name
        return slide


def find_inputs(
    inputs: PathLike | Iterable[PathLike],
    pixel_size_um: float | None = None,
    images_in: PathLike | Iterable[PathLike] = (),
) -> list[Input]:
    """Each image once. `images_in` names folders to search for a project's moved images."""
    folders = as_paths(images_in)
    found: dict[tuple[Path, int | None], Input] = {}
    for path in as_paths(inputs):
        if file := project_file(path):
            for entry in open_project(file, pixel_size_um=pixel_size_um, images_in=folders).images:
                found.setdefault((file.resolve(), entry.id), entry)
        else:
            for image in find_slides(path):
                found.setdefault((image.resolve(), None), FileInput(image.name, image, pixel_size_um))
    _tell_twins_apart(found)
    return list(found.values())


def _tell_twins_apart(found: dict[tuple[Path, int | None], Input]) -> None:
    """Inputs that share a name get their paths, from where those differ."""
    counts = Counter(each.name for each in found.values())
    twins = {place: each for place, each in found.items() if counts[each.name] > 1}
    root = os.path.commonpath([path for path, _ in twins]) if twins else ""
    for (path, entry), each in twins.items():
        relative = path.relative_to(root).as_posix()
        each.name = relative if entry is None else f"{relative}/{each.name}"
