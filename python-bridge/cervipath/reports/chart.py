"""The chart of high-grade change and thickness along the epithelium, as SVG geometry."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cervipath.domain.assessment import Finding, Profile
from cervipath.reports.pictures import round_below
from cervipath.reports.pins import Pin

_WIDTH = 960
_LABEL_SPACING = 58
_PIN_WIDTH, _PIN_ROWS = 32, 3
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

    piece_starts: list[tuple[int, int]] = []
    for index, profile in enumerate(profiles):
        x, is_first = round(across[index][0]), index == 0 or profiles[index - 1].piece != profile.piece
        if is_first and (not piece_starts or piece_starts[-1][0] + _LABEL_SPACING < x < _WIDTH - 30):
            piece_starts.append((x, profile.piece))

    bar_um = round_below(_WIDTH / scale / 6)
    return Chart(
        width=_WIDTH,
        epithelium="".join(f"M{x[0]:.1f} 0V1H{x[-1]:.1f}V0Z" for x in across),
        high_grade="".join(map(_area, across, (p.height for p in profiles))),
        thickness="".join(map(_area, across, (p.thickness_um / thickest_um for p in profiles))),
        thickest_um=thickest_um,
        scale_bar_um=bar_um,
        scale_bar=round(bar_um * scale, 1),
        piece_starts=piece_starts,
        findings=_pins(profiles, np.concatenate(across), findings),
    )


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
    """Each finding that lies on measured epithelium, at the nearest sample that rises about as high."""
    places = np.concatenate([profile.x_um + 1j * profile.y_um for profile in profiles])
    heights = np.concatenate([profile.height for profile in profiles])
    pins: list[Pin] = []
    for finding in findings:
        away_um = np.abs(places - complex(finding.x_um, finding.y_um))
        away_um[heights < 0.8 * (finding.involvement or 0)] = np.inf
        if away_um.min() < (finding.thickness_um + finding.length_um if finding.thickness_um else _NEAR_UM):
            x = round(across[away_um.argmin()])
            free = [
                row for row in range(_PIN_ROWS) if all(p.y != row or abs(p.x - x) > _PIN_WIDTH for p in pins)
            ]
            pins += [Pin(finding, x, row) for row in free[:1]]
    return pins
