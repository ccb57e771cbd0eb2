"""A patch table: `image,label,patient`, and the `stains` of each patch's slide where they are known."""

import os
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from cervipath.patches.grid import Grid
from cervipath.patches.preprocessing import LARGEST_PATCH_PX, SMALLEST_PATCH_PX, Preprocessing
from cervipath.patches.recipe import PatchRecipe
from cervipath.patches.samples import Samples
from cervipath.patches.stain import REFERENCE, Stains
from cervipath.slides.cases import PATIENT_FIRST, one_spelling
from cervipath.slides.opening import open_slide, stored_pixels
from cervipath.slides.slide import Rgb
from cervipath.support.errors import CervipathError
from cervipath.support.tables import Line, Row, read_table

_COLUMNS = {"image": ("path", "file"), "label": (), "patient": PATIENT_FIRST}
_LABELS = {"0": False, "0.0": False, "0,0": False, "false": False}
_LABELS |= {"1": True, "1.0": True, "1,0": True, "true": True}
_SIZE_TOLERANCE = 0.1


def stains_cell(stains: Stains | None) -> str:
    numbers = (*stains.haematoxylin, *stains.eosin, *stains.strengths) if stains else ()
    return " ".join(f"{number:.5f}" for number in numbers)


@dataclass(frozen=True, eq=False)
class PatchTable:
    path: Path
    rows: list[Row]
    images: list[Path]
    pixel_size_um: float
    patch_px: int

    def preprocessing(self, recipe: PatchRecipe) -> Preprocessing:
        return Preprocessing(
            pixel_size_um=self.pixel_size_um,
            patch_px=self.patch_px,
            input_px=recipe.input_px,
            stain_target=REFERENCE if recipe.macenko else None,
        )

    def samples(self, preprocessing: Preprocessing) -> Samples:
        stated = [_stains(row, self.path) for row in self.rows]

        @cache
        def estimated(index: int) -> Stains | None:
            # As in prediction, where an image that stands alone is a slide.
            with open_slide(self.images[index], self.pixel_size_um) as image:
                return Grid(image, image.pixel_size_um, max(image.width, image.height)).stains

        def load(index: int) -> Rgb:
            source = (stated[index] or estimated(index)) if preprocessing.stain_target else None
            return preprocessing.prepare(stored_pixels(self.images[index]), source)

        return Samples(
            names=[row.cells["image"] for row in self.rows],
            labels=np.array([_LABELS[row.cells["label"].lower()] for row in self.rows]),
            patients=np.array(one_spelling([row.cells["patient"] for row in self.rows])),
            load=load,
            files=repr([stated, [image.stat().st_size for image in self.images]]),
        )


def read_patch_table(path: Path, pixel_size_um: float | None = None) -> PatchTable:
    """Image paths are absolute, or start at the table's folder."""
    rows = read_table(path, _COLUMNS, {"stains": ()})
    lines: dict[Path, Line] = {}
    for row in rows:
        image = Path(os.path.realpath(path.parent / row.cells["image"].replace("\\", "/")))
        if fault := _fault(row, image, lines):
            raise CervipathError(f"Line {row.line} of {path} {fault}.")
        lines[image] = row.line
    if len({_LABELS[row.cells["label"].lower()] for row in rows}) < 2:
        raise CervipathError(f"{path} needs patches of both labels, 0 and 1. Add the missing kind.")
    return PatchTable(path, rows, list(lines), *_common_size(list(lines), pixel_size_um))


def _fault(row: Row, image: Path, earlier: dict[Path, Line]) -> str | None:
    if row.cells["label"].lower() not in _LABELS:
        return f"has the label '{row.cells['label']}'. Use 1 for a lesion and 0 for the rest"
    if not row.cells["patient"]:
        return "has no patient. Give one, or the slide's name if there is one slide for each patient"
    if not os.path.isfile(image):  # noqa: PTH113 (Path raises on a name too long)
        return f"names {image}, which is not a file. Paths start at the table's folder"
    if image in earlier:
        return f"repeats the image on line {earlier[image]}. Remove one of them"
    return None


def _common_size(images: list[Path], supplied_um: float | None) -> tuple[float, int]:
    sides, pixel_sizes = [], []
    for path in images:
        with open_slide(path, supplied_um) as image:
            sides.append((image.width * image.pixel_width_um, image.height * image.pixel_height_um))
            pixel_sizes.append(image.pixel_size_um)
    fields = np.array(sides)
    field_um, pixel_um = np.median(fields), round(float(np.median(pixel_sizes)), 4)
    odd = int(np.abs(fields - field_um).max(axis=1).argmax())
    if np.abs(fields[odd] / field_um - 1).max() > _SIZE_TOLERANCE:
        raise CervipathError(
            f"{images[odd]} covers {fields[odd, 0]:.0f} by {fields[odd, 1]:.0f} µm, but a patch is a "
            f"square of {field_um:.0f} µm. Cut all patches to one size, as `cervipath patches extract` does."
        )
    patch_px = round(field_um / pixel_um)
    if not SMALLEST_PATCH_PX <= patch_px <= LARGEST_PATCH_PX:
        raise CervipathError(
            f"The images are {patch_px} px wide, and a patch has {SMALLEST_PATCH_PX} to {LARGEST_PATCH_PX}. "
            "Cut patches from slides with `cervipath patches extract`."
        )
    return pixel_um, patch_px


def _stains(row: Row, path: Path) -> Stains | None:
    if not (text := row.cells.get("stains")):
        return None
    try:
        numbers = np.array(text.split(), float).reshape(8)
        return Stains.of(numbers[:6].reshape(2, 3).T, numbers[6:])
    except ValueError as error:
        raise CervipathError(
            f"Line {row.line} of {path} has stains that `extract` did not write. Empty that cell."
        ) from error
