"""A pathologist's annotations as a label map, and what to say of those that are no outline."""

import warnings
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
import shapely
from numpy.typing import NDArray

from cervipath.domain.assessment import Grade
from cervipath.domain.margins import margin_named
from cervipath.domain.tissue import SKIPPED, Tissue
from cervipath.slides.annotations import Annotation, polygons_in
from cervipath.slides.slide import Slide
from cervipath.support.errors import CervipathError, CervipathWarning

LESIONS = Tissue.HSIL, Tissue.LSIL
_WIDEST_SLIT_UM = 15
_SUBPIXEL_BITS = 4

Labels = NDArray[np.uint8]


class Outline(NamedTuple):
    geometry: shapely.Geometry
    tissue: Tissue


class Unused(NamedTuple):
    kind: str
    may_be_lesion: bool


def sorted_out(slide: Slide, annotations: Sequence[Annotation]) -> tuple[list[Outline], list[Unused]]:
    """Returns the outlines, and the other annotations apart from margins."""
    usable, unused, frame = [], [], shapely.box(0, 0, slide.width, slide.height)
    for each in annotations:
        name, is_lesion = each.class_name or "(no class)", each.tissue in LESIONS
        if margin_named(each.class_name):
            continue
        if each.tissue is None:
            unused.append(Unused(name, each.geometry.area > 0 and not name.endswith("*")))
        elif not each.geometry.area:
            unused.append(Unused(f"{name} points or lines", is_lesion))
        elif not shapely.make_valid(each.geometry).intersection(frame).area:
            unused.append(Unused(f"{name} outside its {slide.width} x {slide.height} px", is_lesion))
        else:
            usable.append(Outline(each.geometry, each.tissue))
    return usable, unused


def check_unused(slide: Slide, unused: Sequence[Unused], grade: Grade) -> tuple[str, ...]:
    """Warns of them and returns the warning, but refuses a grade that one of them could make worse."""
    if not unused:
        return ()
    listing = ", ".join(f"{kind} ({n})" for kind, n in Counter(each.kind for each in unused).most_common())
    if grade != Grade.HSIL and any(each.may_be_lesion for each in unused):
        raise CervipathError(
            f"{slide.name} has annotations that cannot be graded, and may mark a lesion: {listing}. Make "
            "each an outline on this image, of a class such as HSIL, LSIL or Ignore*, or delete it."
        )
    message = f"In {slide.name}, these annotations were not graded: {listing}."
    warnings.warn(message, CervipathWarning, stacklevel=3)
    return (message,)


def draw(slide: Slide, outlines: Sequence[Outline], shape: tuple[int, ...], cell_um: float) -> Labels:
    """Returns their map. Where they overlap, the smaller wins, and of two the same size, the worse."""
    labels = np.full(shape, SKIPPED, np.uint8)
    scale = np.array([slide.pixel_width_um, slide.pixel_height_um]) / cell_um
    frame = shapely.box(0, 0, slide.width, slide.height)
    for geometry, tissue in sorted(
        outlines, key=lambda each: (each.geometry.area, each.tissue), reverse=True
    ):
        for part in polygons_in(shapely.make_valid(geometry).intersection(frame)):
            rings = [shapely.get_coordinates(ring) * scale - 0.5 for ring in shapely.get_rings(part)]
            corners = [np.rint(ring * 2**_SUBPIXEL_BITS).astype(np.int32) for ring in rings]
            cv2.fillPoly(labels, corners, (int(tissue),), shift=_SUBPIXEL_BITS)
    if outlines:
        _close_slits(labels, square(_WIDEST_SLIT_UM, cell_um))
    return labels


def square(wider_than_um: float, cell_um: float) -> NDArray[np.uint8]:
    return np.ones((round(wider_than_um / cell_um + 1) | 1,) * 2, np.uint8)


def _close_slits(labels: Labels, window: NDArray[np.uint8]) -> None:
    """Outlines drawn side by side never quite meet, and the slit between would pass for a base."""
    blank = labels == SKIPPED
    slits = blank & (cv2.morphologyEx(blank.view(np.uint8), cv2.MORPH_OPEN, window) == 0)
    labels[slits] = cv2.erode(labels, window)[slits]
