"""Judging each high-grade focus of a sheet that has a base and a surface."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from cervipath.domain.assessment import Reason
from cervipath.domain.region import Region
from cervipath.grading import raster
from cervipath.grading.borders import Border, Side
from cervipath.grading.heights import Heights
from cervipath.grading.raster import Blob, Frame, Image, Mask, Points
from cervipath.grading.thresholds import LOWER_THIRD, Rule

_HEIGHT_PRECISION = 0.006
_PROFILE_LEVELS = np.linspace(LOWER_THIRD, 0.995, 34)


@dataclass(frozen=True, eq=False)
class Focus:
    blob: Blob
    reason: Reason
    length_um: float
    thickness_um: float | None = None
    involvement: float | None = None
    whole: Blob | None = None
    """With the high-grade tissue of the lower third beneath it."""
    spanned: Image | None = None
    """Within the blob, the involvement at each cell whose height was measured."""
    surface_um: float = 0
    """The length of measured surface under which it is the highest change."""

    def within(self, box: Region) -> "Focus":
        return replace(self, blob=self.blob.within(box), whole=self.whole and self.whole.within(box))


def unmeasured(blob: Blob, reason: Reason, frame: Frame) -> Focus:
    return Focus(blob, reason, (max(cv2.minAreaRect(blob.outline)[1]) + 1) * frame.pixel_um)


@dataclass(frozen=True, eq=False)
class Gauge:
    sheet: Mask
    high_grade: Mask
    border: Border
    heights: Heights
    frame: Frame
    rule: Rule

    def raised(self) -> Mask:
        """High-grade tissue that is not known to lie in the lower third."""
        heights, rule = self.heights, self.rule
        sunken = (
            ~heights.upright
            & (heights.to_floor > rule.downgrowth_depth_um)
            & (heights.to_base > rule.cuff_um)
        )
        return self.high_grade & ((heights.height > LOWER_THIRD) | sunken)

    def is_basal(self, blob: Blob) -> bool:
        """Whether this is only the basal band or the cuff of a papilla, under a thin roof."""
        heights, rule = self.heights, self.rule
        depth = blob.of(heights.to_base)
        allowed = np.where(depth < blob.of(heights.to_floor), rule.cuff_um, rule.basal_band_um)
        beyond_um2 = self.frame.area_um2(depth > allowed)
        return beyond_um2 < rule.speckle_um**2 and self._exposed_um(blob) < rule.focus_span_um

    def is_film(self, blob: Blob) -> bool:
        """Whether this only lines the surface of other epithelium."""
        return not self._is_rooted(blob) and blob.of(self.heights.to_surface).max() <= self.rule.rim_um

    def judge(self, blob: Blob) -> Focus | None:
        """None for a blob too slight to matter on its own."""
        heights, rule = self.heights, self.rule
        span, area = self.span_um(blob.outline), self.frame.area_um2(blob.mask)
        exposed, rooted = self._exposed_um(blob), self._is_rooted(blob)
        thickness = heights.thickness(blob.box.slices)
        doubts = self._doubts(blob, thickness, reaches_surface=exposed > 0)
        sound = blob.mask & ~np.logical_or.reduce(list(doubts.values()))
        if rooted or area >= rule.floating_depth_um * span:
            involvement = self._involvement(blob, sound, LOWER_THIRD, 1)
            if involvement is not None:
                focus = self._measured(blob, Reason.ABOVE_LOWER_THIRD, involvement)
                return replace(focus, spanned=self._spanned(blob, sound))

        if np.count_nonzero(sound) < rule.sound_share * np.count_nonzero(blob.mask):
            if area < rule.focus_area_um2 and exposed < rule.focus_span_um:
                return None
            reason = max(doubts, key=lambda each: np.count_nonzero(doubts[each]))
            if reason == Reason.TORN:
                return Focus(blob, reason, span, self._thickness_um(blob))
            is_sunken = reason == Reason.TANGENTIAL and np.median(blob.of(heights.height)) < LOWER_THIRD
            gland = self._gland_round(blob) if is_sunken else None
            return unmeasured(gland or blob, Reason.IN_GLAND if gland else reason, self.frame)
        clearance_um = ((blob.of(heights.height) - LOWER_THIRD) * thickness[blob.mask]).max()
        stands_out = rooted and span >= rule.narrow_span_um and clearance_um >= rule.speckle_um
        if stands_out or area >= rule.focus_area_um2:
            reason = Reason.NARROW if rooted and span < rule.focus_span_um else Reason.PATCHY
            return Focus(blob, reason, span, self._thickness_um(blob))
        return None

    def judge_low(self, blob: Blob) -> Focus | None:
        """For high-grade tissue that holds no focus above the lower third."""
        seen = blob.mask & ~self.heights.cropped[blob.box.slices]
        involvement = self._involvement(blob, seen, 0, LOWER_THIRD)
        if involvement is None and self.frame.area_um2(blob.mask) < self.rule.focus_area_um2:
            return None
        return self._measured(blob, Reason.WITHIN_LOWER_THIRD, involvement)

    def with_roots(self, focus: Focus) -> Focus:
        """A margin is measured to the whole of a lesion, and not only to what passes the lower third."""
        if focus.reason != Reason.ABOVE_LOWER_THIRD or not focus.thickness_um:
            return focus
        pixel_um, blob = self.frame.pixel_um, focus.blob
        box = raster.box_round(blob.outline, round(focus.thickness_um / pixel_um), self.sheet.shape)
        own = np.zeros((box.height, box.width), np.bool_)
        own[blob.box.relative_to(box).slices] = blob.mask
        to_third_um = (LOWER_THIRD - self.heights.height[box.slices]) * self.heights.thickness(box.slices)
        beneath = self.high_grade[box.slices] & ((raster.distance_to(own) - 2) * pixel_um <= to_third_um)
        whole = max(raster.blobs(own | beneath, 0), key=lambda each: np.count_nonzero(each.of(own)))
        return replace(focus, whole=whole.within(box))

    def span_um(self, outline: Points) -> float:
        """The extent along the epithelium, which is across the direction to the surface."""
        up = raster.gradient_at(self.heights.to_surface, outline[:: len(outline) // 24 + 1])
        angle = np.angle(((up[:, 0] + 1j * up[:, 1]) ** 2).sum()) / 2
        across = outline[:, 1] * np.cos(angle) - outline[:, 0] * np.sin(angle)
        return float(across.max() - across.min() + 0.5) * self.frame.pixel_um

    def _doubts(self, blob: Blob, thickness: Image, *, reaches_surface: bool) -> dict[Reason, Mask]:
        """The pixels whose height cannot be trusted, by cause."""
        crop, rule = blob.box.slices, self.rule
        cropped = self.heights.cropped[crop]
        askew = (
            ~self.heights.upright[crop] | (thickness > rule.greatest_thickness_um) | self.border.is_tangential
        )
        doubts = {
            Reason.TORN: (thickness < rule.torn_thickness_um) & ~cropped & reaches_surface,
            Reason.AT_IMAGE_EDGE: cropped,
        }
        underside = self._underside - blob.box[:2]
        underside = underside[((underside >= 0) & (underside < blob.box[2:])).all(axis=1)]
        if len(underside):
            to_underside = raster.distance_to(raster.marked(blob.mask.shape, underside)) * self.frame.pixel_um
            doubts[Reason.DETACHED] = to_underside < self.heights.to_base[crop]
        return {reason: blob.mask & where for reason, where in (doubts | {Reason.TANGENTIAL: askew}).items()}

    @cached_property
    def _underside(self) -> Points:
        return self.border.points[self.border.sides == Side.UNDERSIDE]

    def _gland_round(self, core: Blob) -> Blob | None:
        """The downgrowth that a core lies in, if high-grade tissue fills it."""
        box, near = raster.surroundings(core, self.frame.window(self.rule.downgrowth_depth_um), self.sheet)
        filled = near & self.high_grade[box.slices]
        if np.count_nonzero(filled) < self.rule.gland_fill_share * np.count_nonzero(near):
            return None
        part = max(raster.blobs(filled, 0), key=lambda each: len(each.outline))
        return part.within(box)

    def _measured(self, blob: Blob, reason: Reason, involvement: float | None) -> Focus:
        return Focus(blob, reason, self.span_um(blob.outline), self._thickness_um(blob), involvement)

    def _thickness_um(self, blob: Blob) -> float:
        return float(np.median(self.heights.thickness((blob.outline[:, 1], blob.outline[:, 0]))))

    def _involvement(self, blob: Blob, sound: Mask, low: float, high: float) -> float | None:
        """The greatest height in a range at or above which the tissue spans far enough, by bisection."""
        height = self.heights.height[blob.box.slices]

        def spans(level: float) -> bool:
            return next(self._wide_parts(blob, sound & (height > level)), None) is not None

        if not spans(low):
            return None
        while high - low > _HEIGHT_PRECISION:
            middle = (low + high) / 2
            low, high = (middle, high) if spans(middle) else (low, middle)
        return (low + high) / 2

    def _spanned(self, blob: Blob, sound: Mask) -> Image:
        """At each cell, the greatest height at or above which the tissue round it spans far enough."""
        height, passed = self.heights.height[blob.box.slices], np.zeros(sound.shape, np.uint8)
        for level in _PROFILE_LEVELS.tolist():
            sound = sound & (height > level)
            if not (parts := list(self._wide_parts(blob, sound))):
                break
            wide = np.zeros_like(passed)
            cv2.fillPoly(wide, parts, (1,))
            sound &= wide.view(np.bool_)
            passed += sound
        return np.array([0, *_PROFILE_LEVELS], np.float32)[passed]

    def _wide_parts(self, blob: Blob, cells: Mask) -> Iterator[Points]:
        """The outlines, within the blob's box, of those parts of the cells that span far enough."""
        corner, span_um = np.array(blob.box[:2], np.int32), self.rule.focus_span_um
        for part in raster.outlines(cells, cv2.RETR_EXTERNAL):
            if len(part) * self.frame.pixel_um >= span_um and self.span_um(part + corner) >= span_um:
                yield part

    def _exposed_um(self, blob: Blob) -> float:
        """The length of surface that the blob reaches."""
        pixel_um = self.frame.pixel_um
        return np.count_nonzero(blob.of(self.heights.to_surface) < 1.2 * pixel_um) * pixel_um

    def _is_rooted(self, blob: Blob) -> bool:
        """Whether the blob rises from the lower third."""
        depth = blob.of(self.heights.to_base) - 2 * self.frame.pixel_um
        return bool((2 * depth <= blob.of(self.heights.to_surface)).any())
