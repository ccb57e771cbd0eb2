"""The last steps of grading, whether by a model or from outlines, and of measuring."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from cervipath.domain.margins import margin_named
from cervipath.domain.result import SlideResult
from cervipath.reports.grades.slide_folder import write_slide_folder
from cervipath.reports.reviewed import reviewed_result
from cervipath.results.objects import result_objects
from cervipath.results.record import result_record
from cervipath.slides.annotations import Annotation, for_report
from cervipath.slides.opening import PathLike
from cervipath.slides.slide import Slide


def finish(
    result: SlideResult, slide: Slide, annotations: Sequence[Annotation], out: PathLike | None
) -> SlideResult:
    """Adds the margins and the slide's warnings, and writes the folder."""
    drawn = for_report(annotations, slide)
    # A margin that lies off the image is kept, so that it is reported as not assessed.
    drawn += [each for each in annotations if margin_named(each.class_name) and each not in drawn]
    result = replace(result, warnings=(*slide.warnings, *result.warnings))
    if drawn:
        margins = reviewed_result(result_record(result), result_objects(result), drawn, None).margins
        result = replace(result, margins=tuple(margins))
    if out is not None:
        write_slide_folder(Path(out), result, slide, drawn)
    return result
