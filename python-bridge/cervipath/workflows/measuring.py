"""Measuring one slide with the built-in anatomy model, and grading the lesions outlined on it."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from cervipath.domain.margins import is_missed_hsil
from cervipath.domain.result import Method, SlideResult
from cervipath.domain.tissue import Tissue
from cervipath.grading.outlined import measure_map
from cervipath.review.drawn import added_lesion
from cervipath.slides.annotations import Annotation, annotation_file, read_annotations
from cervipath.slides.opening import PathLike
from cervipath.slides.slide import Slide
from cervipath.support.progress import Progress, no_progress
from cervipath.tissue_maps.assessing import map_tissue
from cervipath.tissue_network.model import anatomy_model
from cervipath.workflows.drawing import LESIONS, check_unused, draw, sorted_out
from cervipath.workflows.finishing import finish
from cervipath.workflows.grading import check_resolution, provenance_of
from cervipath.workflows.inputs import opened


def measure_slide(
    slide: Slide | PathLike,
    *,
    out: PathLike | None = None,
    pixel_size_um: float | None = None,
    annotations: Sequence[Annotation] | None = None,
    progress: Progress = no_progress,
) -> SlideResult:
    """Map a slide's tissue and measure its epithelium. With `out`, write its report and evidence too.

    Lesions and margins come from `annotations` or, by default, `<stem>.geojson` beside the slide.
    With no lesion outlined, the result's `grade` is None.
    """
    model = anatomy_model()
    with opened(slide, pixel_size_um) as source:
        check_resolution(source, model)
        if annotations is None:
            file = None if isinstance(slide, Slide) else annotation_file(Path(slide))
            annotations = read_annotations(file) if file else ()
        # Here a missed lesion is an outline like any other, and so is trimmed before margins are measured.
        annotations = [
            replace(each, class_name=Tissue.HSIL.label) if is_missed_hsil(each.class_name) else each
            for each in annotations
        ]
        outlines, unused = sorted_out(source, annotations)
        mapped, cell_um = map_tissue(source, model, progress), model.cell_size_um
        anatomy = [each for each in outlines if each.tissue not in LESIONS]
        drawn, drawn_anatomy = (
            draw(source, each, mapped.labels.shape, cell_um) for each in (outlines, anatomy)
        )
        found = measure_map(mapped.labels, cell_um, drawn, drawn_anatomy, mapped.unread)
        if not found.is_graded:  # with no grade given, outlined AIS or carcinoma can belie none
            unused = sorted_out(source, [each for each in annotations if not added_lesion(each)])[1]
        result = SlideResult(
            source.name,
            source.width,
            source.height,
            source.pixel_width_um,
            source.pixel_height_um,
            found.labels,
            cell_um,
            found.assessment,
            replace(provenance_of(model), method=Method.MEASUREMENT),
            check_unused(source, unused, found.assessment.grade),
            is_graded=found.is_graded,
            outlined_um=found.outlined_um,
        )
        return finish(result, source, annotations, out)
