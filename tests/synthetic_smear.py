"""Seeded synthetic Pap smears with known cells. Like a biopsy, a smear is defined in micrometres."""

from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from cervipath.domain.region import Region
from cervipath.phantom.pyramid import save_pyramid
from cervipath.slides.slide import Rgb

_SPACING_UM = 52
_REACH_UM = 40
# Optical densities in red, green and blue.
_CYTOPLASMS = np.array([(0.42, 0.17, 0.12), (0.05, 0.36, 0.24)])
_HAEMATOXYLIN = np.array([0.85, 0.95, 0.45])
# The radii of the cell and of its nucleus, and how densely each stains.
_KINDS = {"Negative": (25, 3.6, 0.9, 1.0), "LSIL": (23, 7.2, 1.1, 1.05), "HSIL": (10, 6.2, 1.9, 1.25)}


class Smear(NamedTuple):
    width_um: float
    height_um: float
    nuclei_um: NDArray[np.float64]
    kinds: list[str]
    """Each cell's Bethesda class."""
    seed: int

    def render(self, pixel_size_um: float) -> Rgb:
        extent = Region(0, 0, int(self.width_um / pixel_size_um), int(self.height_um / pixel_size_um))
        density = np.zeros((extent.height, extent.width, 3), np.float32)
        for number, (centre, kind) in enumerate(zip(self.nuclei_um, self.kinds, strict=True)):
            column, row = map(int, centre / pixel_size_um)
            near = Region(column, row, 1, 1).padded(int(_REACH_UM / pixel_size_um)).intersection(extent)
            y, x = (np.mgrid[near.slices] + 0.5) * pixel_size_um - centre[::-1, None, None]
            density[near.slices] += _cell(np.random.default_rng([self.seed, number]), kind, x, y)
        return (243 * np.exp(-cv2.GaussianBlur(density, (0, 0), 0.35 / pixel_size_um))).astype(np.uint8)

    def save(self, path: Path, pixel_size_um: float) -> None:
        save_pyramid(path, self.render(pixel_size_um), pixel_size_um, "Synthetic smear made by Cervipath")


def make_smear(
    seed: int, width_um: float = 312, height_um: float = 234, abnormal_share: float = 0.3
) -> Smear:
    rng = np.random.default_rng(seed)
    places = np.mgrid[: int(width_um / _SPACING_UM), : int(height_um / _SPACING_UM)].reshape(2, -1).T
    nuclei = (places + rng.uniform(0.2, 0.8, places.shape))[rng.random(len(places)) < 0.65] * _SPACING_UM
    kinds = rng.choice(
        list(_KINDS), len(nuclei), p=(1 - abnormal_share, abnormal_share / 2, abnormal_share / 2)
    )
    return Smear(width_um, height_um, nuclei, kinds.tolist(), seed)


def _cell(rng: np.random.Generator, kind: str, x: NDArray, y: NDArray) -> NDArray:
    cell_um, nucleus_um, cytoplasm, chromatin = _KINDS[kind] * rng.uniform(0.85, 1.15, 4)
    radius, angle = np.hypot(x, y), np.arctan2(y, x)

    def within(size_um: float, raggedness: float) -> NDArray:
        waves = sum(
            rng.normal(0, raggedness / n) * np.cos(n * angle + rng.uniform(0, 7)) for n in range(2, 7)
        )
        return radius < size_um * (1 + waves)

    def mottle(grain_um: float, depth: float) -> NDArray:
        waves = rng.normal(0, 1 / grain_um, (8, 2))
        return 1 + depth * np.sum([np.sin(a * x + b * y + rng.uniform(0, 7)) for a, b in waves], axis=0) / 2

    body = cytoplasm * within(cell_um, 0.2) * mottle(5, 0.15)
    if kind == "LSIL":
        body *= 1 - 0.7 * within(1.8 * nucleus_um, 0.1)
    nucleus = chromatin * within(nucleus_um, 0.07 if kind == "Negative" else 0.14) * mottle(0.7, 0.14)
    return (
        body[..., None] * _CYTOPLASMS[int(kind != "HSIL" and rng.random() < 0.4)]
        + nucleus[..., None] * _HAEMATOXYLIN
    )
