"""Checking a caller's label map and putting it in the rule's terms."""

from collections.abc import Sequence
from numbers import Real

import cv2
import numpy as np
from numpy.typing import ArrayLike

from cervipath.domain.tissue import SKIPPED, Tissue, tissue_named
from cervipath.grading.raster import Image
from cervipath.support.errors import CervipathError

FINEST_UM, COARSEST_UM = 0.05, 25.0
_UNKNOWN = 254


def checked_pixel_size(pixel_size_um: float) -> float:
    size: object = pixel_size_um
    if isinstance(size, bool) or not isinstance(size, Real) or not FINEST_UM <= float(size) <= COARSEST_UM:
        raise CervipathError(
            f"The label map's pixel size is {size!r}. "
            f"Give it in µm per pixel, from {FINEST_UM} to {COARSEST_UM:g}."
        )
    return float(size)


def tissue_map(labels: ArrayLike, classes: Sequence[Tissue | str] | None) -> Image:
    """`Tissue` values, with skipped glass as `SKIPPED`."""
    array = _integers(labels)
    tissues = list(Tissue) if classes is None else _tissues(classes)
    table = np.full(256, _UNKNOWN, np.uint8)
    table[SKIPPED] = SKIPPED
    table[: len(tissues)] = tissues
    if array.min() >= 0 and array.max() <= SKIPPED:
        mapped = cv2.LUT(array.astype(np.uint8, copy=False), table)
        if not (mapped == _UNKNOWN).any():
            return mapped
    unknown = np.setdiff1d(array, [*range(len(tissues)), SKIPPED])
    raise CervipathError(
        f"The label map holds values with no class: {', '.join(map(str, unknown[:8]))}. "
        f"Use 0 to {len(tissues) - 1} and {SKIPPED} for skipped glass, or name every value in `classes`."
    )


def areas_mm2(tissues: Image, pixel_um: float) -> dict[Tissue, float]:
    return {tissue: np.count_nonzero(tissues == tissue.value) * pixel_um**2 / 1e6 for tissue in Tissue}


def _integers(labels: ArrayLike) -> Image:
    try:
        array = np.asarray(labels)
    except ValueError as error:
        raise CervipathError("The label map's rows differ in length. Give a 2D array.") from error
    if array.ndim != 2 or not array.size:
        raise CervipathError(
            f"The label map has shape {array.shape}. Give a 2D array with one class index per pixel."
        )
    if array.dtype.kind not in "iu":
        raise CervipathError(f"The label map holds {array.dtype} values. Give integer class indices.")
    return array


def _tissues(classes: Sequence[Tissue | str]) -> list[Tissue]:
    if isinstance(classes, str | dict | set) or not 0 < len(classes) <= SKIPPED:
        raise CervipathError(
            f"Give `classes` as a list of 1 to {SKIPPED} classes, in the order of the labels."
        )
    found = [each if isinstance(each, Tissue) else tissue_named(str(each)) for each in classes]
    if unknown := [repr(each) for each, tissue in zip(classes, found, strict=True) if tissue is None]:
        raise CervipathError(
            f"Unknown classes: {', '.join(unknown)}. Use {', '.join(tissue.label for tissue in Tissue)}."
        )
    return [tissue for tissue in found if tissue is not None]
