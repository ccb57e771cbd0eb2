"""A prepared dataset: a folder in YOLO's layout, and a manifest with what that layout cannot say."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from pydantic import BaseModel, Field, ValidationError

from cervipath.cytology.cells import Cells
from cervipath.support.errors import CervipathError

MANIFEST = "dataset.json"
Split = Literal["train", "val", "test"]
SHARES: dict[Split, float] = {"train": 0.65, "val": 0.15, "test": 0.2}
"""The paper's 80/20, with validation taken from the 80 so that the 20 chooses nothing."""


class Entry(BaseModel):
    name: str = Field(pattern=r"^[^/\\]+$")
    split: Split
    smear: str
    width: int = Field(gt=0)
    height: int = Field(gt=0)
    pixel_size_um: float = Field(gt=0)
    sha256: str

    @property
    def size_um(self) -> tuple[float, float]:
        return self.width * self.pixel_size_um, self.height * self.pixel_size_um


class Manifest(BaseModel):
    kind: Literal["cytology dataset"] = "cytology dataset"
    format: Literal[1] = 1
    classes: tuple[str, ...] = Field(min_length=2)
    box_um: float | None
    """The side of the boxes that were put round points, if the source had points."""
    images: list[Entry]


class LabelledImage(NamedTuple):
    path: Path
    entry: Entry
    cells: Cells
    """In micrometres."""


class Dataset(NamedTuple):
    classes: tuple[str, ...]
    box_um: float | None
    images: list[LabelledImage]

    def split(self, name: Split) -> list[LabelledImage]:
        return [image for image in self.images if image.entry.split == name]

    def fingerprint(self) -> str:
        digest = hashlib.sha256(repr(self.classes).encode())
        for _, entry, cells in self.images:
            digest.update(entry.model_dump_json().encode() + cells.boxes.tobytes() + cells.classes.tobytes())
        return digest.hexdigest()


def image_path(folder: Path, entry: Entry) -> Path:
    return folder / "images" / entry.split / entry.name


def label_path(folder: Path, entry: Entry) -> Path:
    return folder / "labels" / entry.split / f"{Path(entry.name).stem}.txt"


def read_labels(path: Path, classes: int) -> Cells:
    """A YOLO label file. Boxes are in fractions of the image, and an outline becomes the box round it."""
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except (OSError, UnicodeError) as error:
        raise CervipathError(f"Cannot read {path} ({error}). Restore it, as UTF-8 text.") from error
    rows = [_label(line, classes, f"Line {at} of {path}") for at, line in enumerate(lines, 1) if line.strip()]
    return Cells.labelled([row[1:] for row in rows], [row[0] for row in rows])


def _label(line: str, classes: int, where: str) -> list[float]:
    try:
        number, *box = map(float, line.split())
        if len(box) > 4:
            points = np.reshape(box, (-1, 2))
            box = [*(points.min(0) + points.max(0)) / 2, *np.ptp(points, axis=0)]
        if number in range(classes) and len(box) == 4 and all(0 <= x <= 1.01 for x in box) and min(box[2:]):
            return [number, *box]
    except ValueError:
        pass
    raise CervipathError(
        f"{where} is not a YOLO label. Give a class from 0 to {classes - 1}, then the box's centre, width "
        "and height as fractions of the image."
    )


def load_dataset(folder: Path) -> Dataset:
    try:
        manifest = Manifest.model_validate_json((folder / MANIFEST).read_bytes())
    except (OSError, ValidationError) as error:
        inner = sorted(str(path.parent) for path in folder.glob(f"*/{MANIFEST}"))
        remedy = f"Name one of {', '.join(inner)}" if inner else "Make one with `cervipath cytology prepare`"
        raise CervipathError(f"{folder} is not a prepared cytology dataset. {remedy}.") from error
    images = []
    for entry in manifest.images:
        cells = read_labels(label_path(folder, entry), len(manifest.classes))
        in_um = cells.scaled(*entry.size_um)
        images.append(LabelledImage(image_path(folder, entry), entry, in_um))
    return Dataset(manifest.classes, manifest.box_um, images)


def cameras(dataset: Dataset) -> dict[int, float]:
    """The pixel size of its images by their width, for the widths that have only one."""
    sizes = {(entry.width, entry.pixel_size_um) for _, entry, _ in dataset.images}
    widths = [width for width, _ in sizes]
    return {width: size for width, size in sorted(sizes) if widths.count(width) == 1}


def union(datasets: Sequence[Dataset]) -> Dataset:
    sizes = {dataset.box_um for dataset in datasets}
    images = [image for dataset in datasets for image in dataset.images]
    return Dataset(datasets[0].classes, sizes.pop() if len(sizes) == 1 else None, images)
