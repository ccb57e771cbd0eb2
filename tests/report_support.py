"""Pages and listings, with no folder behind them."""

from cervipath.reports.grades.report import slide_report
from cervipath.reports.grades.summary import Stored, listings
from cervipath.results.objects import result_objects
from cervipath.results.picture_files import take_pictures
from cervipath.results.record import result_record
from cervipath.review.case import review_case
from cervipath.review.events import Automatic
from cervipath.review.log import Review, parse_review
from cervipath.review.slide import SlideFacts, fresh_facts


def result_report(result, slide):
    record, objects = result_record(result), result_objects(result)
    case = review_case(result.slide, [fresh_facts(record, objects, [], Review())])
    return slide_report(record, objects, take_pictures(result, slide), case)


def listed(rows):
    """Each row's `reviewed_grade` becomes a review."""
    by = {"reviewer": "A", "time": "2026-03-01T09:30Z", "comment": ""}
    reviews = ({"decisions": [by | {"grade": r.reviewed_grade}] * bool(r.reviewed_grade)} for r in rows)
    return listings(
        [
            Stored(row, SlideFacts(row.slide, parse_review(review), row.grade and Automatic(grade=row.grade)))
            for row, review in zip(rows, reviews, strict=True)
        ]
    )
