"""The chart of high-grade change and thickness along the epithelium, as SVG geometry."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np
from numpy.typing import NDArray

from cervipath.domain.assessment import Finding, Grade, Profile
from cervipath.reports.grades.pins import Pin
from cervipath.results.pictures import round_below

_WIDTH = 960
_LABEL_SPACING = 58
_PIN_WIDTH = 32
_NEAR_UM = 250


@dataclass(frozen=True)
class Chart:
    """Stretches of epithelium laid end to end. Paths run across in page units, and up from 0 to 1."""

    width: int
    epithelium: str
    high_grade: str
    thickness: str
    thickest_um: float
    scale_bar_um: float
    scale_bar: float
    piece_starts: list[tuple[int, int]]
    """Positions, and the numbers of the pieces that start there."""
    findings: list[Pin]


def make_chart(profiles: Sequence[Profile], findings: Sequence[Finding]) -> Chart | None:
    profiles = sorted(
        (_rightwards(p) for p in profiles if len(p.x_um) > 1), key=lambda p: (p.piece, p.x_um[0])
    )
    if not profiles:
        return None
    lengths = np.array([np.ptp(profile.distance_um) for profile in profiles])
    gap_um = lengths.sum() * min(0.008, 0.15 / len(profiles))
    starts = np.cumsum(lengths + gap_um) - lengths - gap_um
    scale = _WIDTH / (starts[-1] + lengths[-1])
    across = [(p.distance_um - p.distance_um[0] + s) * scale for p, s in zip(profiles, starts, strict=True)]
    thickest_um = 50 * max(1, math.ceil(max(profile.thickness_um.max() for profile in profiles) / 50))

    bar_um = round_below(_WIDTH / scale / 6)
    return Chart(
        width=_WIDTH,
        epithelium="".join(f"M{x[0]:.1f} 0V1H{x[-1]:.1f}V0Z" for x in across),
        high_grade="".join(map(_area, across, (p.height for p in profiles))),
        thickness="".join(map(_area, across, (p.thickness_um / thickest_um for p in profiles))),
        thickest_um=thickest_um,
        scale_bar_um=bar_um,
        scale_bar=round(bar_um * scale, 1),
        piece_starts=_piece_starts(profiles, across),
        findings=_pins(profiles, np.concatenate(across), findings),
    )


def _piece_starts(
    profiles: Sequence[Profile], across: Sequence[NDArray[np.float64]]
) -> list[tuple[int, int]]:
    """Where labels would collide, the longer piece keeps its own."""
    spans: dict[int, list[float]] = {}
    for profile, x in zip(profiles, across, strict=True):
        spans.setdefault(profile.piece, [x[0], 0])[1] = x[-1]
    starts: list[tuple[int, int]] = []
    for piece, (start, _) in sorted(spans.items(), key=lambda each: each[1][0] - each[1][1]):
        if start < _WIDTH - 30 and all(abs(start - x) > _LABEL_SPACING for x, _ in starts):
            starts.append((round(start), piece))
    return sorted(starts)


def _rightwards(profile: Profile) -> Profile:
    """So that the chart reads in the same direction as the picture above it."""
    if profile.x_um[0] <= profile.x_um[-1]:
        return profile
    samples = (-profile.distance_um, profile.x_um, profile.y_um, profile.thickness_um, profile.height)
    return Profile(profile.piece, *(values[::-1] for values in samples))


def _area(across: NDArray[np.float64], values: NDArray[np.float64]) -> str:
    """Where samples share a column the greatest is drawn, so that no peak is lost on a long slide."""
    columns = np.flatnonzero(np.diff(across.astype(int), prepend=-1))
    peaks = np.maximum.reduceat(values, columns).tolist()
    points = "".join(f"L{x:.1f} {y:.3f}" for x, y in zip(across[columns].tolist(), peaks, strict=True))
    return f"M{across[0]:.1f} 0{points}H{across[-1]:.1f}V0Z"


def _pins(profiles: Sequence[Profile], across: NDArray[np.float64], findings: Sequence[Finding]) -> list[Pin]:
    """Returns one for each finding that lies on its own piece's measured epithelium, as HSIL is taken to."""
    places = np.concatenate([profile.x_um + 1j * profile.y_um for profile in profiles])
    heights = np.concatenate([profile.height for profile in profiles])
    pieces = np.concatenate([np.full(len(profile.height), profile.piece) for profile in profiles])
    pins: list[Pin] = []
    for finding in findings:
        away_um = np.where(
            pieces == finding.piece, np.abs(places - complex(finding.x_um, finding.y_um)), np.inf
        )
        reach_um = finding.thickness_um + finding.length_um if finding.thickness_um else _NEAR_UM
        if away_um.min() < (np.inf if finding.grade == Grade.HSIL else reach_um):
            rising_um = np.where(heights >= 0.8 * (finding.involvement or 0), away_um, np.inf)
            x = round(across[(rising_um if rising_um.min() < reach_um else away_um).argmin()])
            taken = {each.y for each in pins if abs(each.x - x) <= _PIN_WIDTH}
            pins.append(Pin(finding, x, next(row for row in count() if row not in taken)))
    return pins
