"""Making one finding of each lesion, and putting findings in the order in which to look."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import shapely

from cervipath.domain.assessment import UNREAD, Finding, Grade, Polyline, Reason

_TOUCHING_UM = 6
"""Outlines join the middles of cells, so those of neighbours lie about this far apart."""


def shape_of(finding: Finding) -> shapely.Geometry:
    """Returns all that a finding outlines, grown until it meets its neighbours."""
    parts = [
        shapely.make_valid(shapely.polygons(each)) if len(each) > 2 else shapely.multipoints(each).convex_hull
        for each in finding.outlines_um
    ]
    return shapely.union_all(shapely.buffer(parts, _TOUCHING_UM / 2, quad_segs=1))


def extent_um(outlines: Sequence[Polyline]) -> float:
    """Returns the longer side of the least rectangle round the outlines."""
    corners = shapely.get_coordinates(shapely.oriented_envelope(shapely.multipoints(np.vstack(outlines))))
    return float(np.hypot(*np.diff(corners, axis=0).T).max(initial=0))


def merge_findings(findings: Sequence[Finding]) -> list[Finding]:
    """Returns one finding for each set that touch. Low-grade change mostly within a lesion is part of it."""
    lesions = _merged([each for each in findings if each.is_flagged])
    return lesions + merge_mild([each for each in findings if not each.is_flagged], lesions)


def merge_mild(findings: Sequence[Finding], lesions: Sequence[Finding]) -> list[Finding]:
    """Returns the stretches of low-grade change that lie mostly outside the lesions."""
    flagged = shapely.union_all([shape_of(each) for each in lesions])
    return _merged([each for each in findings if share_within(each, flagged) < 0.5])


def as_one_unread(gaps: Sequence[Finding]) -> list[Finding]:
    """Returns a slide's unread tissue as one finding, with its commonest reason and all of its length."""
    if not gaps:
        return []
    gaps, lengths = sorted(gaps, key=lambda each: -each.length_um), Counter[Reason]()
    for each in gaps:
        lengths[each.reason] += round(each.length_um)
    lead = next(each for each in gaps if each.reason == lengths.most_common(1)[0][0])
    others = tuple(each.outline_um for each in gaps if each is not lead)
    return [replace(lead, length_um=math.fsum(each.length_um for each in gaps), other_outlines_um=others)]


def in_order(findings: Sequence[Finding]) -> list[Finding]:
    """Returns them numbered: suspects, their repeats on other levels, unread tissue, and low-grade change.

    Among suspects, measured HSIL comes first, and then the score decides.
    """

    def turn(each: Finding) -> tuple[float, ...]:
        group = not each.is_flagged, each.reason in UNREAD, each.is_repeat, each.grade.rank
        return *group, -(each.suspicion or 0), -(each.involvement or 0), -each.length_um

    return [replace(each, number=number) for number, each in enumerate(sorted(findings, key=turn), 1)]


def share_within(finding: Finding, area: shapely.Geometry) -> float:
    """Returns how much of a finding lies in the area."""
    return 0 if area.is_empty else (shape := shape_of(finding)).intersection(area).area / shape.area


def precedence(finding: Finding) -> tuple[int, float, bool, float]:
    """Returns a key by which the finding that should name a lesion sorts first."""
    return (
        finding.grade.rank,
        -(finding.involvement or 0),
        finding.reason == Reason.NOT_BENIGN,
        -finding.length_um,
    )


def _merged(findings: Sequence[Finding]) -> list[Finding]:
    shapes = np.array([shape_of(each) for each in findings], object)
    groups = {index: [index] for index in range(len(findings))}
    for one, other in shapely.STRtree(shapes).query(shapes, "intersects").T.tolist():
        # Two scored places that touch were parted on purpose, at a dip in the score.
        are_places = findings[one].suspicion is not None and findings[other].suspicion is not None
        if groups[one] is not groups[other] and not are_places:
            joined = groups[one] + groups[other]
            groups |= dict.fromkeys(joined, joined)
    return [
        _joined([findings[index] for index in group], shapes[group])
        for index, group in groups.items()
        if index == group[0]
    ]


def _joined(members: list[Finding], shapes: np.ndarray) -> Finding:
    """Its grade, reason, involvement and thickness are all one member's. It opens on the most suspect."""
    lead = min(members, key=precedence)
    if len(members) == 1:
        return lead
    parts = sorted(shapely.get_parts(shapely.union_all(shapes)), key=lambda each: -each.area)
    outlines = [shapely.get_coordinates(each.exterior.simplify(_TOUCHING_UM / 2))[:-1] for each in parts]
    length_um = max(extent_um(outlines), *(each.length_um for each in members))
    opening = max(members, key=lambda each: (each.suspicion or 0, each is lead))
    return replace(
        lead,
        x_um=opening.x_um,
        y_um=opening.y_um,
        length_um=length_um,
        outline_um=outlines[0],
        other_outlines_um=tuple(outlines[1:]),
        suspicion=opening.suspicion,
        gland_depth_um=max(filter(None, (each.gland_depth_um for each in members)), default=None),
        focus_um=lead.length_um if lead.is_flagged and 2 * lead.length_um < length_um else None,
        surface_um=math.fsum(each.surface_um for each in members if each.grade == Grade.HSIL),
    )
