"""Filling the HTML templates. Everything that goes into one is escaped."""

import math
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

import jinja2

from cervipath.reports.colors import GRADE_COLORS, GUIDES


def render_page(template: str, **content: Any) -> str:
    return _environment().get_template(template).render(content)


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.globals |= {"grade_colors": GRADE_COLORS, "guides": GUIDES}
    environment.filters |= {
        "um": _length,
        "percent": _percent,
        "share": _share,
        "mm2": _area,
        "css": _css_color,
    }
    return environment


def _length(um: float | None, mm_format: str = ".1f") -> str:
    if um is None:
        return "–"
    number, unit = (f"{um:.0f}", "µm") if um < 999.5 else (format(um / 1000, mm_format), "mm")
    return f"{number}\N{NO-BREAK SPACE}{unit}"


def _percent(share: float | None) -> str:
    return "–" if share is None else f"{100 * share:.0f}\N{NO-BREAK SPACE}%"


def _share(share: float | None) -> str:
    """Rounded down, so that 100 % means all."""
    return _percent(share and math.floor(100 * share + 1e-6) / 100)


def _area(mm2: float) -> str:
    number = "0" if mm2 == 0 else "<0.001" if mm2 < 0.001 else f"{mm2:.{3 if mm2 < 1 else 2}f}"
    return f"{number}\N{NO-BREAK SPACE}mm²"


def _css_color(color: Iterable[int]) -> str:
    return f"#{bytes(color).hex()}"
