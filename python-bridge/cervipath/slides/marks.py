"""Where an image's objects lie, detections among them. Each point of a point annotation is one."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import shapely

from cervipath.slides.annotations import read_annotations
from cervipath.slides.paquo_process import ask_qupath
from cervipath.slides.project import ProjectImage
from cervipath.support.errors import CervipathError


class MarkedObject(NamedTuple):
    """In full-resolution pixels."""

    class_name: str
    x: float
    y: float
    width: float


def read_marks(geojson: Path) -> list[MarkedObject]:
    marks = []
    for each in read_annotations(geojson, every_object=True):
        shape = each.geometry
        for part in shape.geoms if isinstance(shape, shapely.MultiPoint) else [shape]:
            if not part.is_empty:
                left, top, right, bottom = part.bounds
                marks.append(
                    MarkedObject(
                        each.class_name or "",
                        part.centroid.x,
                        part.centroid.y,
                        max(right - left, bottom - top),
                    )
                )
    return marks


def read_project_marks(images: Sequence[ProjectImage]) -> list[list[MarkedObject]]:
    saved = {image.id: image.data_file for image in images if image.data_file}
    answers = dict(zip(saved, ask_qupath(list(saved.values()), marks=True)["files"], strict=True))
    for image in images:
        if isinstance(cause := answers.get(image.id), str):
            raise CervipathError(
                f"The objects of {image.name} cannot be read ({cause}). "
                f"Restore {image.data_file} from a backup."
            )
    return [[MarkedObject(*row) for row in answers.get(image.id, [])] for image in images]
