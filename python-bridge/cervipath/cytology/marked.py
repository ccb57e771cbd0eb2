"""Cells marked in QuPath, as labelled fields: from a project, or from images with `<stem>.geojson`."""

import io
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from cervipath.cytology.pictures import read_averaged
from cervipath.cytology.sources import SourceImage
from cervipath.domain.names import digest, stem_of
from cervipath.domain.region import Region
from cervipath.slides.annotations import annotation_file, is_result
from cervipath.slides.cases import PATIENT_FIRST, from_metadata
from cervipath.slides.inputs import Input, find_inputs
from cervipath.slides.marks import MarkedObject, read_marks, read_project_marks
from cervipath.slides.project import open_project, project_file
from cervipath.support.errors import CervipathError
from cervipath.support.files import write_atomically

FIELD_UM = 320
_WIDEST_CELL_UM, _SAME_CELL_UM, _FINEST_UM = 120, 6, 0.25


def holds_marks(source: Path) -> bool:
    if source.is_dir():
        return bool(project_file(source)) or any(source.rglob("*.[gG][eE][oO][jJ][sS][oO][nN]"))
    return bool(project_file(source) or annotation_file(source))


def marked_fields(source: Path, pixel_size_um: float | None, folder: Path) -> list[SourceImage]:
    """Each field in which the user marked or corrected a cell, saved in `folder`.

    Cervipath's own detections in such a field count as they stand. Elsewhere nobody has checked them.
    """
    images = find_inputs(source, pixel_size_um)
    if file := project_file(source):
        marks = read_project_marks(open_project(file, pixel_size_um=pixel_size_um).images)
    else:
        files = (annotation_file(Path(*image.place.folders, image.place.name)) for image in images)
        marks = [read_marks(file) if file else [] for file in files]
    smears = from_metadata(images, ("smear", *PATIENT_FIRST))
    fields = [
        field
        for image, own in zip(images, marks, strict=True)
        if any(mark.class_name and not is_result(mark.class_name, ()) for mark in own)
        for field in _fields(image, own, smears.get(image.name) or image.name, folder)
    ]
    if not fields:
        raise CervipathError(
            f"No cell is marked in {source}. Put a point or a small shape on each cell, or correct a "
            "detection, with a class such as Negative or Positive. Then save, or export the objects."
        )
    return fields


def _fields(image: Input, marks: Sequence[MarkedObject], smear: str, folder: Path) -> Iterator[SourceImage]:
    with image.open(icc=False) as slide:
        size_um = max(_FINEST_UM, slide.pixel_size_um)
        extent, scale = (
            slide.extent(size_um),
            np.array([slide.pixel_width_um, slide.pixel_height_um]) / size_um,
        )
        across, down = (math.ceil(side / max(1, round(side * size_um / FIELD_UM))) for side in extent[2:])
        by_field: dict[Region, list[MarkedObject]] = defaultdict(list)
        for mark in marks:
            x, y = (mark.x, mark.y) * scale
            is_cell = mark.class_name and mark.width * slide.pixel_size_um <= _WIDEST_CELL_UM
            if is_cell and 0 <= x < extent.width and 0 <= y < extent.height:
                field = Region(int(x // across * across), int(y // down * down), across, down)
                by_field[field.intersection(extent)].append(mark._replace(x=x - field.x, y=y - field.y))
        for field, own in sorted(by_field.items()):
            if cells := _checked(own, _SAME_CELL_UM / size_um):
                stem = "".join(filter(str.isalnum, stem_of(image.name)))[:40]
                path, file = folder / f"{stem}-{digest(image.name)}_{field.x}_{field.y}.png", io.BytesIO()
                Image.fromarray(read_averaged(slide, field, size_um)).save(file, "PNG", compress_level=1)
                write_atomically(path, file.getvalue())
                names = [cell.class_name.removeprefix("Cervipath: ").removesuffix(" cell") for cell in cells]
                places = np.array([(cell.x, cell.y) for cell in cells])
                yield SourceImage(path, path.name, names, places, size_um, image.name, smear)


def _checked(marks: Sequence[MarkedObject], reach: float) -> list[MarkedObject]:
    """The user's marks and the detections that none of them replaces. Empty if the user made none."""
    theirs = [mark for mark in marks if not is_result(mark.class_name, ())]
    found = (mark for mark in marks if is_result(mark.class_name, ()) and mark.class_name.endswith(" cell"))
    apart = [cell for cell in found if all(math.hypot(cell.x - m.x, cell.y - m.y) > reach for m in theirs)]
    return theirs and [*theirs, *apart]
