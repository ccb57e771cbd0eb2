"""From scores to places: each is one patch of suspect tissue, with its most suspect point."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from cervipath.domain.assessment import Polyline
from cervipath.domain.region import Region
from cervipath.grading import raster
from cervipath.grading.calibration import from_log_odds
from cervipath.grading.evidence import FOCUS, LESION, NO_EVIDENCE, Detector, Window, is_present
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
        self._detectors, each = detectors, [detector.scores() for detector in detectors]
        self._centred: Image = np.max(each, axis=0)
        self._held = np.stack(
            [
                np.where(is_present(detector.tissue), _greatest(scores, detector.window.blocks), NO_EVIDENCE)
                for detector, scores in zip(detectors, each, strict=True)
            ]
        )
        self.of_blocks: Image = self._held.max(axis=0)
        """The score of the best window that holds each block."""
        self.highest = float(self._centred.max())

    def places(self, least: float, block_um: float) -> list[Place]:
        """Returns the places that score at least this, highest first."""
        found = []
        # Blocks that one window holds have lent each other their scores.
        for group in raster.blobs(raster.dilated(self._centred >= least, LESION.blocks), 0):
            scores = np.where(group.mask, self._centred[group.box.slices], NO_EVIDENCE)
            flagged, nearby = (
                group.mask & (self.of_blocks[group.box.slices] >= least),
                self._nearby(group.box),
            )
            frame = Frame(block_um, group.box.x, group.box.y)
            found += [_place(each & flagged, scores, nearby, frame) for each in _basins(scores, least)]
        return sorted(found, key=lambda each: -each.score)

    def _nearby(self, box: Region) -> Image:
        """Returns how suspect each block's own few cells are, by the detector that flagged it."""
        crops = [each.within(box).pooled(_NEARBY) for each in self._detectors]
        return from_log_odds(np.choose(self._held[:, *box.slices].argmax(axis=0), crops)).astype(np.float32)


def _basins(scores: Image, least: float) -> Iterator[Mask]:
    """Yields the blocks nearest to each peak that stands apart."""
    spread = _greatest(np.where(scores >= least, scores, np.float32(-np.inf)), LESION.blocks)
    peaks, tops = np.argwhere(scores == spread), np.zeros(scores.shape, np.int32)
    for y, x in peaks[np.argsort(-scores[*peaks.T], kind="stable")].tolist():
        if not tops[y, x]:
            top = (spread >= scores[y, x] - _LEAST_DIP).view(np.uint8)
            cv2.floodFill(top, None, (x, y), (2,), flags=8)
            if not tops[top == 2].any():
                tops[top == 2] = tops.max() + 1
    nearest = np.argmin([raster.distance_to(tops == top + 1) for top in range(tops.max())], axis=0) + 1
    yield from (nearest == top + 1 for top in range(tops.max()))


def _place(basin: Mask, scores: Image, nearby: Image, frame: Frame) -> Place:
    """A window's score spreads beyond its lesion, so only the blocks that gave it are outlined."""
    own = nearby * basin
    # The second bound leaves out benign tissue at a window's far side, which has no better neighbour.
    least = np.maximum(_greatest(own, LESION.blocks) / 2, _greatest(own, 2 * LESION.blocks + 1) / 4)
    core = basin & (own >= least)
    peak = np.unravel_index(np.where(basin, scores, -np.inf).argmax(), basin.shape)
    in_window = core & raster.dilated(raster.marked(basin.shape, np.array([peak[::-1]])), LESION.blocks)
    suspicion = np.where(in_window if in_window.any() else core, FOCUS.mean(own), -1)
    point = np.array(np.unravel_index(suspicion.argmax(), basin.shape)[::-1])
    opening = raster.marked(basin.shape, point[None])
    parts = sorted(raster.blobs(core, 0), key=lambda each: -np.count_nonzero(each.mask))
    kept = [
        each for each in parts if np.count_nonzero(each.mask) >= _LEAST_PART_BLOCKS or each.of(opening).any()
    ]
    x_um, y_um = frame.to_um(point).tolist()
    return Place(float(scores[peak]), x_um, y_um, [_outline_um(each, frame) for each in kept])


def _outline_um(part: raster.Blob, frame: Frame) -> Polyline:
    """Returns a line along the blocks' edges, where the part's own outline joins their middles."""
    fine = raster.outlines(part.mask.repeat(4, axis=0).repeat(4, axis=1), cv2.RETR_EXTERNAL)[0]
    corner = frame.within(part.box)
    line = Frame(frame.pixel_um / 4, 4 * corner.x, 4 * corner.y).to_um(fine)
    return simplified(line, frame.pixel_um / 2, closed=True)


def _greatest(plane: Image, side: int) -> Image:
    return cv2.dilate(plane, np.ones((side, side), np.uint8))
