"""Where a finding's number stands on a picture or a chart."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

from cervipath.domain.assessment import Finding
from cervipath.results.windows import Window

_WIDTH, _HEIGHT = 3.4, 2.0
"""A pin's size, in per cent of a picture's width."""
_STEPS = sorted(product(range(-2, 3), range(-4, 4)), key=lambda step: (2 * step[0]) ** 2 + step[1] ** 2)


class Pin(NamedTuple):
    finding: Finding
    x: float
    y: float


def pins_on(window: Window, findings: Sequence[Finding]) -> list[Pin]:
    """In micrometres, each just above its finding or as near there as the earlier ones allow."""
    width, height = _WIDTH * window.width / 100, _HEIGHT * window.width / 100
    pins: list[Pin] = []
    for finding in findings:
        if window.holds(finding.x_um, finding.y_um):
            places = [(finding.x_um + x * width, finding.y_um + (y - 1.3) * height) for x, y in _STEPS]
            free = (
                (x, y)
                for x, y in places
                if window.holds(x - width / 2, y - height / 2)
                and window.holds(x + width / 2, y + height / 2)
                and all(abs(x - pin.x) >= 0.99 * width or abs(y - pin.y) >= 0.99 * height for pin in pins)
            )
            pins.append(Pin(finding, *next(free, (finding.x_um, finding.y_um))))
    return pins
