"""A graded slide as one HTML page that needs no other file: the content of `report.html`."""

from collections.abc import Sequence
from typing import NamedTuple

from cervipath.domain.assessment import Finding, Grade
from cervipath.domain.result import SlideResult
from cervipath.domain.tissue import Tissue, tissue_named
from cervipath.reports.grades.chart import make_chart
from cervipath.reports.grades.pins import pins_on
from cervipath.reports.pages import render_scripted
from cervipath.results.colors import GUIDES, Color
from cervipath.results.gallery import plates
from cervipath.results.looks import Looks, group_findings
from cervipath.results.pictures import detail_um, map_picture, slide_picture, svg_path
from cervipath.results.record import result_record
from cervipath.results.windows import Window, tissue_groups, window_around, worst_pieces_first
from cervipath.slides.slide import Slide

_MOST_ENLARGED_GROUPS = 3
_OVERVIEW_PX = 1500


class ClassArea(NamedTuple):
    name: str
    color: Color
    mm2: float


def result_report(result: SlideResult, slide: Slide, also_shown: Sequence[Window] = ()) -> str:
    looks, groups = group_findings(result.findings), tissue_groups(result)
    whole, pinned = window_around(result, [*groups, *also_shown]), [*looks.places, *looks.examples]
    further_hsil = [each for each in looks.rest if each.grade == Grade.HSIL]
    # Tissue scattered over a mostly empty slide is too small to read in the first picture.
    parts = [window_around(result, [group]) for group in groups[:_MOST_ENLARGED_GROUPS]]
    small = [part for part in parts if max(part.width, part.height) < max(whole.width, whole.height) / 3]
    overviews = [
        (slide_picture(slide, each, _OVERVIEW_PX), map_picture(result, each, 900), pins_on(each, pinned))
        for each in (whole, *(part for part in small if pins_on(part, pinned)))
    ]
    return render_scripted(
        "report.html",
        "viewer.js",
        record=result_record(result),
        findings=result.findings,
        pieces=worst_pieces_first(result),
        grade_of=result.grade_of,
        bold=_on_overview(result, looks),
        overviews=overviews,
        looks=looks,
        deciding=result.deciding_finding,
        plates={each.finding.number if each.finding else 0: each for each in plates(result, slide, looks)},
        detail_um=detail_um(slide),
        outlines=[(each, svg_path(each.outlines_um, "Z")) for each in result.findings],
        low_grade=svg_path(result.assessment.low_grade_outlines, "Z"),
        lines={kind: svg_path(getattr(result.assessment.guides, kind)) for kind in GUIDES},
        chart=make_chart(result.assessment.profiles, [*pinned, *further_hsil]),
        areas=_class_areas(result),
    )


def _on_overview(result: SlideResult, looks: Looks) -> list[Finding]:
    """Returns the findings to outline on the whole slide, where any more would bury the first places."""
    grades = [Grade.HSIL] if result.assessment.low_grade_outlines else [Grade.HSIL, Grade.LSIL]
    return [each for each in result.findings if each in looks.places or each.grade in grades]


def _class_areas(result: SlideResult) -> list[ClassArea]:
    """Under the classifier's own names: three classes know "Other tissue", not "Stroma"."""
    names: dict[Tissue | None, list[str]] = {}
    for name in result.provenance.classes:
        names.setdefault(tissue_named(name), []).append(name.rstrip("*"))
    areas = result.assessment.area_mm2
    return [
        ClassArea(", ".join(names.get(tissue, [tissue.label])), tissue.color, areas.get(tissue, 0))
        for tissue in Tissue
        if tissue != Tissue.GLASS and (tissue in names or areas.get(tissue))
    ]
