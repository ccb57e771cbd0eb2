"""Labelled Pap images as they are published: CRIC's table of nuclei, or YOLO's boxes."""

import os
import warnings
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cervipath.cytology.cells import Cells
from cervipath.cytology.dataset import read_labels
from cervipath.domain.names import IMAGE_SUFFIXES
from cervipath.support.documents import read_json
from cervipath.support.errors import CervipathError, CervipathWarning
from cervipath.support.tables import LARGEST_TABLE_MB, read_table

_SUFFIXES = {*IMAGE_SUFFIXES, ".tif", ".tiff"}
_CRIC_TABLES = ("classifications.csv", "classifications.json", "classifications.xlsx")
_CRIC_COLUMNS = {
    "image_filename": ("image_name", "image"),
    "bethesda_system": ("class",),
    "nucleus_x": ("x",),
    "nucleus_y": ("y",),
}
_LAYOUT_FOLDERS = {"images", "train", "training", "val", "valid", "validation", "test", "testing"}
_CLASS_LISTS = ("classes.txt", "obj.names")


class SourceImage(NamedTuple):
    path: Path
    name: str
    """The file's, after any folders that tell it apart from the others."""
    names: list[str]
    """Each cell's class, in the source's words."""
    places: np.ndarray
    """Nuclei in pixels (two columns), or boxes in fractions of the image (four)."""
    pixel_size_um: float | None = None
    """This and the rest are known only of a field that was cut from a slide."""
    slide: str = ""
    smear: str = ""


def read_source(source: Path) -> list[SourceImage]:
    """`source` is a folder, CRIC's table, or a YOLO set's YAML file."""
    if not source.exists():
        raise CervipathError(f"There is no file or folder at {source}. Check the path.")
    if source.is_file():
        return _yolo(source.parent, [source]) if source.suffix in (".yaml", ".yml") else _cric(source)
    if table := next((source / name for name in _CRIC_TABLES if (source / name).is_file()), None):
        return _cric(table)
    return _yolo(source, sorted(source.glob("*.y*ml")))


def is_published_set(source: Path) -> bool:
    return any(any(source.glob(name)) for name in (*_CRIC_TABLES, *_CLASS_LISTS, "*.y*ml"))


def _images_under(folder: Path) -> list[Path]:
    found = (path for path in folder.rglob("[!.]*") if path.suffix.lower() in _SUFFIXES)
    return sorted(found)


def _cric(table: Path) -> list[SourceImage]:
    # Copies of CRIC are often converted from PNG, and keep the table as it was.
    files: dict[str, list[Path]] = defaultdict(list)
    for path in _images_under(table.parent):
        files[path.stem].append(path)
    nuclei: dict[Path, dict[tuple[str, float, float], None]] = defaultdict(dict)
    for where, image, name, x, y in _cric_rows(table):
        alike = files[Path(image).stem]
        named = [path for path in alike if path.name == Path(image).name] or alike
        if len(named) != 1:
            problem = f"which is there {len(named)} times. Keep one" if named else "which is missing. Put it"
            raise CervipathError(f"{where} names the image {image!r}, {problem} in {table.parent}.")
        try:  # CRIC counts pixels from 1, so the first one's centre is half a pixel in.
            nuclei[named[0]][name, float(x.replace(",", ".")) - 0.5, float(y.replace(",", ".")) - 0.5] = None
        except ValueError as error:
            raise CervipathError(f"{where} has no number for nucleus_x or nucleus_y. Give both.") from error
    return [
        SourceImage(path, path.name, [cell[0] for cell in cells], np.array([cell[1:] for cell in cells]))
        for path, cells in sorted(nuclei.items())
    ]


def _cric_rows(table: Path) -> Iterator[tuple[str, ...]]:
    if table.suffix.lower() != ".json":
        for line, cells in read_table(table, _CRIC_COLUMNS):
            yield (f"Line {line} of {table}", *(cells[column] for column in _CRIC_COLUMNS))
        return
    try:
        for image in read_json(table, LARGEST_TABLE_MB):
            for cell in image["classifications"]:
                values = (image["image_name"], cell["bethesda_system"], cell["nucleus_x"], cell["nucleus_y"])
                yield (str(table), *map(str, values))
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise CervipathError(
            f"{table} is not CRIC's classifications.json ({error!r}). Download it again, or use the CSV."
        ) from error


def _yolo(folder: Path, descriptions: list[Path]) -> list[SourceImage]:
    names, labels = _class_names(folder, descriptions), {}
    for path in _images_under(folder):
        parts = path.relative_to(folder).with_suffix(".txt").parts
        apart = folder.joinpath(*("labels" if part == "images" else part for part in parts))
        label = next((each for each in (apart, path.with_suffix(".txt")) if each.is_file()), None)
        if label or "images" in parts:
            labels[path] = label
    if bare := [path.name for path, label in labels.items() if not label]:
        message = (
            f"{len(bare)} images, such as {bare[0]}, have no label file, and are taken to hold no cells."
        )
        warnings.warn(message, CervipathWarning, stacklevel=4)
    shared, images = len(os.path.commonprefix([path.parent.parts for path in labels])), []  # noqa: RUF071
    for path, label in labels.items():
        cells = read_labels(label, len(names)) if label else Cells.labelled([], [])
        # A folder for each smear then names it, as the start of a file's name would.
        own = [
            part.replace("_", "-") for part in path.parts[shared:-1] if part.lower() not in _LAYOUT_FOLDERS
        ]
        kinds = [names[number] for number in cells.classes]
        images.append(SourceImage(path, "_".join([*own, path.name]), kinds, cells.boxes))
    return images


def _class_names(folder: Path, descriptions: list[Path]) -> list[str]:
    import yaml

    for path in (*descriptions, *(found for name in _CLASS_LISTS for found in sorted(folder.rglob(name)))):
        try:
            text = path.read_text(encoding="utf-8-sig")
            if path not in descriptions:
                return [line.strip() for line in text.strip().splitlines()]
            names = yaml.safe_load(text).get("names")
            if isinstance(names, dict):
                names = [{int(key): name for key, name in names.items()}[at] for at in range(len(names))]
            if isinstance(names, list):
                return list(map(str, names))
        except (OSError, ValueError, KeyError, AttributeError, yaml.YAMLError) as error:
            raise CervipathError(f"Cannot read the class names in {path} ({error}). Mend it.") from error
    raise CervipathError(
        f"{folder} holds neither CRIC's classifications.csv or .json, nor a YOLO set's class names. For a "
        "YOLO set, add a data.yaml with `names`, or a classes.txt with one name on each line. For cells "
        "marked in QuPath, name the project, or put <stem>.geojson beside each image."
    )
