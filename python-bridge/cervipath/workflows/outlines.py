"""Grading a pathologist's own outlines, with no classifier."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from cervipath.domain.result import Method, Provenance, SlideResult
from cervipath.domain.tissue import SKIPPED, SQUAMOUS, Tissue
from cervipath.grading.rule import grade_label_map
from cervipath.slides.annotations import Annotation
from cervipath.slides.opening import PathLike
from cervipath.slides.slide import Slide
from cervipath.slides.tissue_mask import find_tissue
from cervipath.support.errors import CervipathError
from cervipath.support.version import __version__
from cervipath.workflows.drawing import Labels, check_unused, draw, sorted_out, square
from cervipath.workflows.finishing import finish

_CELL_UM = 3.0
_WIDEST_RIM_UM = 60


def grade_outlines(
    slide: Slide, annotations: Sequence[Annotation], *, out: PathLike | None = None
) -> SlideResult:
    """Grade the outlined epithelium. Tissue that is not outlined counts as stroma."""
    usable, unused = sorted_out(slide, annotations)
    extent = slide.extent(_CELL_UM)
    labels = draw(slide, usable, (extent.height, extent.width), _CELL_UM)
    if not (labels <= max(SQUAMOUS)).any():
        raise CervipathError(
            f"{slide.name} has no outline of squamous epithelium. In QuPath, outline it and give each part "
            f"one of the classes {', '.join(tissue.label for tissue in SQUAMOUS)}."
        )
    _add_stroma(labels, find_tissue(slide).sample(extent, _CELL_UM) > 0)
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
        method=Method.OUTLINES,
    )
    frame = slide.width, slide.height, slide.pixel_width_um, slide.pixel_height_um
    assessment = grade_label_map(labels, _CELL_UM)
    said = check_unused(slide, unused, assessment.grade)
    result = SlideResult(slide.name, *frame, labels, _CELL_UM, assessment, provenance, said)
    return finish(result, slide, annotations, out)


def _add_stroma(labels: Labels, stained: NDArray[np.bool_]) -> None:
    """Except in a thin rim between an outline and the glass: stroma there would hide the surface."""
    bare = stained & (labels == SKIPPED)
    beneath = (bare | (labels > max(SQUAMOUS)) & (labels < Tissue.GLASS)).view(np.uint8)
    thin = bare & (cv2.morphologyEx(beneath, cv2.MORPH_OPEN, square(_WIDEST_RIM_UM, _CELL_UM)) == 0)
    glass = ((labels == Tissue.GLASS) | (labels == SKIPPED) & ~stained).view(np.uint8)
    count, parts = cv2.connectedComponents(thin.view(np.uint8))
    is_rim = np.zeros(count, bool)
    is_rim[parts[thin & (cv2.dilate(glass, np.ones((3, 3), np.uint8)) > 0)]] = True
    labels[bare & ~is_rim[parts]] = Tissue.STROMA
