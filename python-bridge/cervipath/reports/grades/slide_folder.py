"""Writing a graded slide's folder, and rendering its report again from what the folder holds."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import orjson
import shapely

from cervipath.domain.result import SlideResult
from cervipath.reports.evaluation.age import evaluation_state
from cervipath.reports.grades.report import Place, slide_report
from cervipath.results.colors import MAP_PALETTE
from cervipath.results.folder_names import REPORT_FILE, RESULT_FILE
from cervipath.results.label_image import write_label_image
from cervipath.results.objects import OBJECTS_FILE, distance_objects, result_objects
from cervipath.results.picture_files import PICTURES_FILE, take_pictures, write_pictures
from cervipath.results.receipts import FAILURE_FILE
from cervipath.results.record import encodable, result_record
from cervipath.results.slide_folder import check_same_method, read_record, stored_pictures
from cervipath.results.windows import Window
from cervipath.review.case import CaseReview, review_case
from cervipath.review.drawn import DRAWN_FILE, drawn_objects
from cervipath.review.folder import read_facts, read_review
from cervipath.review.log import MALFORMED, Review
from cervipath.review.slide import fresh_facts
from cervipath.slides.annotations import Annotation
from cervipath.slides.slide import Slide
from cervipath.support.errors import CervipathError
from cervipath.support.files import replacing, write_atomically

SLIDE_FILES = (RESULT_FILE, REPORT_FILE, PICTURES_FILE, OBJECTS_FILE, "labels.tif", DRAWN_FILE)


def write_slide_folder(
    folder: Path, result: SlideResult, slide: Slide, drawn: Sequence[Annotation] = ()
) -> None:
    """`drawn` holds the margins and the added lesions."""
    check_same_method(folder / RESULT_FILE, result.provenance.method)
    pixel_um = np.array([result.pixel_width_um, result.pixel_height_um] * 2)
    around_drawn = [Window(*(each.geometry.bounds * pixel_um).tolist()) for each in drawn]
    pictures, objects, record = (
        take_pictures(result, slide, around_drawn),
        result_objects(result),
        result_record(result),
    )
    case = review_case(record["slide"], [fresh_facts(record, objects, drawn, read_review(folder))])
    report = slide_report(record, objects, pictures, case)
    objects["features"] += distance_objects(
        result, [each for each in case.margins.of_slides[0] if each.gap_um]
    )
    evaluation_state(folder.parent)
    with replacing(folder / RESULT_FILE) as scratch:
        scratch.write_bytes(orjson.dumps(record))
        (folder / RESULT_FILE).unlink(missing_ok=True)
        write_pictures(folder / PICTURES_FILE, pictures)
        write_atomically(folder / REPORT_FILE, report)
        write_atomically(folder / OBJECTS_FILE, orjson.dumps(objects))
        write_label_image(
            folder / "labels.tif", result.labels, result.labels.shape, result.label_size_um, MAP_PALETTE
        )
        (folder / DRAWN_FILE).unlink(missing_ok=True)
        if drawn:
            write_atomically(folder / DRAWN_FILE, drawn_objects(drawn))
        (folder / FAILURE_FILE).unlink(missing_ok=True)


def write_report(
    folder: Path,
    place: Place | None = None,
    within: tuple[CaseReview, int] | None = None,
    review: Review | None = None,
) -> None:
    """Renders the slide's report from its stored result. A folder with no grade or no pictures is left.

    `within` is its case and its index there. Without that it is seen alone, with `review` or its own.
    """
    if "grade" not in (record := read_record(folder)) or not (pictures := stored_pictures(folder)):
        return
    if not within:
        facts = read_facts(folder, record)
        within = review_case(facts.name, [replace(facts, review=review or facts.review)]), 0
    place = place and place._replace(case=place.case and encodable(place.case))
    try:
        objects = orjson.loads((folder / OBJECTS_FILE).read_bytes())
        report = slide_report(record, objects, pictures, *within, place)
    except (OSError, LookupError, ArithmeticError, shapely.errors.ShapelyError, *MALFORMED) as error:
        raise CervipathError(
            f"Cannot draw the report in {folder} ({error!r}). Grade the slide again."
        ) from error
    write_atomically(folder / REPORT_FILE, report)


def add_warning(folder: Path, message: str) -> None:
    """Adds it to a finished result, whose report is then to be written again."""
    if "error" not in (record := read_record(folder)):
        warnings = [*record.get("warnings", ()), encodable(message)]
        write_atomically(folder / RESULT_FILE, orjson.dumps(record | {"warnings": warnings}))
