"""A graded slide as one HTML page that needs no other file: the content of `report.html`."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from cervipath.domain.assessment import Finding, Grade
from cervipath.domain.tissue import Tissue, tissue_named
from cervipath.reports.grades.chart import make_chart
from cervipath.reports.grades.pins import pins_on
from cervipath.reports.pages import render_scripted
from cervipath.results.colors import GUIDES, Color
from cervipath.results.folder_names import case_report_path
from cervipath.results.looks import Looks, group_findings
from cervipath.results.picture_files import SlidePictures
from cervipath.results.pictures import svg_path
from cervipath.results.record import Record
from cervipath.results.record_check import completed
from cervipath.results.stored_shapes import stored_findings, stored_lines, stored_profiles
from cervipath.review.case import CaseReview


class Place(NamedTuple):
    """Where a slide lies in a results folder, for its links."""

    folder: str
    case: str | None


class ClassArea(NamedTuple):
    name: str
    color: Color
    mm2: float


def slide_report(
    record: Record,
    objects: dict[str, Any],
    pictures: SlidePictures,
    case: CaseReview,
    index: int = 0,
    place: Place | None = None,
) -> str:
    """Returns the page of the case's slide with that index."""
    record, findings = completed(record), stored_findings(record, objects)
    looks, low_grade = group_findings(findings), svg_path(stored_lines(record, objects, "low_grade"), "Z")
    pinned = [*looks.places, *looks.examples]
    further_hsil = [each for each in looks.rest if each.grade == Grade.HSIL]
    return render_scripted(
        "report.html",
        "viewer.js",
        record=record,
        findings=findings,
        by_number={each.number: each for each in findings},
        pieces=sorted(record["pieces"], key=_worst_first),
        bold=_on_overview(findings, looks, is_tinted=bool(low_grade)),
        pictures=pictures,
        overviews=[(*pair, pins_on(pair[0].window, pinned)) for pair in pictures.overviews],
        looks=looks,
        deciding=_deciding(record, findings),
        plates={each.finding: each for each in pictures.plates},
        outlines=[(each, svg_path(each.outlines_um, "Z")) for each in findings],
        low_grade=low_grade,
        lines={kind: svg_path(stored_lines(record, objects, kind)) for kind in GUIDES},
        chart=make_chart(stored_profiles(record), [*pinned, *further_hsil]),
        areas=_class_areas(record),
        case=case,
        slide=case.slides[index],
        margins=case.margins.of_slides[index],
        marks={each.number: each.mark for each in case.slides[index].evidence.findings if each.mark},
        place=place,
        case_report=case_report_path,
    )


def _worst_first(piece: Record) -> tuple[int, float]:
    return Grade(piece["grade"] or Grade.NO_SIL).rank, -piece["area_mm2"]


def _deciding(record: Record, findings: Sequence[Finding]) -> Finding | None:
    """Format 1 listed it first, and did not name it."""
    named = (each for each in findings if each.number == record["deciding_finding"])
    return next(named, None) or next((each for each in findings if each.grade == record["grade"]), None)


def _on_overview(findings: Sequence[Finding], looks: Looks, is_tinted: bool) -> list[Finding]:
    """Returns the findings to outline on the whole slide, where any more would bury the first places."""
    grades = [Grade.HSIL] if is_tinted else [Grade.HSIL, Grade.LSIL]
    return [each for each in findings if each in looks.places or each.grade in grades]


def _class_areas(record: Record) -> list[ClassArea]:
    """Under the classifier's own names: three classes know "Other tissue", not "Stroma"."""
    names: dict[Tissue | None, list[str]] = {}
    for name in record["provenance"]["classes"]:
        names.setdefault(tissue_named(name), []).append(name.rstrip("*"))
    areas = record["area_mm2"]
    return [
        ClassArea(", ".join(names.get(tissue, [tissue.label])), tissue.color, areas.get(tissue.label, 0))
        for tissue in Tissue
        if tissue != Tissue.GLASS and (tissue in names or areas.get(tissue.label))
    ]
