"""Where each tissue of a synthetic biopsy lies: smooth fields on a fixed grid, in micrometres."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from cervipath.domain.assessment import Grade
from cervipath.domain.tissue import Tissue

GRID_UM = 2.0
GLAND_LINING_UM = 30.0
_GLASS_MARGIN_UM = 110.0

Field = NDArray[np.float32]


@dataclass(frozen=True, eq=False)
class Anatomy:
    labels: NDArray[np.uint8]
    height: Field
    """In the squamous epithelium, from 0 at the nearest base to 1 at the surface."""
    surface_angle: Field
    fibre_angle: Field
    glands: tuple[NDArray[np.float64], ...]
    """Each one's outer wall, as (x, y) points."""


def smooth_noise(rng: Generator, shape: tuple[int, ...], wavelength_um: float) -> Field:
    """Noise with a spread of about 1."""
    knots = [int(size * GRID_UM / wavelength_um) + 2 for size in shape]
    coarse = rng.standard_normal(knots, np.float32)
    return np.asarray(cv2.resize(coarse, shape[::-1], interpolation=cv2.INTER_CUBIC), np.float32)


def distance_um(mask: NDArray[np.bool_]) -> Field:
    """How deep each grid point lies inside the mask."""
    steps = cv2.distanceTransform(mask.view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_5)
    return np.asarray(steps * GRID_UM, dtype=np.float32)


def make_anatomy(rng: Generator, grade: Grade, involvement: float, length_um: float) -> Anatomy:
    """A curled punch biopsy: squamous epithelium over stroma, with a lesion in the middle."""
    body_um = rng.uniform(760, 860)
    along, depth, angle = _curled_frame(rng, length_um, body_um)
    shape = depth.shape
    depth += 16 * smooth_noise(rng, shape, 420) + 1.2 * smooth_noise(rng, shape, 40)
    bulk = np.abs(2 * along / length_um) ** 3.2 + np.abs((depth - 130) / (body_um - 130)) ** 2.4
    bulk += 0.06 * smooth_noise(rng, shape, 260) + 0.012 * smooth_noise(rng, shape, 36)
    tissue = (depth > 0) & (bulk < 1)

    base = _base_depth(rng, along + 9 * smooth_noise(rng, shape, 130), length_um)
    above_base = distance_um(depth < base)
    height = above_base / (above_base + np.maximum(depth, 0) + 1e-3)
    epithelium = tissue & (depth < base)

    labels = np.where(tissue, Tissue.STROMA, Tissue.GLASS).astype(np.uint8)
    labels[epithelium] = Tissue.EXOCERVIX
    # In shares of the length from the lesion's centre. Its borders slant, as real ones do.
    offset = (along + 0.3 * depth - 40) / length_um * rng.choice([-1, 1]).item() - rng.uniform(-0.04, 0.04)
    if grade != Grade.NO_SIL:
        labels[epithelium & (np.abs(offset) < 0.3)] = Tissue.LSIL
    if grade == Grade.HSIL:
        rise = np.clip(np.minimum(offset + 0.3, 0.12 - offset) * length_um / 70, 0, 1)
        labels[epithelium & (height < involvement * np.sqrt(rise))] = Tissue.HSIL

    glands = _add_glands(rng, labels, count=max(1, round(length_um / 520)))
    for _ in range(max(1, round(length_um / 1000))):
        _add_lymphoid_aggregate(rng, labels)
    # A film of blood clings to the deep cut edge.
    film = ((along / length_um - rng.uniform(-0.15, 0.15)) / 0.15) ** 2 + ((bulk - 1.07) / 0.17) ** 2
    clot = (film + 0.2 * smooth_noise(rng, shape, 50) < 1) & (depth > 0.6 * body_um)
    labels[clot & ((labels == Tissue.STROMA) | ~tissue)] = Tissue.ERYTHROCYTES
    fibre_angle = angle + 0.55 * smooth_noise(rng, shape, 170) + 0.25 * smooth_noise(rng, shape, 45)
    return Anatomy(labels, height, angle, fibre_angle, glands)


def _curled_frame(rng: Generator, length_um: float, body_um: float) -> tuple[Field, Field, Field]:
    """For each grid point: the distance along the surface, the depth under it, and its direction."""
    radius, tilt = max(length_um, 1500) * rng.uniform(0.9, 1.5), rng.uniform(-0.14, 0.14)
    turn = np.linspace(-0.5, 0.5, 33) * length_um / radius
    reach = radius - np.array([np.zeros(33), body_um * (1 - np.linspace(-1, 1, 33) ** 4 * 0.7)])
    x, y = (
        np.arange(edge.min() - _GLASS_MARGIN_UM, edge.max() + _GLASS_MARGIN_UM, GRID_UM, dtype=np.float32)
        for edge in (reach * np.sin(turn + tilt), -reach * np.cos(turn + tilt))
    )
    angle = np.arctan2(x[None], -y[:, None])
    along, depth = (angle - tilt) * radius, radius - np.hypot(x[None], y[:, None])
    return along.astype(np.float32), depth.astype(np.float32), angle


def _base_depth(rng: Generator, along: Field, length_um: float) -> Field:
    """A gently waving base, pushed up here and there by finger-like stromal papillae."""
    positions = np.arange(-length_um, length_um)
    thickness = rng.uniform(225, 275) + 14 * np.sin(positions / rng.uniform(130, 190) + rng.uniform(0, 7))
    for centre in np.cumsum(rng.uniform(170, 380, int(length_um / 80))) - length_um:
        away = np.abs(positions - centre)
        thickness -= rng.uniform(30, 70) * np.exp(-((away / rng.uniform(15, 21)) ** 3))
        thickness -= 22 * np.exp(-((away / 48) ** 2))
    return np.interp(along, positions, thickness).astype(np.float32)


def _blob(rng: Generator, room: NDArray[np.bool_], radius_um: float, stretch: float) -> NDArray[np.float64]:
    """A lobed outline about a random point of `room`."""
    centre = rng.choice(np.argwhere(room))[::-1] * GRID_UM
    turn = np.linspace(0, 2 * np.pi, 160, endpoint=False)
    lobes = sum(rng.uniform(0.1, 0.3) / k * np.sin(k * turn + rng.uniform(0, 7)) for k in (2, 3, 4, 5))
    ring = radius_um * (1 + lobes) * (np.cos(turn) + 1j * np.sin(turn) / stretch)
    ring *= np.exp(1j * rng.uniform(-0.8, 0.8))
    return centre + np.column_stack([ring.real, ring.imag])


def _filled(outline_um: NDArray[np.float64], shape: tuple[int, ...]) -> NDArray[np.bool_]:
    mask = np.zeros(shape, np.uint8)
    cv2.fillPoly(mask, [(outline_um / GRID_UM).astype(np.int32)], 1)
    return mask.view(bool)


def _add_glands(rng: Generator, labels: NDArray[np.uint8], count: int) -> tuple[NDArray[np.float64], ...]:
    walls = []
    for _ in range(count):
        radius = rng.uniform(85, 130)
        room = distance_um(labels == Tissue.STROMA) > 1.25 * radius + 20
        if room.any():
            walls.append(_blob(rng, room, radius, rng.uniform(1.15, 1.6)))
            gland = _filled(walls[-1], labels.shape)
            labels[gland] = Tissue.ENDOCERVIX
            labels[distance_um(gland) > GLAND_LINING_UM] = Tissue.GLASS
    return tuple(walls)


def _add_lymphoid_aggregate(rng: Generator, labels: NDArray[np.uint8]) -> None:
    room = distance_um(labels == Tissue.STROMA) > 85
    if room.any():
        aggregate = _filled(_blob(rng, room, rng.uniform(95, 125), rng.uniform(1.3, 1.7)), labels.shape)
        labels[aggregate & (labels == Tissue.STROMA)] = Tissue.IMMUNE
