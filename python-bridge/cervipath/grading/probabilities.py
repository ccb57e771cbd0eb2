"""From a model's class probabilities to labels, and to the suspicion of each place.

Probabilities run from 0 to 255, with shape (`Tissue`, height, width), and are all 0 on skipped glass.
"""

import math

import cv2
import numpy as np

from cervipath.domain.region import Region
from cervipath.domain.tissue import SKIPPED, Tissue
from cervipath.grading import raster
from cervipath.grading.calibration import Calibration, from_log_odds, log_odds
from cervipath.grading.raster import Frame, Image, Mask
from cervipath.grading.thresholds import Rule

_TILE = 1024
_GRID_UM = 15


def decide_labels(shares: Image, calibration: Calibration) -> Image:
    """Anatomy comes first, so that epithelium split between its grades does not lose to stroma."""
    labels = np.full(shares.shape[1:], SKIPPED, np.uint8)
    for tile in Region(0, 0, shares.shape[2], shares.shape[1]).tiles(_TILE):
        if (part := shares[:, *tile.slices]).any():
            labels[tile.slices] = _decide(part, calibration)
    return labels


def _decide(shares: Image, calibration: Calibration) -> Image:
    high, low, normal = shares[: Tissue.ENDOCERVIX]
    best = squamous = high + low + normal
    labels = np.where(shares.any(axis=0), np.uint8(Tissue.EXOCERVIX), np.uint8(SKIPPED))
    labels[low > np.float32(calibration.low_grade_point) * (low + normal)] = Tissue.LSIL
    labels[high > np.float32(calibration.least_high_grade) * squamous] = Tissue.HSIL
    for tissue in list(Tissue)[Tissue.ENDOCERVIX :]:
        wins = shares[tissue] > best
        if tissue == Tissue.ENDOCERVIX:
            wins &= shares[tissue] >= 255 * calibration.least_endocervix
        labels[wins] = tissue
        best = np.where(wins, shares[tissue], best)
    return labels


class _Windows:
    """The share that one class has of some tissue, in windows on a grid a few cells wide."""

    def __init__(self, part: Image, whole: Image, bounds: Region, step: int, least_whole: float) -> None:
        self._bounds, self._least = bounds, least_whole
        size = -(-part.shape[1] // step), -(-part.shape[0] // step)
        margins = 0, size[1] * step - part.shape[0], 0, size[0] * step - part.shape[1]
        padded = (
            cv2.copyMakeBorder(each, *margins, cv2.BORDER_CONSTANT).astype(np.float32)
            for each in (part, whole)
        )
        self._sums = [
            cv2.integral(cv2.resize(each, size, interpolation=cv2.INTER_AREA), sdepth=cv2.CV_64F)
            for each in padded
        ]

    def shares(self, width: int) -> Image:
        """A window slides inwards at the piece's bounds, so that a corner is not judged on its own."""
        bounds, (rows, columns) = self._bounds, (np.arange(side - 1) for side in self._sums[0].shape)
        down, across = min(width, bounds.height), min(width, bounds.width)
        top = np.clip(rows - down // 2, bounds.y, bounds.bottom - down)
        left = np.clip(columns - across // 2, bounds.x, bounds.right - across)
        strips = (sums[top + down] - sums[top] for sums in self._sums)
        part, whole = (strip[:, left + across] - strip[:, left] for strip in strips)
        return (part / np.maximum(whole, 255 * self._least * width**2)).astype(np.float32)


class Suspicion:
    """The probability of HSIL, and the share of LSIL, over one piece."""

    def __init__(
        self, shares: Image, own: Mask, lower_third: Mask, frame: Frame, calibration: Calibration, rule: Rule
    ) -> None:
        """High-grade cells that are known to lie in the lower third raise none."""
        self.calibration, self._own, self._step = calibration, own, frame.window(_GRID_UM)
        self._least_pixels = rule.focus_area_um2 / frame.pixel_um**2
        grid = Frame(frame.pixel_um * self._step, 0, 0)
        self._wide, self._narrow = grid.window(rule.suspicion_window_um), grid.window(rule.focus_span_um)
        x, y, width, height = (each / self._step for each in cv2.boundingRect(own.view(np.uint8)))
        bounds = Region(int(x), int(y), math.ceil(x + width) - int(x), math.ceil(y + height) - int(y))
        self._high, self._benign = shares[Tissue.HSIL], shares[Tissue.LSIL] + shares[Tissue.EXOCERVIX]
        counted, terms = own & ~lower_third, (bounds, self._step, calibration.least_epithelium)
        self._high_grade = _Windows(self._high * counted, (self._high + self._benign) * own, *terms)
        self._low_grade = _Windows(shares[Tissue.LSIL] * own, self._benign * own, *terms)
        self._probability = calibration.probability(self._greatest(self._high_grade))
        self._low_share = self._greatest(self._low_grade)
        self.highest, self.low_grade = float(self._probability.max()), float(self._low_share.max())

    def within(self, blob: raster.Blob) -> float:
        rows, columns = np.nonzero(blob.mask)
        return float(
            self._probability[(rows + blob.box.y) // self._step, (columns + blob.box.x) // self._step].max()
        )

    def firmness(self, blob: raster.Blob, benign_windows: float) -> float:
        """The high-grade share of its cells. Each window of benign epithelium is a chance of a false one."""
        high = int(blob.of(self._high).sum())
        share = high / max(1, high + int(blob.of(self._benign).sum()))
        discount = self.calibration.doubt_with_size * math.log(max(1, benign_windows))
        return float(from_log_odds(log_odds(share) - discount))

    def flagged_areas(self) -> list[raster.Blob]:
        return self._areas(self._probability >= self.calibration.operating_point, self._high_grade)

    def low_grade_areas(self) -> list[raster.Blob]:
        return self._areas(self._low_share >= self.calibration.low_grade_point, self._low_grade)

    def _greatest(self, windows: _Windows) -> Image:
        """Of all the windows that hold each place."""
        return cv2.dilate(windows.shares(self._wide), np.ones((self._wide, self._wide), np.uint8))

    def _areas(self, chosen: Mask, windows: _Windows) -> list[raster.Blob]:
        """Within the chosen windows, the parts that gave them their shares, without the specks."""
        if not chosen.any():
            return []
        local = windows.shares(self._narrow)
        peaks = cv2.dilate(local, np.ones((self._wide, self._wide), np.uint8))
        cores = chosen & (local >= np.maximum(peaks, self._greatest(windows)) / 2)
        rows, columns = (np.arange(side) // self._step for side in self._own.shape)
        cores, areas = cores[rows][:, columns], []
        for whole in raster.blobs(chosen[rows][:, columns] & self._own, 0):
            parts = [each.within(whole.box) for each in raster.blobs(whole.mask & cores[whole.box.slices], 0)]
            large = [each for each in parts if np.count_nonzero(each.mask) >= self._least_pixels]
            areas += large or sorted(parts, key=lambda each: np.count_nonzero(each.mask))[-1:]
        return areas or list(raster.blobs(chosen[rows][:, columns] & self._own, 0))
