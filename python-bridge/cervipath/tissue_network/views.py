"""One place of a slide as the network sees it: as it is, as other labs might show it, and cut up."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from cervipath.domain.region import Region
from cervipath.grading.evidence import Window
from cervipath.networks.augmentation import turning
from cervipath.networks.scanning import as_another_scan
from cervipath.slides.slide import Rgb, Slide
from cervipath.tissue_network.layout import (
    ANATOMY,
    FEATURES,
    PIXEL_SIZE_UM,
    POOLING,
    PROBABILITIES,
    STRIDE,
    Head,
)
from cervipath.tissue_network.model import TissueNetwork, centred_on, mirrored_read, pooling_weights

PLACE_PX, _VIEW_PX, MARGIN_PX = 256, 320, 96
UNPAINTED = 255
_GLASS = 243
_DISC_PX, _CRUMB_PX, _CRUMB_SPACING_PX = 128, 43, 64

Labels = NDArray[np.uint8]


class Picture(NamedTuple):
    rgb: Rgb
    paint: Labels
    """A `Tissue` for each pixel, or `UNPAINTED`."""
    own: NDArray[np.uint8]
    """1 on the place itself, and 0 on its surroundings."""


class Seen(NamedTuple):
    """A picture through the network. Each is on the grid of blocks."""

    features: NDArray[np.float32]
    """Shape (blocks, features), in reading order."""
    logits: NDArray[np.float32]
    weights: dict[Head, NDArray[np.float32]]
    paint: Labels
    own: NDArray[np.bool_]

    def among(self, allowed: NDArray[np.bool_], count: int, random: Generator) -> NDArray[np.intp]:
        """Returns some of the place's allowed blocks. The first is their middle one."""
        blocks = np.argwhere(self.own & allowed)
        if not len(blocks):
            return blocks
        middle = np.hypot(*(blocks - blocks.mean(axis=0)).T).argmin()
        return np.vstack([blocks[middle], random.permutation(blocks)[: count - 1]])

    @property
    def squamous(self) -> NDArray[np.float32]:
        return self.weights[Head.FOCUS]

    def windows(self, head: Head, count: int, random: Generator) -> tuple[NDArray, NDArray]:
        """Returns the mean features and the trust of some windows that grading would give this head."""
        weights, window = self.weights[head], POOLING[head].window
        allowed = window.centres(weights, self.weights[centred_on(head)])
        return self.pooled(weights, window, self.among(allowed, count, random))

    def pooled(self, weights: NDArray, window: Window, centres: NDArray) -> tuple[NDArray, NDArray]:
        """Returns the mean features and the trust of the window round each centre."""
        near = [
            np.abs(np.arange(side) - at[:, None]) <= window.blocks // 2
            for side, at in zip(weights.shape, centres.T, strict=True)
        ]
        within = (near[0][:, :, None] * near[1][:, None, :] * weights).reshape(len(centres), weights.size)
        sums = within.sum(axis=1)
        return within.astype(np.float32) @ self.features / sums[:, None], window.trust(
            sums / window.blocks**2
        )


def surroundings(slide: Slide, place: Region, margin_px: int = MARGIN_PX) -> Region:
    """Returns the part of the slide that the views of a place are made from."""
    return place.padded(margin_px).intersection(slide.extent(PIXEL_SIZE_UM)).covering(STRIDE).scaled(STRIDE)


def read_picture(slide: Slide, place: Region, paint: Labels, margin_px: int = MARGIN_PX) -> Picture:
    """Returns a place with its `surroundings`, over which `paint` lies."""
    region = surroundings(slide, place, margin_px)
    own = np.zeros(paint.shape, np.uint8)
    own[place.relative_to(region).slices] = 1
    return Picture(mirrored_read(slide, region), paint, own)


def see(model: TissueNetwork, picture: Picture) -> Seen:
    """Returns what the network makes of a picture."""
    shares, features, logits = (
        each[0] for each in model.network(picture.rgb[None], [PROBABILITIES, FEATURES, ANATOMY])
    )
    middles = (slice(STRIDE // 2, None, STRIDE),) * 2
    rows = (each.reshape(len(each), -1).T for each in (features, logits))
    return Seen(
        next(rows), next(rows), pooling_weights(shares), picture.paint[middles], picture.own[middles] > 0
    )


def varied(picture: Picture, random: Generator) -> Picture:
    """Returns it turned, and as another lab might have stained and scanned it."""
    x, y, width, height = cv2.boundingRect(picture.own)
    move = turning(PLACE_PX, _VIEW_PX, random)
    move[:, 2] -= move[:, :2] @ (x + (width - PLACE_PX) / 2, y + (height - PLACE_PX) / 2)

    def moved(plane: NDArray, beyond: int, flags: int = cv2.INTER_NEAREST) -> NDArray:
        return cv2.warpAffine(plane, move, (_VIEW_PX,) * 2, flags=flags, borderValue=(beyond,) * 3)

    rgb = as_another_scan(moved(picture.rgb, _GLASS, cv2.INTER_LINEAR), random)
    return Picture(rgb, moved(picture.paint, UNPAINTED), moved(picture.own, 0))


def disc_from(picture: Picture, seen: Seen) -> Rgb | None:
    """Returns a square that holds the place's most solid disc of squamous epithelium, if it has one."""
    solid = _solid(seen, _DISC_PX)
    return (
        _square_at(picture, np.unravel_index(solid.argmax(), solid.shape), _DISC_PX)
        if solid.max() > 0.7
        else None
    )


def with_disc(host: Picture, seen: Seen, disc: Rgb) -> Picture:
    """Returns the host with the disc set into its epithelium. Only the disc's middle is the place."""
    solid, rgb = _solid(seen, _DISC_PX), host.rgb.copy()
    box = _box_at(host, np.unravel_index(solid.argmax(), solid.shape), _DISC_PX)
    _lay(rgb, disc, box)
    own = np.zeros_like(host.own)
    own[box.padded(-3 * _DISC_PX // 8).slices] = 1
    return Picture(rgb, np.full_like(host.paint, UNPAINTED), own)


def as_crumbs(picture: Picture, seen: Seen, random: Generator) -> Picture | None:
    """Returns crumbs of the place's epithelium on glass, as in curettings, if it has enough."""
    blocks = np.argwhere(_solid(seen, _CRUMB_PX) > 0.7)
    if not len(blocks):
        return None
    rgb, whole = np.full((PLACE_PX, PLACE_PX, 3), _GLASS, np.uint8), Region(0, 0, PLACE_PX, PLACE_PX)
    for tile in whole.tiles(_CRUMB_SPACING_PX):
        if random.random() < 0.75:
            x, y = (tile[:2] + random.integers(_CRUMB_SPACING_PX - _CRUMB_PX, size=2)).tolist()
            _lay(
                rgb, _square_at(picture, random.choice(blocks), _CRUMB_PX), Region(x, y, _CRUMB_PX, _CRUMB_PX)
            )
    return Picture(rgb, np.full(rgb.shape[:2], UNPAINTED, np.uint8), np.ones(rgb.shape[:2], np.uint8))


def _solid(seen: Seen, side_px: int) -> NDArray[np.float32]:
    """Returns the squamous share of a square round each of the place's blocks."""
    if min(seen.own.shape) * STRIDE < side_px:
        return np.zeros(seen.own.shape, np.float32)
    return Window(side_px // STRIDE | 1, 0).mean(seen.squamous) * seen.own


def _box_at(picture: Picture, block: tuple | NDArray, side: int) -> Region:
    y, x = (np.array(block) + 0.5) * STRIDE
    return Region(0, 0, *picture.own.shape[::-1]).square_near(float(x), float(y), side)


def _square_at(picture: Picture, block: tuple | NDArray, side: int) -> Rgb:
    return picture.rgb[_box_at(picture, block, side).slices].copy()


def _lay(rgb: Rgb, square: Rgb, box: Region) -> None:
    y, x = np.ogrid[: box.height, : box.width]
    inside = np.hypot(x - box.width / 2 + 0.5, y - box.height / 2 + 0.5) <= box.width / 2
    rgb[box.slices][inside] = square[inside]
