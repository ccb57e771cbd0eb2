"""The cells and fibres of a synthetic biopsy, as tables of ellipses in micrometres."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike, NDArray

from cervipath.domain.tissue import SQUAMOUS, Tissue
from cervipath.phantom.anatomy import GLAND_LINING_UM, GRID_UM, Anatomy, distance_um, smooth_noise

Points = NDArray[np.float64]
Ellipses = NDArray[np.float32]
"""One row each; the columns are the arguments of `_ellipses`."""


@dataclass(frozen=True, eq=False)
class DrawnCells:
    fibres: Ellipses
    squames: Ellipses
    """Squamous cells' cytoplasm. They meet edge to edge, so their radii only weigh their shares."""
    details: Ellipses
    """Nuclei and whatever else is painted on top, lowest first."""


def make_cells(rng: Generator, anatomy: Anatomy) -> DrawnCells:
    squames, nuclei = _squamous_cells(rng, anatomy)
    details = [
        *_stromal_cells(rng, anatomy),
        *(part for wall in anatomy.glands for part in _columnar_cells(rng, wall)),
        _lymphocytes(rng, anatomy),
        _red_cells(rng, _scatter(rng, anatomy.labels == Tissue.ERYTHROCYTES, 1 / 15)),
        *nuclei,
    ]
    return DrawnCells(_fibres(rng, anatomy), squames, np.vstack(details))


def _ellipses(
    centres: Points,
    long_um: ArrayLike,
    short_um: ArrayLike,
    angle: ArrayLike,
    haematoxylin: ArrayLike,
    eosin: ArrayLike,
    opacity: ArrayLike = 1.0,
    rim: ArrayLike = 0.0,
    wave_um: ArrayLike = 0.0,
) -> Ellipses:
    """Radii, stain densities, how much denser the rim is, and how far the long axis waves."""
    columns = (*centres.T, long_um, short_um, angle, haematoxylin, eosin, opacity, rim, wave_um)
    return np.column_stack(np.broadcast_arrays(*columns)).astype(np.float32)


def _scatter(rng: Generator, density: NDArray, per_um2: float) -> Points:
    """Random points, `per_um2` of them where the density map is 1."""
    chosen = np.argwhere(rng.random(density.shape, np.float32) < density * np.float32(per_um2 * GRID_UM**2))
    return (rng.permutation(chosen)[:, ::-1] + rng.random(chosen.shape)) * GRID_UM


def _at(field: NDArray, points: Points) -> NDArray:
    columns, rows = (points / GRID_UM).astype(int).T
    return field[rows, columns]


def _varied(rng: Generator, points: Points, spread: float | NDArray) -> NDArray[np.float64]:
    """A factor about 1 for each point."""
    return np.exp(np.clip(rng.standard_normal(len(points)), -2, 2) * spread)


def _spaced(points: Points, long_um: NDArray, short_um: NDArray, angle: NDArray) -> list[int]:
    """The points left when each in turn claims an ellipse that later ones may not enter."""
    taken = np.zeros(points.max(axis=0, initial=0).astype(int)[::-1] + 1, np.uint8)
    kept = []
    for index, (x, y) in enumerate(points.astype(int).tolist()):
        if not taken[y, x]:
            size = (2 * long_um[index], 2 * short_um[index])
            cv2.ellipse(taken, ((x, y), size, np.degrees(angle[index])), 1, cv2.FILLED)
            kept.append(index)
    return kept


def _squamous_cells(rng: Generator, anatomy: Anatomy) -> tuple[Ellipses, list[Ellipses]]:
    """Cells grow and flatten as they mature. High-grade ones never do; low-grade ones are koilocytes."""
    points = _scatter(rng, distance_um(np.isin(anatomy.labels, SQUAMOUS)) > 3, 1 / 9)
    kind, height = _at(anatomy.labels, points), _at(anatomy.height, points)
    high, low = kind == Tissue.HSIL, kind == Tissue.LSIL

    def by_kind(normal: list[float], low_grade: list[float], high_grade: list[float]) -> NDArray[np.float64]:
        """A value at the base, parabasally, mid-way, higher still and at the surface."""
        curves = [np.interp(height, [0.03, 0.16, 0.4, 0.75, 1], v) for v in (high_grade, low_grade, normal)]
        return np.select([high, low], curves[:2], curves[2])

    wide = by_kind([6, 11, 19, 26, 32], [6.5, 10, 16, 20, 26], [7.5, 7.5, 7.5, 8, 10])
    tall = by_kind([8, 10, 13, 9, 3.5], [8.5, 10, 14, 14, 6], [10, 10, 10, 9, 7])
    angle = _at(anatomy.surface_angle, points) + rng.normal(0, 1, len(points)) * np.where(high, 0.4, 0.08)
    cytoplasm_h = by_kind(
        [0.3, 0.17, 0.06, 0.035, 0.04], [0.3, 0.2, 0.13, 0.1, 0.1], [0.32, 0.3, 0.28, 0.26, 0.24]
    )
    cytoplasm_e = by_kind([0.42, 0.46, 0.24, 0.2, 0.42], [0.42, 0.48, 0.5, 0.5, 0.6], [0.4] * 5)
    nucleus_wide = by_kind([2.4, 3.2, 3.1, 2.6, 2.9], [2.7, 3.5, 4.2, 4.3, 4.2], [3.2, 3.3, 3.4, 3.5, 4.2])
    nucleus_tall = by_kind([3.5, 3.1, 2.6, 1.7, 0.9], [3.8, 3.6, 3.7, 3.5, 2.0], [5.0, 5.1, 5.0, 4.6, 3.2])
    chromatin = by_kind([0.95, 0.7, 0.68, 0.95, 1.1], [0.95, 0.8, 0.95, 1.15, 1.2], [1.05] * 5)
    # A section misses the nucleus of many a large cell.
    in_section = rng.random(len(points)) < by_kind(
        [1, 0.95, 0.72, 0.55, 0.4], [1, 1, 0.9, 0.85, 0.7], [1] * 5
    )
    koilocyte = low & in_section & (height > 0.25) & (height < 0.93) & (rng.random(len(points)) < 0.75)

    kept = np.zeros(len(points), bool)
    kept[_spaced(points, wide, tall, angle)] = True
    tone = _varied(rng, points, np.where(high | low, 0.1, 0.24))
    size = _varied(rng, points, np.where(high | low, 0.18, 0.09))
    chromatin *= _varied(rng, points, 0.17)
    twist = angle + rng.normal(0, 0.2, len(points))
    wrinkle = np.where(high | low, rng.normal(0, 0.45, len(points)), 0)
    squames = _ellipses(points, wide, tall, angle, cytoplasm_h * tone, cytoplasm_e * tone)
    halos = _ellipses(points, 0.5 * wide * size**0.5, 0.52 * tall, twist, 0.025, 0.08, 0.9, 0, wrinkle)
    nuclei = _ellipses(
        points, nucleus_wide * size, nucleus_tall * size, twist, chromatin, 0.3, 1, 0.35, wrinkle
    )
    twins = nuclei[kept & koilocyte & (rng.random(len(points)) < 0.1)]
    twins[:, 0] += 4.5
    nucleoli = _ellipses(points + rng.normal(0, 0.8, points.shape), 0.8, 0.7, 0, chromatin + 0.5, 0.4, 0.8)
    shown = kept & in_section
    return squames[kept], [halos[kept & koilocyte], nuclei[shown], twins, nucleoli[shown & (height < 0.6)]]


def _fibres(rng: Generator, anatomy: Anatomy) -> Ellipses:
    """Wavy collagen, with pale clefts where the stroma is loose."""
    points = _scatter(rng, np.isin(anatomy.labels, (Tissue.STROMA, Tissue.IMMUNE)), 1 / 55)
    count = len(points)
    looseness = _at(smooth_noise(rng, anatomy.labels.shape, 120), points)
    cleft = rng.random(count) < 0.27 + 0.09 * looseness
    eosin = np.where(cleft, 0.09, 0.58 * _varied(rng, points, 0.24))
    angle = _at(anatomy.fibre_angle, points) + rng.normal(0, 0.16, count)
    long_um, short_um = rng.uniform(9, 26, count), rng.uniform(0.7, 2.3, count) * np.where(cleft, 0.7, 1)
    return _ellipses(points, long_um, short_um, angle, 0.1 * eosin, eosin, 0.75, 0, rng.normal(0, 1.3, count))


def _stromal_cells(rng: Generator, anatomy: Anatomy) -> list[Ellipses]:
    """Fibroblasts, and capillaries with their lining and blood."""
    inside = distance_um(anatomy.labels == Tissue.STROMA)
    points = _scatter(rng, inside > 4, 1 / 520)
    angle = _at(anatomy.fibre_angle, points) + rng.normal(0, 0.2, len(points))
    slim = _varied(rng, points, 0.28)
    parts = [
        _ellipses(points, 4.8 * slim, 1.5 / slim, angle, 0.9 * _varied(rng, points, 0.2), 0.3, 0.95, 0.2)
    ]

    vessels = _scatter(rng, inside > 30, 1 / 26000)
    long_um, short_um = rng.uniform(10, 22, len(vessels)), rng.uniform(6, 10, len(vessels))
    angle = _at(anatomy.fibre_angle, vessels)

    def around(reach: float, turn: NDArray[np.float64]) -> Points:
        offset = reach * (long_um * np.cos(turn) + 1j * short_um * np.sin(turn)) * np.exp(1j * angle)
        return vessels + np.column_stack([offset.real, offset.imag])

    parts.append(_ellipses(vessels, long_um + 3, short_um + 3, angle, 0.14, 0.62, 0.9))
    parts.append(_ellipses(vessels, long_um, short_um, angle, 0.01, 0.04))
    for turn in rng.uniform(0, 2 * np.pi, (4, len(vessels))):
        tangent = angle + np.arctan2(short_um * np.cos(turn), -long_um * np.sin(turn))
        parts += [
            _red_cells(rng, around(0.5, turn + 1)),
            _ellipses(around(1.08, turn), 4, 1.3, tangent, 1, 0.3),
        ]
    return parts


def _columnar_cells(rng: Generator, wall: Points) -> list[Ellipses]:
    """One row of tall, pale mucous cells with their nuclei at the base."""
    ring = np.append(wall @ [1, 1j], wall[0] @ [1, 1j])
    travelled = np.append(0, np.cumsum(np.abs(np.diff(ring))))
    feet = np.interp(np.arange(0, travelled[-1] - 3, 6.0), travelled, ring)
    inward = np.angle(np.roll(feet, -2) - np.roll(feet, 2)) + np.pi / 2

    def raised(by_um: ArrayLike) -> Points:
        centres = feet + np.exp(1j * inward) * by_um
        return np.column_stack([centres.real, centres.imag])

    half, tone = GLAND_LINING_UM / 2, _varied(rng, raised(0), 0.2)
    return [
        _ellipses(raised(4), 6, 5, inward, 0.25, 0.4),
        _ellipses(raised(half + 1), half * tone**0.3, 3.6, inward, 0.12 * tone, 0.1 * tone, 1, 1.3),
        _ellipses(raised(rng.uniform(5, 7.5, len(feet))), 4.2, 2.2, inward, tone, 0.3, 1, 0.3),
    ]


def _lymphocytes(rng: Generator, anatomy: Anatomy) -> Ellipses:
    """Dense in aggregates, thinning out into the stroma."""
    aggregate = anatomy.labels == Tissue.IMMUNE
    stray = (anatomy.labels == Tissue.STROMA) * (0.004 + 0.1 * np.exp(-distance_um(~aggregate) / 22))
    points = _scatter(rng, aggregate + stray, 1 / 22)
    apart = np.full(len(points), 4.6)
    points = points[_spaced(points, apart, apart, apart)]
    radius = 2.4 * _varied(rng, points, 0.1)
    return _ellipses(points, radius * 1.08, radius, points[:, 0], 1.45 * _varied(rng, points, 0.12), 0.3)


def _red_cells(rng: Generator, points: Points) -> Ellipses:
    # Negative haematoxylin marks haemoglobin, which is redder than any other eosin-stained thing.
    eosin = 0.95 * _varied(rng, points, 0.15)
    return _ellipses(
        points, 3.1, rng.uniform(1.7, 3, len(points)), points[:, 0], -0.3 * eosin, eosin, 0.92, 0.4
    )
