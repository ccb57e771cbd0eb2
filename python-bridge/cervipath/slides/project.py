"""A QuPath project, read-only.

The image list is JSON and is read here. Annotations are serialised Java, so only they need QuPath.
"""

import os
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cervipath.domain.margins import is_for_report
from cervipath.slides.annotations import on_plane
from cervipath.slides.moved_images import ImageFinder
from cervipath.slides.opening import PathLike, as_paths
from cervipath.slides.project_objects import ProjectAnnotation, annotation_table, read_data_files
from cervipath.slides.project_source import ImageSource
from cervipath.slides.slide import Slide
from cervipath.support.documents import read_json
from cervipath.support.errors import CervipathError

if TYPE_CHECKING:
    import pandas as pd

_LARGEST_FILE_MB = 200


class ProjectImage:
    def __init__(self, project: "Project", entry: dict[str, Any], source: ImageSource) -> None:
        self._project, self.source = project, source
        self.id = int(entry["entryID"])
        self._folder = project.path.parent / "data" / str(self.id)
        self.name = str(entry.get("imageName") or f"entry {self.id}")
        self.metadata: Mapping[str, str] = {
            key: str(value) for key, value in (entry.get("metadata") or {}).items() if value is not None
        }
        self.icc = source.icc

    @property
    def data_file(self) -> Path | None:
        """None if the image was never saved. A save that was cut short leaves only the backup."""
        return next(
            filter(os.path.exists, (self._folder / "data.qpdata", self._folder / "data.qpdata.bkp")), None
        )

    def _summary(self, counts: str) -> dict[str, int]:
        """QuPath writes a summary whenever it saves an image."""
        try:
            return dict(read_json(self._folder / "summary.json", 10)["hierarchy"][counts])
        except (OSError, ValueError, LookupError, TypeError):
            return {}

    @property
    def has_margins(self) -> bool:
        """Or added lesions. It is known without starting QuPath."""
        return any(map(is_for_report, self._summary("annotationClassificationCounts")))

    @property
    def results_folder(self) -> Path:
        """Where the extension keeps its result and review."""
        return self._folder / "cervipath"

    @property
    def path(self) -> Path:
        """Where its image file now lies."""
        return self.source.locate(self.name, self._project.finder)

    @property
    def objects(self) -> list[ProjectAnnotation]:
        """Every annotation: the user's, and those that Cervipath added."""
        objects = self._project.objects_by_image.get(self.id, [])
        if self.data_file is None and (count := self._summary("objectTypeCounts").get("Annotations")):
            raise CervipathError(
                f"{self.name} had {count} annotations, but {self._folder / 'data.qpdata'} is missing. "
                "Restore it from a backup, or remove the image from the project."
            )
        if isinstance(objects, str):
            raise CervipathError(
                f"The annotations of {self.name} cannot be read ({objects}). "
                f"Restore {self.data_file} from a backup, or remove the image from the project."
            )
        return objects

    @property
    def annotations(self) -> list[ProjectAnnotation]:
        """The user's."""
        return [
            replace(each, class_name=on_plane(each.class_name, each.z, each.t))
            for each in self.objects
            if not each.by_cervipath
        ]

    def open(self, icc: bool | None = None) -> Slide:
        return self.source.open(self.name, self.path, self.icc if icc is None else icc)

    def __repr__(self) -> str:
        return f"<ProjectImage {self.name!r}>"


class Project:
    def __init__(self, path: Path, pixel_size_um: float | None, images_in: list[Path]) -> None:
        self.path = path
        document = read_json(path, _LARGEST_FILE_MB)
        if "lastID" not in document:
            raise ValueError("it is not from QuPath 0.2 or later")
        self.images = [
            ProjectImage(self, entry, ImageSource(entry.get("serverBuilder") or {}, pixel_size_um))
            for entry in document.get("images", [])
        ]
        self.finder = ImageFinder(
            path, document.get("uri"), [each.source.uri for each in self.images], images_in
        )
        counts = Counter(image.name for image in self.images)
        for image in self.images:
            image.name += f" (entry {image.id})" if counts[image.name] > 1 else ""

    @cached_property
    def objects_by_image(self) -> dict[int, list[ProjectAnnotation] | str]:
        """By entry ID, with the cause in place of those that cannot be read. QuPath is started once."""
        files = {image.id: file for image in self.images if (file := image.data_file)}
        return dict(zip(files, read_data_files(list(files.values())), strict=True))

    def annotation_table(self, images: Iterable[ProjectImage] | None = None) -> "pd.DataFrame":
        """One row for each annotation of these images, or of all, with a column for each measurement."""
        chosen = self.images if images is None else images
        return annotation_table((image.name, image.source.pixel_size, image.objects) for image in chosen)

    def __repr__(self) -> str:
        return f"<Project {str(self.path)!r}: {len(self.images)} images>"


def project_file(path: Path) -> Path | None:
    """The .qpproj that a path names: itself, or the one in that folder."""
    if not path.is_dir():
        return path if path.suffix.lower() == ".qpproj" else None
    files = sorted(file for file in path.glob("*.[qQ][pP][pP][rR][oO][jJ]") if not file.name.startswith("."))
    if len(files) > 1:
        raise CervipathError(f"{path} holds {' and '.join(file.name for file in files)}. Name one of them.")
    return files[0] if files else None


def open_project(
    path: PathLike, *, pixel_size_um: float | None = None, images_in: PathLike | Iterable[PathLike] = ()
) -> Project:
    """Open a .qpproj, or its folder. Nothing is ever written to it.

    `pixel_size_um` is for images that have none. `images_in` names folders to search for moved images.
    """
    file = project_file(Path(path))
    if not file or not file.is_file():
        raise CervipathError(f"There is no QuPath project at {path}. Name a .qpproj file or its folder.")
    try:
        project = Project(file, pixel_size_um, as_paths(images_in))
    except (OSError, ValueError, LookupError, TypeError, AttributeError, OverflowError) as error:
        raise CervipathError(
            f"Cannot read the project {file} ({error}). If it is damaged, QuPath keeps the version "
            f"before as {file.name}.backup."
        ) from error
    if not project.images:
        raise CervipathError(f"The project {file} has no images. Add some in QuPath.")
    return project
