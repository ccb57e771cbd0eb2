"""Small amounts of real HSIL, set into real normal epithelium of the same fold or laid beside it."""

from collections.abc import Callable

import cv2
import numpy as np
from folds import PIXEL_SIZE_UM, Data, Image, pixels
from tables import count, headings, row
from tiles import is_flagged, unchanged

from cervipath.grading.compartments import is_squamous
from cervipath.slides.slide import ArraySlide, Rgb
from cervipath.tissue_maps.assessing import assess, map_tissue
from cervipath.tissue_network.layout import STEP
from cervipath.tissue_network.model import anatomy_model

_DISC_PX, _COLUMN_PX, _CRUMB_PX = (round(um / PIXEL_SIZE_UM) for um in (150, 100, 50))
_GLASS = 242
_LEAST_SOLID = 0.85


def _epithelium(rgb: Rgb) -> np.ndarray:
    labels = map_tissue(ArraySlide("tile", rgb, PIXEL_SIZE_UM), anatomy_model(), check_quality=False).labels
    return is_squamous(labels).repeat(STEP, axis=0).repeat(STEP, axis=1).astype(np.float32)


def solidity(rgb: Rgb, side: int = _DISC_PX) -> np.ndarray:
    """Returns the squamous share of a square round each pixel."""
    return cv2.blur(_epithelium(rgb), (side, side), borderType=cv2.BORDER_CONSTANT)


def _set_in(lesion: Rgb, host: Rgb, shape: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> Rgb:
    source, target = (np.unravel_index(solidity(each).argmax(), each.shape[:2]) for each in (lesion, host))
    y, x = np.indices(host.shape[:2]) - np.reshape(target, (2, 1, 1))
    moved = np.roll(lesion, np.subtract(target, source), (0, 1))
    return np.where((shape(x, y) & (_epithelium(host) > 0))[..., None], moved, host)


def disc(lesion: Rgb, host: Rgb) -> Rgb:
    return _set_in(lesion, host, lambda x, y: np.hypot(x, y) <= _DISC_PX / 2)


def column(lesion: Rgb, host: Rgb) -> Rgb:
    return _set_in(lesion, host, lambda x, y: (abs(x) <= _COLUMN_PX / 2) & (abs(y) <= _DISC_PX * 0.7))


def crumbs(lesion: Rgb, host: Rgb) -> Rgb:
    """Returns twelve crumbs, 50 µm apart, on the glass beside the host."""
    rgb = np.pad(host, [(0, 0), (0, 440), (0, 0)], constant_values=_GLASS)
    solid, (y, x) = solidity(lesion, _CRUMB_PX), np.indices((_CRUMB_PX,) * 2) - _CRUMB_PX // 2
    sources = np.random.default_rng(0).permutation(np.argwhere(solid >= _LEAST_SOLID * solid.max()))
    inside = np.hypot(x, y) <= _CRUMB_PX / 2
    for index, (row_px, column_px) in enumerate(sources[:12]):
        top, left = 42 + 2 * _CRUMB_PX * (index // 4), 350 + 2 * _CRUMB_PX * (index % 4)
        taken = lesion[(row_px + y[inside]).clip(0, 255), (column_px + x[inside]).clip(0, 255)]
        rgb[top + y[inside], left + x[inside]] = taken
    return rgb


KINDS = {"A disc 150 µm wide": disc, "A column 100 µm wide": column, "Twelve crumbs of 50 µm": crumbs}


def lost(data: Data) -> None:
    """Prints how many go unflagged, and how many are flagged when the lesion is normal epithelium too."""
    solid = {
        tile
        for tile in data.tiles
        if tile.diagnosis in ("HSIL", "normal") and solidity(pixels(tile)).max() >= _LEAST_SOLID
    }
    headings("Lesion", "Model", "HSIL lost", "Normal flagged")
    for name, compose in KINDS.items():
        for models in data.network, data.forest:
            results = [(tile, is_flagged(found)) for tile, found in unchanged(data, models) if tile in solid]
            outcomes: dict[str, list[bool]] = {"HSIL": [], "normal": []}
            hosts: list[Image] = [
                tile for tile, flagged in results if tile.diagnosis == "normal" and not flagged
            ]
            for index, tile in enumerate(
                [t for t, flagged in results if t.diagnosis == "HSIL" and flagged] + hosts
            ):
                own = [each for each in hosts if each.fold == tile.fold and each != tile]
                slide = ArraySlide(name, compose(pixels(tile), pixels(own[index % len(own)])), PIXEL_SIZE_UM)
                outcomes[tile.diagnosis].append(is_flagged(assess(slide, models(tile.fold))[1]))
            row(
                name, models.__name__, count(not each for each in outcomes["HSIL"]), count(outcomes["normal"])
            )
