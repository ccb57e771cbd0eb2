"""Drawing training crops, and composing from them what the atlas lacks: dysplastic and thin epithelium."""

from collections.abc import Sequence

import cv2
import numpy as np
from fields import GLANDS, GLASS, IMMUNE, SQUAMOUS, STROMA, Field, Labels
from numpy.random import Generator
from numpy.typing import NDArray

from cervipath.networks.scanning import as_another_scan
from cervipath.slides.slide import Rgb

SIDE = 192
_SHARES = 0.27, 0.24, 0.12, 0.03, 0.31, 0.02, 0.01
"""Of the crops, by the label at the centre."""
_GRID, _FEWEST_POINTS, _JITTER = 8, 15, 30
_GLASS = 243
_DYSPLASTIC, _LAYERED, _NESTED, _CUT = 0.4, 0.2, 0.08, 0.18
"""The shares of crops that are changed in each way."""

Crop = tuple[Rgb, Labels]


class _Pool:
    """The places that have one label. No slide or field drowns the rest."""

    def __init__(self, fields: Sequence[Field], label: int, darkest_share: float = 1) -> None:
        self._places = []
        for field in fields:
            inside = field.labels[::_GRID, ::_GRID] == label
            if inside.sum() > _FEWEST_POINTS:
                shade = cv2.blur(field.rgb[..., 0], (33, 33))[::_GRID, ::_GRID]
                inside &= shade <= np.quantile(shade[inside], darkest_share)
                self._places.append((field, np.argwhere(inside)[:, ::-1] * _GRID))
        weights = np.sqrt([len(points) for _, points in self._places])
        slides = np.unique([field.slide for field, _ in self._places], return_inverse=True)[1]
        weights /= np.sqrt(np.bincount(slides, weights))[slides]
        self._weights = weights / weights.sum()

    def draw(self, random: Generator) -> Crop:
        field, points = self._places[random.choice(len(self._places), p=self._weights)]
        return warped(field, random.choice(points) + random.uniform(-_JITTER, _JITTER, 2), random)


class Crops:
    """An endless source of labelled crops."""

    def __init__(self, fields: Sequence[Field]) -> None:
        self._pools = [_Pool(fields, label) for label in range(len(_SHARES))]
        self._basaloid = _Pool(fields, SQUAMOUS, darkest_share=0.35)

    def draw(self, random: Generator) -> Crop:
        """Returns a crop as another lab might have stained and scanned it."""
        kind = random.random()
        if kind < _LAYERED + _NESTED:
            ground = self._pools[random.choice([STROMA, STROMA, IMMUNE, GLANDS])].draw(random)
            inset = _in_colours_of(self._inset(random), ground, random)
            crop = (
                _layered(ground, inset, random) if kind < _LAYERED else _pasted(ground, inset, _blob(random))
            )
        else:
            crop = self._pools[random.choice(len(_SHARES), p=_SHARES)].draw(random)
            crop = _dysplastic(crop, random) if random.random() < _DYSPLASTIC else crop
            crop = _pasted(crop, _glass(), _blob(random)) if random.random() < _CUT else crop
        return scanned(crop, random)

    def _inset(self, random: Generator) -> Crop:
        """Other tissue is set in too, or a seam would mean squamous epithelium."""
        if random.random() < 0.4:
            return self._pools[random.choice([STROMA, IMMUNE, GLANDS])].draw(random)
        tries = (self._basaloid.draw(random) for _ in range(3))
        crop = max(tries, key=lambda each: np.count_nonzero(each[1] == SQUAMOUS))
        return _dysplastic(crop, random) if random.random() < 0.8 else crop


def warped(field: Field, centre: NDArray, random: Generator) -> Crop:
    """Returns a crop that is turned, scaled, stretched and perhaps mirrored."""
    before, after = (cv2.getRotationMatrix2D((0, 0), angle, 1)[:, :2] for angle in random.uniform(0, 360, 2))
    scales = np.exp(random.uniform(-0.25, 0.22) + random.uniform(0, 0.18) * np.array([1, -1]))
    linear = after @ np.diag(scales * (1, random.choice([-1, 1]))) @ before
    move, size = np.column_stack([linear, SIDE / 2 - linear @ centre]), (SIDE, SIDE)
    return (
        cv2.warpAffine(field.rgb, move, size, borderMode=cv2.BORDER_REFLECT),
        cv2.warpAffine(field.labels, move, size, flags=cv2.INTER_NEAREST, borderMode=cv2.BORDER_REFLECT),
    )


def scanned(crop: Crop, random: Generator) -> Crop:
    """Returns it with other contrast, stain, lamp and compression."""
    rgb = _contrasted(crop[0], random.uniform(0.7, 1.6)) if random.random() < 0.3 else crop[0]
    return as_another_scan(rgb, random), crop[1]


def _contrasted(rgb: Rgb, factor: float) -> Rgb:
    return cv2.addWeighted(rgb, factor, cv2.blur(rgb, (13, 13)), 1 - factor, 0)


def _dysplastic(crop: Crop, random: Generator) -> Crop:
    """Returns it with the nuclei of its squamous epithelium crowded, enlarged and darkened."""
    rgb, labels = crop
    for _ in range(random.choice([0, 1, 1, 2])):
        shift = random.integers(-24, 25, 2)
        other, is_squamous = np.roll(rgb, shift, (0, 1)), np.roll(labels, shift, (0, 1)) == SQUAMOUS
        darker = cv2.GaussianBlur(other[..., 0], (0, 0), 1.3) < cv2.GaussianBlur(rgb[..., 0], (0, 0), 1.3)
        rgb = cv2.copyTo(other, (darker & is_squamous).view(np.uint8), rgb.copy())
    growth = random.uniform(0, 1)
    grown = cv2.erode(rgb, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (3, 3)))
    rgb = cv2.addWeighted(grown, growth, rgb, 1 - growth, 0)
    rgb = _contrasted(rgb, np.exp(random.uniform(0, 1.1)))
    # What is pale stays so: the cytoplasm has not darkened with the nuclei.
    rgb = cv2.add(rgb, tuple(random.uniform(0.2, 1) * np.subtract(cv2.mean(crop[0]), cv2.mean(rgb))))
    return _pasted(crop, (rgb, labels), labels == SQUAMOUS, softness=2.5)


def _in_colours_of(crop: Crop, other: Crop, random: Generator) -> Crop:
    """Returns it in about the other's hue, so that colour alone does not tell the two apart."""
    own, wanted = (np.log(255 / np.clip(cv2.mean(each[0])[:3], 1, 240)) for each in (crop, other))
    powers = (wanted / own * own.sum() / wanted.sum()) ** random.uniform(0.5, 1) * random.uniform(0.9, 1.4)
    table = 255 * (np.arange(256)[:, None, None] / 255) ** powers
    return cv2.LUT(crop[0], table.astype(np.uint8)), crop[1]


def _layered(ground: Crop, band: Crop, random: Generator) -> Crop:
    """Returns a mucosa: the ground, a wavy band on it, and glass above."""
    angle, (y, x) = random.uniform(0, 2 * np.pi), np.mgrid[:SIDE, :SIDE] - SIDE / 2
    height = x * np.cos(angle) + y * np.sin(angle) + random.uniform(-10, 50) + 12 * _noise(3, random)
    thickness = np.exp(random.uniform(np.log(22), np.log(130))) * (1 + 0.15 * _noise(5, random))
    return _pasted(_pasted(ground, band, height > 0), _glass(), height > thickness)


def _noise(knots: int, random: Generator) -> NDArray[np.float32]:
    coarse = random.normal(size=(knots, knots)).astype(np.float32)
    return cv2.resize(coarse, (SIDE, SIDE), interpolation=cv2.INTER_CUBIC)


def _blob(random: Generator) -> NDArray[np.bool_]:
    return _noise(random.choice([3, 4, 6, 9]), random) > random.uniform(-0.8, 0.6)


def _glass() -> Crop:
    return np.full((SIDE, SIDE, 3), _GLASS, np.uint8), np.full((SIDE, SIDE), GLASS, np.uint8)


def _pasted(under: Crop, over: Crop, where: NDArray[np.bool_], softness: float = 0.8) -> Crop:
    cover = cv2.GaussianBlur(where.astype(np.float32), (0, 0), softness)
    return cv2.blendLinear(over[0], under[0], cover, 1 - cover), np.where(where, over[1], under[1])
