"""A graded slide as one HTML page that needs no other file: the content of `report.html`."""

from collections import Counter
from typing import NamedTuple

from cervipath.domain.assessment import Finding
from cervipath.domain.result import SlideResult
from cervipath.domain.tissue import Tissue, tissue_named
from cervipath.reports.chart import make_chart
from cervipath.reports.colors import Color
from cervipath.reports.frames import Frame, frame_about, frame_around, tissue_groups, worst_pieces_first
from cervipath.reports.pages import render_page
from cervipath.reports.pictures import Illustrator, Picture
from cervipath.reports.record import result_record
from cervipath.slides.slide import Slide

_MOST_CLOSE_UPS = 5
_MOST_ENLARGED_GROUPS = 3
_CLOSE_UP_ASPECT = 1.5


class CloseUp(NamedTuple):
    picture: Picture
    finding: Finding | None


class ClassArea(NamedTuple):
    name: str
    color: Color
    mm2: float


def result_report(result: SlideResult, slide: Slide) -> str:
    illustrator = Illustrator(result, slide)
    groups = tissue_groups(result)
    whole = frame_around(result, groups)
    # Tissue scattered over a mostly empty slide is too small to read in the first picture.
    parts = [frame_around(result, [group]) for group in groups[:_MOST_ENLARGED_GROUPS]]
    small = [part for part in parts if max(part.width, part.height) < max(whole.width, whole.height) / 3]
    close_ups = [
        CloseUp(illustrator.close_up(frame, finding), finding) for frame, finding in _close_up_frames(result)
    ]
    return render_page(
        "report.html",
        record=result_record(result),
        findings=result.findings,
        pieces=worst_pieces_first(result),
        counts=Counter(finding.grade for finding in result.findings),
        overview=illustrator.overview(whole),
        enlarged=[illustrator.overview(part) for part in small],
        close_ups=close_ups,
        chart=make_chart(result.assessment.profiles, [c.finding for c in close_ups if c.finding]),
        areas=_class_areas(result),
    )


def _close_up_frames(result: SlideResult) -> list[tuple[Frame, Finding | None]]:
    """The worst findings, each place once. With no finding, a sample of the measured epithelium."""

    def about(x_um: float, y_um: float, thickness_um: float | None) -> Frame:
        height = min(max(2 * (thickness_um or 0), 400), 1000)
        return frame_about(result, x_um, y_um, height * _CLOSE_UP_ASPECT, height)

    frames: list[tuple[Frame, Finding | None]] = []
    for finding in result.findings:
        if not any(frame.holds(finding.x_um, finding.y_um) for frame, _ in frames):
            frames.append((about(finding.x_um, finding.y_um, finding.thickness_um), finding))
            if len(frames) == _MOST_CLOSE_UPS:
                break
    if not frames and result.assessment.profiles:
        longest = max(result.assessment.profiles, key=lambda profile: len(profile.x_um))
        middle = len(longest.x_um) // 2
        frames.append((about(longest.x_um[middle], longest.y_um[middle], longest.thickness_um[middle]), None))
    return frames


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
