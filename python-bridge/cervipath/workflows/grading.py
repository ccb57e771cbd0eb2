"""Grading one slide."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from cervipath.domain.assessment import Reason
from cervipath.domain.names import fingerprint
from cervipath.domain.region import Region
from cervipath.domain.result import Provenance, SlideResult
from cervipath.domain.tissue import SKIPPED, Tissue
from cervipath.grading.rule import Rule, grade_label_map
from cervipath.reports.slide_folder import write_slide_folder
from cervipath.slides.appearance import measure_appearance
from cervipath.slides.opening import PathLike
from cervipath.slides.slide import Slide
from cervipath.slides.tissue_mask import find_tissue
from cervipath.support.errors import CervipathError
from cervipath.support.progress import Progress, no_progress
from cervipath.support.version import __version__
from cervipath.tissue_maps.familiarity import unfamiliarity
from cervipath.tissue_maps.model import TissueModel, check_colours, tissue_table
from cervipath.tissue_maps.tiling import map_probabilities
from cervipath.workflows.inputs import loaded, opened
from cervipath.workflows.tissue_models import load_classifier

_COARSEST_RELATIVE_PIXEL = 1.8
_LEAST_JUDGED_AREA_UM2 = 10_000


def grade_slide(
    slide: Slide | PathLike,
    classifier: TissueModel | PathLike,
    *,
    out: PathLike | None = None,
    pixel_size_um: float | None = None,
    progress: Progress = no_progress,
) -> SlideResult:
    """Grade a slide. With `out`, write its report and evidence into that folder too."""
    classifier = loaded(classifier, load_classifier)
    tissue_of_class = tissue_table(classifier)
    step = classifier.grading_step
    cell_um = classifier.pixel_size_um * step
    with opened(slide, pixel_size_um, classifier.notes.get("icc", False)) as source:
        _check_resolution(source, classifier)
        check_colours(source, classifier)
        labels, votes = _map_tissue(source, classifier, tissue_of_class, step, progress)
        rule = Rule(operating_point=classifier.notes.get("operating_point", Rule.operating_point))
        unfamiliar = _unfamiliarity(source, classifier, labels, cell_um)
        assessment = grade_label_map(labels, cell_um, rule=rule, votes=votes, unfamiliar=unfamiliar)
        frame = source.width, source.height, source.pixel_width_um, source.pixel_height_um
        result = SlideResult(source.name, *frame, labels, cell_um, assessment, _provenance(classifier, step))
        if out is not None:
            write_slide_folder(Path(out), result, source)
    return result


def _map_tissue(
    slide: Slide, classifier: TissueModel, tissue_of_class: NDArray[np.uint8], step: int, progress: Progress
) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
    """The label map and the vote shares, both by `Tissue`."""
    mask = find_tissue(slide)
    votes = map_probabilities(slide, classifier, mask, progress)
    labels = np.where(votes.any(axis=0), votes.argmax(axis=0), SKIPPED).astype(np.uint8)
    stained = mask.sample(Region(0, 0, *labels.shape[::-1]), classifier.pixel_size_um * step) > 0
    if Tissue.STROMA not in tissue_of_class:
        # One ignored class stands for glass and stroma alike, so stain has to tell them apart.
        labels[stained & (labels == Tissue.GLASS)] = Tissue.STROMA
    labels[~stained & (labels != SKIPPED)] = Tissue.GLASS
    return labels, votes


def _unfamiliarity(
    slide: Slide, classifier: TissueModel, labels: NDArray[np.uint8], cell_um: float
) -> Reason | None:
    stride = max(1, min(labels.shape) // 256)
    points_um = (np.argwhere(labels[::stride, ::stride] < Tissue.GLASS)[:, ::-1] * stride + 0.5) * cell_um
    if len(points_um) * (stride * cell_um) ** 2 < _LEAST_JUDGED_AREA_UM2:
        return None
    return unfamiliarity(measure_appearance(slide, points_um), classifier.notes.get("appearance", {}))


def _check_resolution(slide: Slide, classifier: TissueModel) -> None:
    if slide.pixel_size_um > _COARSEST_RELATIVE_PIXEL * classifier.pixel_size_um:
        raise CervipathError(
            f"{slide.name} has pixels of {slide.pixel_size_um:.3g} µm, too coarse for a classifier "
            f"of {classifier.pixel_size_um:.3g} µm. Check its pixel size, or scan it at 10x or more."
        )


def _provenance(classifier: TissueModel, step: int) -> Provenance:
    training_slides = classifier.notes.get("training_slides")
    return Provenance(
        classifier_name=classifier.name,
        classifier_sha256=classifier.sha256,
        recipe=classifier.notes.get("recipe"),
        classes=classifier.class_names,
        classifier_pixel_size_um=classifier.pixel_size_um,
        step=step,
        synthetic=classifier.notes.get("synthetic", False),
        version=__version__,
        training_slides=None if training_slides is None else tuple(map(fingerprint, training_slides)),
    )
