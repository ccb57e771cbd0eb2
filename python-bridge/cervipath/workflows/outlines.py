"""Grading a pathologist's own outlines, with no classifier."""

import warnings
from collections import Counter
from collections.abc import Sequence

import cv2
import numpy as np
import shapely
from numpy.typing import NDArray

from cervipath.domain.assessment import Grade
from cervipath.domain.margins import margin_named
from cervipath.domain.result import Provenance, SlideResult
from cervipath.domain.tissue import SKIPPED, SQUAMOUS, Tissue
from cervipath.grading.rule import grade_label_map
from cervipath.slides.annotations import Annotation, polygons_in
from cervipath.slides.opening import PathLike
from cervipath.slides.slide import Slide
from cervipath.slides.tissue_mask import find_tissue
from cervipath.support.errors import CervipathError, CervipathWarning
from cervipath.support.version import __version__
from cervipath.workflows.finishing import finish

_CELL_UM = 3.0
_WIDEST_SLIT_UM = 15
_WIDEST_RIM_UM = 60
_SUBPIXEL_BITS = 4

Labels = NDArray[np.uint8]


def grade_outlines(
    slide: Slide, annotations: Sequence[Annotation], *, out: PathLike | None = None
) -> SlideResult:
    """Grade the outlined epithelium. Tissue that is not outlined counts as stroma."""
    usable, unused = _sorted_out(slide, annotations)
    labels = _draw(slide, usable)
    if not (labels <= max(SQUAMOUS)).any():
        raise CervipathError(
            f"{slide.name} has no outline of squamous epithelium. In QuPath, outline it and give each part "
            f"one of the classes {', '.join(tissue.label for tissue in SQUAMOUS)}."
        )
    _close_slits(labels)
    _add_stroma(labels, find_tissue(slide).sample(slide.extent(_CELL_UM), _CELL_UM) > 0)
    drawn = {each.tissue for each in annotations} | {Tissue.STROMA}
    provenance = Provenance(
        classifier_name="none (graded from outlines)",
        classifier_sha256="",
        recipe=None,
        classes=tuple(tissue.label for tissue in Tissue if tissue in drawn),
        classifier_pixel_size_um=_CELL_UM,
        step=1,
        synthetic=False,
        version=__version__,
    )
    frame = slide.width, slide.height, slide.pixel_width_um, slide.pixel_height_um
    assessment, said = grade_label_map(labels, _CELL_UM), []
    if unused:
        listing = ", ".join(
            f"{kind} ({count})" for kind, count in Counter(kind for kind, _ in unused).most_common()
        )
        if assessment.grade != Grade.HSIL and any(may_be_lesion for _, may_be_lesion in unused):
            raise CervipathError(
                f"{slide.name} has annotations that cannot be graded, and may mark a lesion: {listing}. Make "
                "each an outline on this image, of a class such as HSIL, LSIL or Ignore*, or delete it."
            )
        said.append(f"In {slide.name}, these annotations were not graded: {listing}.")
        warnings.warn(said[0], CervipathWarning, stacklevel=2)
    result = SlideResult(slide.name, *frame, labels, _CELL_UM, assessment, provenance, tuple(said))
    return finish(result, slide, annotations, out)


def _sorted_out(
    slide: Slide, annotations: Sequence[Annotation]
) -> tuple[list[tuple[shapely.Geometry, Tissue]], list[tuple[str, bool]]]:
    """The outlines, and for each other annotation, what it is and whether it may mark a lesion."""
    usable, unused, frame = [], [], shapely.box(0, 0, slide.width, slide.height)
    for each in annotations:
        name, is_lesion = each.class_name or "(no class)", each.tissue in (Tissue.HSIL, Tissue.LSIL)
        if margin_named(each.class_name):
            continue
        if each.tissue is None:
            unused.append((name, each.geometry.area > 0 and not name.endswith("*")))
        elif not each.geometry.area:
            unused.append((f"{name} points or lines", is_lesion))
        elif each.geometry.envelope.disjoint(frame):
            unused.append((f"{name} outside its {slide.width} x {slide.height} px", is_lesion))
        else:
            usable.append((each.geometry, each.tissue))
    return usable, unused


def _draw(slide: Slide, outlines: list[tuple[shapely.Geometry, Tissue]]) -> Labels:
    """Where outlines overlap, the smaller wins, and of two the same size, the worse."""
    extent = slide.extent(_CELL_UM)
    labels = np.full((extent.height, extent.width), SKIPPED, np.uint8)
    scale = np.array([slide.pixel_width_um, slide.pixel_height_um]) / _CELL_UM
    frame = shapely.box(0, 0, slide.width, slide.height)
    for geometry, tissue in sorted(outlines, key=lambda each: (each[0].area, each[1]), reverse=True):
        for part in polygons_in(shapely.make_valid(geometry).intersection(frame)):
            rings = [shapely.get_coordinates(ring) * scale - 0.5 for ring in shapely.get_rings(part)]
            corners = [np.rint(ring * 2**_SUBPIXEL_BITS).astype(np.int32) for ring in rings]
            cv2.fillPoly(labels, corners, (int(tissue),), shift=_SUBPIXEL_BITS)
    return labels


def _close_slits(labels: Labels) -> None:
    """Outlines drawn side by side never quite meet, and the slit between would pass for a base."""
    blank, square = labels == SKIPPED, _square(_WIDEST_SLIT_UM)
    slits = blank & (cv2.morphologyEx(blank.view(np.uint8), cv2.MORPH_OPEN, square) == 0)
    labels[slits] = cv2.erode(labels, square)[slits]


def _add_stroma(labels: Labels, stained: NDArray[np.bool_]) -> None:
    """Except in a thin rim between an outline and the glass: stroma there would hide the surface."""
    bare = stained & (labels == SKIPPED)
    beneath = (bare | (labels > max(SQUAMOUS)) & (labels < Tissue.GLASS)).view(np.uint8)
    thin = bare & (cv2.morphologyEx(beneath, cv2.MORPH_OPEN, _square(_WIDEST_RIM_UM)) == 0)
    glass = ((labels == Tissue.GLASS) | (labels == SKIPPED) & ~stained).view(np.uint8)
    count, parts = cv2.connectedComponents(thin.view(np.uint8))
    is_rim = np.zeros(count, bool)
    is_rim[parts[thin & (cv2.dilate(glass, np.ones((3, 3), np.uint8)) > 0)]] = True
    labels[bare & ~is_rim[parts]] = Tissue.STROMA


def _square(wider_than_um: float) -> NDArray[np.uint8]:
    return np.ones((round(wider_than_um / _CELL_UM + 1) | 1,) * 2, np.uint8)
