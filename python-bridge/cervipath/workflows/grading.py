"""Grading one slide."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from cervipath.domain.result import Provenance, SlideResult
from cervipath.slides.annotations import Annotation, annotation_file, read_annotations
from cervipath.slides.opening import PathLike
from cervipath.slides.slide import Slide
from cervipath.support.errors import CervipathError, CervipathWarning
from cervipath.support.progress import Progress, no_progress
from cervipath.support.version import __version__
from cervipath.tissue_maps.assessing import assess
from cervipath.tissue_maps.model import TissueModel, check_colours, check_fit
from cervipath.workflows.finishing import finish
from cervipath.workflows.inputs import loaded, opened
from cervipath.workflows.tissue_models import load_classifier

_COARSEST_RELATIVE_PIXEL = 1.8


def grade_slide(
    slide: Slide | PathLike,
    classifier: TissueModel | PathLike,
    *,
    out: PathLike | None = None,
    pixel_size_um: float | None = None,
    annotations: Sequence[Annotation] | None = None,
    progress: Progress = no_progress,
) -> SlideResult:
    """Grade a slide. With `out`, write its report and evidence into that folder too.

    Margins are measured if `annotations` has any or, by default, `<stem>.geojson` beside the slide.
    """
    model = loaded(classifier, load_classifier)
    check_fit(model)
    with opened(slide, pixel_size_um, model.notes.get("icc", False)) as source:
        check_resolution(source, model)
        check_colours(source, model)
        labels, assessment = assess(source, model, progress)
        frame = source.width, source.height, source.pixel_width_um, source.pixel_height_um
        provenance = replace(provenance_of(model), is_training_slide=model.has_learnt_from(source))
        result = SlideResult(source.name, *frame, labels, model.cell_size_um, assessment, provenance)
        if annotations is None:
            annotations = () if isinstance(slide, Slide) else margins_beside(Path(slide), source)
        return finish(result, source, annotations, out)


def margins_beside(image: Path, slide: Slide) -> Sequence[Annotation]:
    """A model needs no annotations, so a file that cannot be read costs only the margins."""
    try:
        return read_annotations(file) if (file := annotation_file(image)) else ()
    except CervipathError as error:
        slide.warnings.append(f"No margin was measured. {error}")
        warnings.warn(slide.warnings[-1], CervipathWarning, stacklevel=2)
        return ()


def check_resolution(slide: Slide, classifier: TissueModel) -> None:
    """Refuses a slide whose pixels are too coarse for the model."""
    if slide.pixel_size_um > _COARSEST_RELATIVE_PIXEL * classifier.pixel_size_um:
        raise CervipathError(
            f"{slide.name} has pixels of {slide.pixel_size_um:.3g} µm, too coarse for a classifier "
            f"of {classifier.pixel_size_um:.3g} µm. If that is wrong, give the right "
            "one with --pixel-size force:UM, or in QuPath's Image tab. Otherwise scan it at 10x or more."
        )


def provenance_of(classifier: TissueModel) -> Provenance:
    return Provenance(
        classifier_name=classifier.name,
        classifier_sha256=classifier.sha256,
        recipe=classifier.notes.get("recipe"),
        classes=classifier.class_names,
        classifier_pixel_size_um=classifier.pixel_size_um,
        step=classifier.grading_step,
        synthetic=classifier.notes.get("synthetic", False),
        version=__version__,
        training_slides=classifier.training_prints,
    )
