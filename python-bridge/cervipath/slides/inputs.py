"""What a user hands over: files, folders, manifests and projects, as one kind of thing."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Protocol

from cervipath.slides.annotations import Annotation, annotation_file, read_annotations
from cervipath.slides.manifest import MANIFEST_SUFFIXES, read_manifest
from cervipath.slides.opening import PathLike, as_paths, find_slides, open_slide
from cervipath.slides.project import Project, ProjectImage, open_project, project_file
from cervipath.slides.project_source import ImageSource
from cervipath.slides.slide import Slide
from cervipath.support.errors import CervipathError


class Place(NamedTuple):
    path: Path
    """The image, or its project, with links followed."""
    entry: int | None
    name: str
    """The file's or the entry's own, which another input may share."""
    folders: tuple[str, ...]
    """What lies above that name as the user sees it, with links not followed. A project counts as one."""


class Input(Protocol):
    """One image. Nothing is read until it is asked for, so one bad image need stop no other."""

    name: str
    """Different for each input."""
    place: Place
    metadata: Mapping[str, str]
    """From the project's image list, or the manifest."""
    icc: bool
    """The project reads it through its ICC profile."""
    manifest: Path | None
    """The table that lists it, with links followed."""
    results_folder: Path | None
    """Where a project keeps its result and review."""

    @property
    def annotations(self) -> Sequence[Annotation]:
        """The user's own, and never Cervipath's."""

    def open(self, icc: bool | None = None) -> Slide:
        """`icc` overrides the attribute of that name."""

    def detached(self, name: str, annotated: bool) -> "FileInput":
        """A copy that another process can open, with no project or QuPath. Raises if the image is lost."""


@dataclass
class FileInput:
    name: str
    place: Place
    path: Path
    pixel_size_um: float | None = None
    metadata: Mapping[str, str] = field(default_factory=dict)
    icc: bool = False
    source: ImageSource | None = None
    """How a project reads the file."""
    drawn: Sequence[Annotation] | None = None
    """A project's annotations, which take the place of any beside the file."""
    manifest: Path | None = None
    results_folder: Path | None = None

    @cached_property
    def annotations(self) -> Sequence[Annotation]:
        if self.drawn is not None:
            return self.drawn
        file = annotation_file(self.path)
        return read_annotations(file) if file else []

    def open(self, icc: bool | None = None) -> Slide:
        icc = self.icc if icc is None else icc
        if self.source:
            return self.source.open(self.name, self.path, icc)
        slide = open_slide(self.path, self.pixel_size_um, icc=icc)
        slide.name = self.name
        return slide

    def detached(self, name: str, annotated: bool) -> "FileInput":
        if os.path.isdir(self.path):  # noqa: PTH112
            raise CervipathError(
                f"Cannot read any slide in the folder {self.path}. Check that you may open it. If it is a "
                "slide in another format, export it from QuPath as OME-TIFF."
            )
        if not os.path.isfile(self.path):  # noqa: PTH113, which raises where access is denied
            raise CervipathError(f"There is no file at {self.path}. Check the path.")
        return FileInput(name, self.place, self.path.absolute(), self.pixel_size_um)


class ProjectInput:
    manifest: Path | None = None

    def __init__(self, project: Project, entry: ProjectImage) -> None:
        self._project, self._entry = project, entry
        self.name, self.metadata, self.icc = entry.name, entry.metadata, entry.icc
        self.place = Place(project.path.resolve(), entry.id, entry.name, _parts(project.path))
        self.results_folder: Path | None = entry.results_folder

    @property
    def annotations(self) -> Sequence[Annotation]:
        return self._entry.annotations

    def open(self, icc: bool | None = None) -> Slide:
        return self.detached(self.name, annotated=False).open(icc)

    def detached(self, name: str, annotated: bool) -> FileInput:
        source = self._entry.source
        path, drawn = (
            source.locate(name, self._project.finder),
            self.annotations if annotated or self._entry.has_margins else (),
        )
        return FileInput(name, self.place, path.absolute(), icc=self.icc, source=source, drawn=drawn)


def find_inputs(
    inputs: PathLike | Iterable[PathLike],
    pixel_size_um: float | None = None,
    images_in: PathLike | Iterable[PathLike] = (),
    key: str | None = None,
) -> list[Input]:
    """Each image once.

    `images_in` names folders to search for a project's moved images, and `key` a manifest's column to keep.
    """
    found: dict[tuple[Path, int | None], Input] = {}
    folders = as_paths(images_in)
    # Manifests go first, since they know more of a slide than its folder does.
    for path in sorted(as_paths(inputs), key=lambda path: not _is_manifest(path)):
        for each in _inputs_at(path, pixel_size_um, folders, key):
            first = found.setdefault(each.place[:2], each)
            if each.metadata and each.metadata != first.metadata:
                raise CervipathError(
                    f"{each.place.path} is listed for two cases or patients. Keep one row for it."
                )
    _tell_twins_apart(found.values())
    return list(found.values())


def _is_manifest(path: Path) -> bool:
    return path.suffix.lower() in MANIFEST_SUFFIXES and path.is_file()


def _inputs_at(
    path: Path, pixel_size_um: float | None, folders: list[Path], key: str | None
) -> Iterator[Input]:
    if _is_manifest(path):
        for row in read_manifest(path, key):
            try:
                images = find_slides(row.path)
            except (CervipathError, OSError):
                images = [row.path]  # it fails in its turn, and so leaves its case incomplete
            size_um = row.pixel_size_um or pixel_size_um
            yield from (
                replace(_file_input(each, size_um, row.metadata), manifest=path.resolve()) for each in images
            )
    elif file := project_file(path):
        project = open_project(file, pixel_size_um=pixel_size_um, images_in=folders)
        yield from (ProjectInput(project, entry) for entry in project.images)
    else:
        yield from (_file_input(image, pixel_size_um, {}) for image in find_slides(path))


def _file_input(image: Path, pixel_size_um: float | None, metadata: Mapping[str, str]) -> FileInput:
    place = Place(Path(os.path.realpath(image)), None, image.name, _parts(image)[:-1])
    return FileInput(image.name, place, image, pixel_size_um, metadata)


def _parts(path: Path) -> tuple[str, ...]:
    return Path(os.path.abspath(path)).parts  # noqa: PTH100, since `resolve` follows links


def _tell_twins_apart(inputs: Iterable[Input]) -> None:
    """Inputs that share a name get their paths, from where those differ."""
    by_name = defaultdict(list)
    for each in inputs:
        by_name[each.name].append(each)
    twins = [each for some in by_name.values() if len(some) > 1 for each in some]
    # `commonpath` refuses paths on different drives.
    shared = len(os.path.commonprefix([each.place.folders for each in twins]))  # noqa: RUF071
    for each in twins:
        each.name = "/".join([*each.place.folders[shared:], each.name])
