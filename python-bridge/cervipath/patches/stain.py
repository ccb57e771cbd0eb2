"""Macenko's stain normalisation (ISBI 2009), estimated once for a slide and applied as one matrix."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray

from cervipath.slides.slide import Rgb

Vector = tuple[float, float, float]

_LIGHT = 240
_DENSITY = -np.log((np.arange(256, dtype=np.float32) + 1) / _LIGHT)
_LEAST_DENSITY = 0.15
_MOST_DENSITY = 3.0
_FEWEST_PIXELS = 200
_MOST_PIXELS = 200_000
_LEAST_DEGREES_APART = 8
_MOST_GAIN = 4.0


@dataclass(frozen=True)
class Stains:
    """Unit vectors of optical density, and the 99th percentile of each stain's concentration."""

    haematoxylin: Vector
    eosin: Vector
    strengths: tuple[float, float]

    def __post_init__(self) -> None:
        if not np.isfinite([*self.vectors.flat, *self.strengths]).all() or min(self.strengths) <= 0:
            raise ValueError("stains are finite, and their strengths are above 0")

    @property
    def vectors(self) -> NDArray[np.float64]:
        return np.column_stack([self.haematoxylin, self.eosin])

    @classmethod
    def of(cls, vectors: NDArray, strengths: NDArray) -> Self:
        haematoxylin, eosin = vectors.T.tolist()
        return cls(tuple(haematoxylin), tuple(eosin), tuple(strengths.tolist()))


REFERENCE = Stains((0.5626, 0.7201, 0.4062), (0.2159, 0.8012, 0.5581), (1.9705, 1.0308))
"""The target in Macenko's reference code, which torchstain uses too."""


def estimate_stains(pixels: Rgb) -> Stains | None:
    """From any array of RGB pixels; None if they are blank. One stain alone keeps the reference vectors."""
    pixels = pixels.reshape(-1, 3)
    density = _DENSITY[pixels[:: 1 + len(pixels) // _MOST_PIXELS]].astype(np.float64)
    red, green, blue = density.T
    # Both stains absorb green most. Blue, green, yellow and black inks do not.
    could_be_stain = (green > 0.85 * red) & (green > 1.05 * blue) & (green < _MOST_DENSITY)
    density = density[could_be_stain & (green > _LEAST_DENSITY)]
    if len(density) < _FEWEST_PIXELS:
        return None
    vectors = _extreme_directions(density[density.min(axis=1) >= _LEAST_DENSITY])
    vectors = REFERENCE.vectors if vectors is None else vectors
    strengths = np.percentile(density @ np.linalg.pinv(vectors).T, 99, axis=0)
    # A stain that is all but absent would have its noise amplified into a picture.
    return Stains.of(vectors, np.maximum(strengths, np.divide(REFERENCE.strengths, _MOST_GAIN)))


def _extreme_directions(density: NDArray[np.float64]) -> NDArray[np.float64] | None:
    if len(density) < _FEWEST_PIXELS:
        return None
    second, first = np.linalg.eigh(np.cov(density.T)).eigenvectors[:, 1:].T
    plane = np.column_stack([first, second])
    plane *= np.where(density.mean(axis=0) @ plane < 0, -1, 1)
    along, across = (density @ plane).T
    angles = np.percentile(np.arctan2(across, along), [1, 99])
    if np.degrees(np.ptp(angles)) < _LEAST_DEGREES_APART:
        return None
    vectors = plane @ np.array([np.cos(angles), np.sin(angles)])
    return vectors if vectors[0, 0] > vectors[0, 1] else vectors[:, ::-1]


def normalise(rgb: Rgb, source: Stains | None, target: Stains) -> Rgb:
    """The picture as it would look in the target's stains. Without a source it stays as it is."""
    if source is None:
        return rgb
    gains = np.divide(target.strengths, source.strengths)
    return remix(rgb, target.vectors * gains @ np.linalg.pinv(source.vectors))


def remix(rgb: Rgb, matrix: NDArray[np.float64]) -> Rgb:
    """Multiply each pixel's optical density by a 3 x 3 matrix."""
    exponent = cv2.transform(cv2.LUT(rgb, _DENSITY), -matrix)
    light = cv2.exp(np.minimum(exponent, 1, out=exponent))
    return np.asarray(cv2.convertScaleAbs(light, alpha=_LIGHT), np.uint8)
