"""Taking a slide's pictures: overviews, the whole of each finding, and fields of it in cell detail."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from cervipath.domain.assessment import Finding
from cervipath.domain.result import SlideResult
from cervipath.results.finding_cells import finding_cells
from cervipath.results.looks import Looks
from cervipath.results.pictures import Picture, detail_um, map_picture, slide_picture
from cervipath.results.windows import Window, tissue_groups, window_about, window_around
from cervipath.slides.slide import Slide
from cervipath.support.threads import map_in_threads

MOST_FIELDS = 5
_MOST_FURTHER, _MOST_ENLARGED_GROUPS = 7, 3
_ASPECT = 4 / 3
_FIELD_UM = 360
_WHOLE_PX, _WHOLE_IN_DETAIL_PX, _OVERVIEW_PX = 900, 1400, 1500


@dataclass
class Plate:
    finding: int
    """Its number, or 0 for a sample of the epithelium."""
    window: Window
    fields: list[Window]
    """Where to look closely."""
    pictures: list[Picture] = field(default_factory=list)
    """The whole and then, unless that has cell detail, one for each field."""
    tissue_map: Picture | None = None


def overviews(
    result: SlideResult, slide: Slide, looks: Looks, also_shown: Sequence[Window] = ()
) -> list[tuple[Picture, Picture]]:
    """Returns the whole slide with its map, and then any parts with findings that are too small to read."""
    groups, pinned = tissue_groups(result), [*looks.places, *looks.examples]
    whole = window_around(result, [*groups, *also_shown])
    parts = [window_around(result, [group]) for group in groups[:_MOST_ENLARGED_GROUPS]]
    small = [
        part
        for part in parts
        if max(part.width, part.height) < max(whole.width, whole.height) / 3
        and any(part.holds(each.x_um, each.y_um) for each in pinned)
    ]
    return [
        (slide_picture(slide, each, _OVERVIEW_PX), map_picture(result, each, _WHOLE_PX))
        for each in (whole, *small)
    ]


def plates(result: SlideResult, slide: Slide, looks: Looks) -> list[Plate]:
    """Returns those of the first places, the examples and a few more, or else of a sample of epithelium."""
    further = sorted(looks.rest, key=lambda each: each is not result.deciding_finding)[:_MOST_FURTHER]
    planned = [_plan(result, each) for each in (*looks.places, *looks.examples, *further)] or _sample(result)
    for plate in planned[len(looks.places) :]:
        del plate.fields[1:]
    return list(map_in_threads(lambda each: _with_pictures(each, result, slide), planned))


def _fits_in_detail(window: Window, slide: Slide) -> bool:
    return max(window.width, window.height) <= _WHOLE_IN_DETAIL_PX * detail_um(slide)


def _with_pictures(plate: Plate, result: SlideResult, slide: Slide) -> Plate:
    if _fits_in_detail(plate.window, slide):
        plate.pictures = [slide_picture(slide, plate.window, _WHOLE_IN_DETAIL_PX)]
    else:
        plate.pictures = [slide_picture(slide, plate.window, _WHOLE_PX)]
        plate.pictures += [slide_picture(slide, each, _WHOLE_IN_DETAIL_PX) for each in plate.fields]
    plate.tissue_map = map_picture(result, plate.window, _WHOLE_PX // 2)
    return plate


def _field_about(result: SlideResult, x_um: float, y_um: float) -> Window:
    return window_about(result, x_um, y_um, _FIELD_UM, _FIELD_UM / _ASPECT)


def _plan(result: SlideResult, finding: Finding) -> Plate:
    points = np.vstack([*finding.outlines_um, [finding.x_um, finding.y_um]])
    low, high = points.min(axis=0), points.max(axis=0)
    width, height = (1.1 * (high - low) + max(160, min(finding.thickness_um or 0, 500))).tolist()
    width = max(width, height * _ASPECT, 1.6 * _FIELD_UM)
    x_um, y_um = ((low + high) / 2).tolist()
    window = window_about(result, x_um, y_um, width, width / _ASPECT)
    return Plate(finding.number, window, _fields(result, finding))


def _fields(result: SlideResult, finding: Finding) -> list[Window]:
    """On its most suspect point, and then on the fullest of the rest."""
    box, cells = finding_cells(result, finding)
    places = (np.argwhere(cells)[:, ::-1] + box[:2] + 0.5) * result.label_size_um
    fields, least = [_field_about(result, finding.x_um, finding.y_um)], max(10, len(places) / 40)
    while len(fields) < MOST_FIELDS:
        places = places[((places < fields[-1][:2]) | (places > fields[-1][2:])).any(axis=1)]
        squares = (places // (_FIELD_UM / _ASPECT)).astype(int) @ (1, 1 << 20)
        names, counts = np.unique(squares, return_counts=True)
        if counts.max(initial=0) < least:
            break
        fields.append(_field_about(result, *places[squares == names[counts.argmax()]].mean(axis=0).tolist()))
    return fields


def _sample(result: SlideResult) -> list[Plate]:
    if not result.assessment.profiles:
        return []
    longest = max(result.assessment.profiles, key=lambda profile: len(profile.x_um))
    x_um, y_um = (float(each[len(each) // 2]) for each in (longest.x_um, longest.y_um))
    window = window_about(result, x_um, y_um, 2 * _FIELD_UM, 2 * _FIELD_UM / _ASPECT)
    return [Plate(0, window, [_field_about(result, x_um, y_um)])]
