"""The last steps of grading, whether by a model or from outlines, and of measuring."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from cervipath.domain.margins import is_missed_hsil
from cervipath.domain.result import SlideResult
from cervipath.reports.grades.slide_folder import write_slide_folder
from cervipath.results.objects import result_objects
from cervipath.results.record import result_record
from cervipath.review.case import review_case
from cervipath.review.drawn import bearing_on_report
from cervipath.review.log import Review
from cervipath.review.slide import fresh_facts
from cervipath.slides.annotations import Annotation, for_report
from cervipath.slides.opening import PathLike
from cervipath.slides.slide import Slide


def finish(
    result: SlideResult, slide: Slide, annotations: Sequence[Annotation], out: PathLike | None
) -> SlideResult:
    """Adds the margins and the slide's warnings, and writes the folder."""
    on_image = for_report(annotations, slide)
    # A margin that cannot be measured is kept, so that it is reported as not assessed.
    drawn = [
        each
        for each in bearing_on_report(annotations)
        if each in on_image or not is_missed_hsil(each.class_name)
    ]
    result = replace(result, warnings=(*slide.warnings, *result.warnings))
    if drawn:
        facts = fresh_facts(result_record(result), result_objects(result), drawn, Review())
        (margins,) = review_case(facts.name, [facts]).margins.of_slides
        result = replace(result, margins=tuple(margins))
    if out is not None:
        write_slide_folder(Path(out), result, slide, drawn)
    return result
