"""From scores to places: each is one patch of suspect tissue, with its most suspect point."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from cervipath.domain.assessment import Polyline
from cervipath.domain.region import Region
from cervipath.grading import raster
from cervipath.grading.calibration import from_log_odds
from cervipath.grading.evidence import FOCUS, LESION, Detector, Window
from cervipath.grading.raster import Frame, Image, Mask
from cervipath.grading.tracing import simplified

_NEARBY = Window(3, FOCUS.benign_share)
_LEAST_DIP = 1.5
"""In log odds. Two peaks are two places if the score falls this far between them."""
_LEAST_PART_BLOCKS = 3


class Place(NamedTuple):
    score: float
    x_um: float
    y_um: float
    outlines_um: list[Polyline]
    """Largest first. Crumbs that were scored together each have their own."""


class Scores:
    """The highest score of several detectors, at each block."""

    def __init__(self, detectors: Sequence[Detector]) -> None:
        self._detectors = detectors
        self._each = np.stack([each.scores() for each in detectors])
        self.of_blocks: Image = self._each.max(axis=0)
        self.highest = float(self.of_blocks.max())

    def places(self, least: float, block_um: float) -> list[Place]:
        """Returns the places that score at least this, highest first."""
        found = []
        # Blocks that one window holds have lent each other their scores.
        near = raster.dilated(self.of_blocks >= least, LESION.blocks // 2 | 1)
        for group in raster.blobs(near, 0):
            box = group.box.padded(FOCUS.blocks).intersection(Region(0, 0, *near.shape[::-1]))
            inside = np.zeros((box.height, box.width), np.bool_)
            inside[group.box.relative_to(box).slices] = group.mask
            scores, nearby = self.of_blocks[box.slices], self._nearby(box)
            for basin in _basins(scores, inside & (scores >= least)):
                found.append(_place(basin, scores, nearby, Frame(block_um, box.x, box.y)))
        return sorted(found, key=lambda each: -each.score)

    def _nearby(self, box: Region) -> Image:
        """Returns how suspect each block's own few cells are, by the detector that flagged it."""
        crops = (
            Detector(each.values[box.slices], each.weights[box.slices], _NEARBY, each.are_shares).scores()
            for each in self._detectors
        )
        chosen = self._each[:, *box.slices].argmax(axis=0)
        return from_log_odds(np.choose(chosen, list(crops))).astype(np.float32)


def _basins(scores: Image, flagged: Mask) -> Iterator[Mask]:
    """Yields the flagged blocks nearest to each peak that stands apart."""
    spread = cv2.dilate(np.where(flagged, scores, np.float32(-1e3)), _square(LESION.blocks // 2 | 1))
    peaks, tops = np.argwhere(flagged & (scores == spread)), np.zeros(scores.shape, np.int32)
    for y, x in peaks[np.argsort(-scores[*peaks.T], kind="stable")].tolist():
        if not tops[y, x]:
            top = (spread >= scores[y, x] - _LEAST_DIP).view(np.uint8)
            cv2.floodFill(top, None, (x, y), (2,), flags=8)
            if not tops[top == 2].any():
                tops[top == 2] = tops.max() + 1
    if tops.max() == 1:
        yield flagged
        return
    nearest = np.argmin([raster.distance_to(tops == top + 1) for top in range(tops.max())], axis=0)
    yield from (flagged & (nearest == top) for top in range(tops.max()))


def _place(basin: Mask, scores: Image, nearby: Image, frame: Frame) -> Place:
    """A window's score spreads beyond its lesion, so only the blocks that gave it are outlined."""
    own = nearby * basin
    core = basin & (own >= cv2.dilate(own, _square(LESION.blocks)) / 2)
    parts = sorted(raster.blobs(core, 0), key=lambda each: -np.count_nonzero(each.mask))
    peak = np.unravel_index(np.where(basin, scores, -np.inf).argmax(), basin.shape)
    round_peak = raster.dilated(raster.marked(basin.shape, np.array([peak[::-1]])), LESION.blocks // 2 | 1)
    candidates = core & round_peak if (core & round_peak).any() else core
    y, x = np.unravel_index(np.where(candidates, FOCUS.mean(own), -1).argmax(), basin.shape)
    kept = [
        each
        for each in parts
        if np.count_nonzero(each.mask) >= _LEAST_PART_BLOCKS
        or each.box.intersection(Region(int(x), int(y), 1, 1))[2:] == (1, 1)
    ]
    x_um, y_um = frame.to_um(np.array([x, y])).tolist()
    return Place(float(scores[peak]), x_um, y_um, [_outline_um(each, frame) for each in kept])


def _outline_um(part: raster.Blob, frame: Frame) -> Polyline:
    """Returns a line along the blocks' edges, where the part's own outline joins their middles."""
    fine = raster.outlines(part.mask.repeat(4, axis=0).repeat(4, axis=1), cv2.RETR_EXTERNAL)[0]
    corner = frame.within(part.box)
    line = Frame(frame.pixel_um / 4, 4 * corner.x, 4 * corner.y).to_um(fine)
    return simplified(line, frame.pixel_um / 2, closed=True)


def _square(side: int) -> Image:
    return np.ones((side, side), np.uint8)
