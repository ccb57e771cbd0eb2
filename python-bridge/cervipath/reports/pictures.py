"""Parts of a slide and of its label map as embedded images, with what is drawn over them."""

import base64
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from cervipath.domain.assessment import Finding, Grade, Piece, Polyline
from cervipath.domain.region import Region
from cervipath.domain.result import SlideResult
from cervipath.reports.colors import GUIDES, MAP_PALETTE
from cervipath.reports.frames import Frame, worst_pieces_first
from cervipath.slides.slide import Slide
from cervipath.slides.tissue_mask import OVERVIEW_UM

_PANEL_SIZE = 520
"""The longer side of a picture, in the units that its lines and text are drawn in."""
_IMAGE_SIZE = 900
_WIDEST_READ_UM = 2400
"""Wider frames come from the overview, which is already in memory."""
_COARSEST_READ_UM = 1.2
"""Reading more coarsely than this would step over nuclei; averaging down from it does not."""
_PIN_SPACING = 23
_MOST_FINDING_PINS = 12
_MOST_PIECE_PINS = 40

Segments = NDArray[np.float64]
"""Shape (segments, 2 ends, 2)."""


class Pin(NamedTuple):
    x: float
    y: float
    number: int
    grade: Grade


@dataclass(frozen=True)
class Picture:
    width: float
    height: float
    slide_uri: str
    map_uri: str
    scale_bar_um: float
    scale_bar: float
    guides: dict[str, str]
    """SVG path data, by kind."""
    findings: list[Pin]
    pieces: list[Pin]


class Illustrator:
    def __init__(self, result: SlideResult, slide: Slide) -> None:
        self._result, self._slide = result, slide
        self._guides = {kind: _segments(getattr(result.assessment.guides, kind)) for kind in GUIDES}

    def overview(self, frame: Frame) -> Picture:
        """With the numbers of the pieces and of the worst findings."""
        pieces = worst_pieces_first(self._result)
        return self._picture(frame, {}, self._result.findings, pieces if len(pieces) > 1 else [])

    def close_up(self, frame: Frame, finding: Finding | None) -> Picture:
        """With the lines that the measurement rests on."""
        lines = self._guides
        if finding and finding.grade == Grade.REVIEW:
            # What could not be measured has no lines through it, so its outline shows where to look.
            lines = lines | {"outline": _segments([np.vstack([finding.outline_um, finding.outline_um[:1]])])}
        return self._picture(frame, lines, [finding] if finding else [], [])

    def _picture(
        self, frame: Frame, lines: dict[str, Segments], findings: Sequence[Finding], pieces: Sequence[Piece]
    ) -> Picture:
        scale = _PANEL_SIZE / max(frame.width, frame.height)
        bar_um = round_below(frame.width / 4)
        return Picture(
            width=round(frame.width * scale, 1),
            height=round(frame.height * scale, 1),
            slide_uri=self._slide_uri(frame),
            map_uri=self._map_uri(frame),
            scale_bar_um=bar_um,
            scale_bar=round(bar_um * scale, 1),
            guides={kind: _path(segments, frame, scale) for kind, segments in lines.items()},
            findings=_pins(findings, frame, scale, _MOST_FINDING_PINS),
            pieces=_pins(pieces, frame, scale, _MOST_PIECE_PINS),
        )

    def _slide_uri(self, frame: Frame) -> str:
        span_um = max(frame.width, frame.height)
        if span_um > _WIDEST_READ_UM:
            rgb = self._slide.overview(OVERVIEW_UM)[_region(frame, OVERVIEW_UM).slices]
        else:
            pixel_um = max(self._slide.pixel_size_um, min(span_um / _IMAGE_SIZE, _COARSEST_READ_UM))
            rgb = self._slide.read(_region(frame, pixel_um), pixel_um)
        # Averaging by a whole factor is many times faster than by any other.
        factor = max(1, min(round(max(rgb.shape) / _IMAGE_SIZE), *rgb.shape[:2]))
        small = cv2.resize(rgb, None, fx=1 / factor, fy=1 / factor, interpolation=cv2.INTER_AREA)
        return data_uri(small, "jpeg", cv2.IMWRITE_JPEG_QUALITY, 86)

    def _map_uri(self, frame: Frame) -> str:
        labels, label_um = self._result.labels, self._result.label_size_um
        # Sampled over exactly the frame, so that coarse map pixels line up with the slide's.
        pixel_um = max(max(frame.width, frame.height) / _IMAGE_SIZE, label_um / 3)
        for axis, (start, end) in enumerate([(frame.top, frame.bottom), (frame.left, frame.right)]):
            edges = np.linspace(start, end, math.ceil((end - start) / pixel_um) + 1)
            labels = labels.take(((edges[:-1] + edges[1:]) / 2 // label_um).astype(int), axis, mode="clip")
        return data_uri(MAP_PALETTE.take(labels, axis=0), "png")


def round_below(value: float) -> float:
    """The nearest 1, 2 or 5 times a power of ten that is no greater."""
    power = 10.0 ** math.floor(math.log10(value))
    return power * max((step for step in (2, 5) if step * power <= value), default=1)


def _region(frame: Frame, pixel_um: float) -> Region:
    x, y = int(frame.left / pixel_um), int(frame.top / pixel_um)
    return Region(x, y, max(1, round(frame.width / pixel_um)), max(1, round(frame.height / pixel_um)))


def data_uri(rgb: NDArray, kind: str, *options: int) -> str:
    _, encoded = cv2.imencode(f".{kind}", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), options)
    return f"data:image/{kind};base64,{base64.b64encode(encoded.tobytes()).decode()}"


def _segments(lines: Sequence[Polyline]) -> Segments:
    none = np.empty((0, 2))
    starts, ends = (
        np.vstack([none, *(line[:-1] for line in lines)]),
        np.vstack([none, *(line[1:] for line in lines)]),
    )
    return np.stack([starts, ends], axis=1)


def _path(segments: Segments, frame: Frame, scale: float) -> str:
    starts, ends = segments[:, 0], segments[:, 1]
    in_view = ((np.maximum(starts, ends) >= frame[:2]) & (np.minimum(starts, ends) <= frame[2:])).all(axis=1)
    commands, pen = [], None
    for start, end in ((segments[in_view] - frame[:2]) * scale).round(1).tolist():
        if start != pen:
            commands.append("M{} {}".format(*start))
        commands.append("L{} {}".format(*end))
        pen = end
    return "".join(commands)


def _pins(places: Sequence[Finding | Piece], frame: Frame, scale: float, most: int) -> list[Pin]:
    """For the first places that are in the frame and do not hide each other."""
    pins: list[Pin] = []
    for place in places:
        x, y = round((place.x_um - frame.left) * scale, 1), round((place.y_um - frame.top) * scale, 1)
        if frame.holds(place.x_um, place.y_um) and all(
            math.hypot(x - p.x, y - p.y) > _PIN_SPACING for p in pins
        ):
            pins.append(Pin(x, y, place.number, place.grade))
            if len(pins) == most:
                break
    return pins
