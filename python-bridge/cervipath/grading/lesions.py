"""Merging neighbouring findings, so that each is a lesion or a stretch and not a speck."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import shapely

from cervipath.domain.assessment import UNREAD, Finding, Grade, Reason
from cervipath.grading.thresholds import Rule

_BRIDGE_UM = 5


def merge_findings(findings: Sequence[Finding], rule: Rule) -> list[Finding]:
    """Of one piece. Low-grade change that lies mostly within a lesion is part of it."""
    lesions = _merged([each for each in findings if each.is_flagged], rule.lesion_gap_um)
    flagged = shapely.union_all([_shape(each).buffer(rule.lesion_gap_um / 4) for each in lesions])
    mild = [
        each
        for each in findings
        if not each.is_flagged and 2 * _shape(each).intersection(flagged).area < _shape(each).area
    ]
    return lesions + _merged(mild, rule.low_grade_gap_um)


def in_order(findings: Sequence[Finding]) -> list[Finding]:
    """By grade and then probability, but led by the HSIL that rises highest, and numbered."""
    ordered = sorted(
        findings, key=lambda f: (f.grade.rank, -_probability(f), -(f.involvement or 0), -f.length_um)
    )
    if ordered and ordered[0].grade == Grade.HSIL:
        lead = min(ordered, key=_precedence)
        ordered.sort(key=lambda each: each is not lead)
    return [replace(each, number=number) for number, each in enumerate(ordered, 1)]


def _probability(finding: Finding) -> float:
    """Unread tissue could be anything."""
    return 0.5 if finding.reason in UNREAD else finding.suspicion or 0


def _precedence(finding: Finding) -> tuple[int, float, bool, float]:
    return (
        finding.grade.rank,
        -(finding.involvement or 0),
        finding.reason == Reason.NOT_BENIGN,
        -finding.length_um,
    )


def _shape(finding: Finding) -> shapely.Geometry:
    outline = finding.outline_um
    if len(outline) < 3:
        return shapely.multipoints(outline).convex_hull.buffer(_BRIDGE_UM, 1)
    return shapely.make_valid(shapely.polygons(outline)).buffer(_BRIDGE_UM / 5, 1)


def _merged(findings: Sequence[Finding], gap_um: float) -> list[Finding]:
    shapes = np.array([_shape(each) for each in findings], object)
    groups = {index: [index] for index in range(len(findings))}
    bridges: list[tuple[int, shapely.Geometry]] = []
    pairs = shapely.STRtree(shapes).query(shapes, "dwithin", gap_um).T
    pairs = pairs[pairs[:, 0] < pairs[:, 1]]
    for one, other in pairs[np.argsort(shapely.distance(*shapes[pairs.T]), kind="stable")].tolist():
        if groups[one] is not groups[other]:
            joined = groups[one] + groups[other]
            groups |= dict.fromkeys(joined, joined)
            bridges.append((one, shapely.shortest_line(shapes[one], shapes[other]).buffer(_BRIDGE_UM, 1)))
    return [
        _joined(
            [findings[index] for index in group],
            [*shapes[group], *(b for at, b in bridges if groups[at] is group)],
        )
        for index, group in groups.items()
        if index == group[0]
    ]


def _joined(members: list[Finding], shapes: list[shapely.Geometry]) -> Finding:
    """Its grade, reason, involvement and thickness are all one member's."""
    lead = min(members, key=_precedence)
    if len(members) == 1:
        return lead
    union = shapely.union_all(shapes)
    whole = union if isinstance(union, shapely.Polygon) else union.convex_hull
    corners = shapely.get_coordinates(shapely.oriented_envelope(whole))
    extent_um = float(np.hypot(*np.diff(corners, axis=0).T).max())
    if lead.grade == Grade.HSIL:
        measured_um = math.fsum(each.length_um for each in members if each.grade == Grade.HSIL)
    else:
        measured_um = extent_um
    longest_um = max(each.length_um for each in members if each.grade == lead.grade)
    return replace(
        lead,
        length_um=max(longest_um, min(measured_um, whole.convex_hull.length / 2)),
        outline_um=shapely.get_coordinates(whole.exterior.simplify(_BRIDGE_UM / 2))[:-1],
        suspicion=max((each.suspicion for each in members if each.suspicion is not None), default=None),
        gland_depth_um=max(filter(None, (each.gland_depth_um for each in members)), default=None),
        focus_um=lead.length_um if lead.is_flagged and 2 * lead.length_um < extent_um else None,
    )
