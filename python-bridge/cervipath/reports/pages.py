"""Filling the HTML templates. Everything that goes into one is escaped."""

import base64
import hashlib
import math
import re
from collections.abc import Iterable
from datetime import date
from functools import cache
from pathlib import Path
from typing import Any

import jinja2

from cervipath.domain.result import NOT_GRADED
from cervipath.domain.sign_out import ITEMS
from cervipath.results.colors import GRADE_COLORS, GUIDES
from cervipath.results.pictures import round_below, shape_path

_TEMPLATES = Path(__file__).with_name("templates")


def render_page(template: str, **content: Any) -> str:
    return _environment().get_template(template).render(content, today=date.today())


def render_scripted(template: str, script_file: str, **content: Any) -> str:
    """The page's policy lets only that one script run."""
    script, digest = _script(script_file)
    return render_page(template, script=script, script_digest=digest, **content)


def render_worklist(template: str, **content: Any) -> str:
    """For a template that extends `worklist.html`, whose tables sort, filter and page in the browser."""
    return render_scripted(template, "worklist.js", **content)


@cache
def _script(file: str) -> tuple[str, str]:
    script = (_TEMPLATES / file).read_text(encoding="utf-8")
    return script, base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_TEMPLATES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.globals |= {
        "grade_colors": GRADE_COLORS,
        "guides": GUIDES,
        "items": ITEMS,
        "not_graded": NOT_GRADED,
        "round_below": round_below,
    }
    environment.filters |= {
        "um": _length,
        "percent": _percent,
        "chance": _chance,
        "shortfall": _shortfall,
        "share": _share,
        "mm2": _area,
        "css": _css_color,
        "css_text": _css_text,
        "path": shape_path,
    }
    return environment


def _length(um: float | None, mm_format: str = ".1f") -> str:
    if um is None:
        return "–"
    number, unit = (f"{um:.0f}", "µm") if um < 999.5 else (format(um / 1000, mm_format), "mm")
    return f"{number}\N{NO-BREAK SPACE}{unit}"


def _percent(share: float | None) -> str:
    return "–" if share is None else f"{100 * share:.0f}\N{NO-BREAK SPACE}%"


def _chance(share: float | None) -> str:
    """Never rounded to none or all."""
    if share is None or share in (0, 1) or 0.01 <= share <= 0.99:
        return _percent(share)
    return f"<{_percent(0.01)}" if share < 0.01 else f">{_percent(0.99)}"


def _share(share: float | None) -> str:
    """Rounded down, so that 100 % means all."""
    return _percent(share and math.floor(100 * share + 1e-6) / 100)


def _shortfall(share: float) -> str:
    """What `_share` leaves of the whole."""
    return _chance(1 - share) if share > 0.99 else _percent(1 - math.floor(100 * share + 1e-6) / 100)


def _area(mm2: float) -> str:
    number = "0" if mm2 == 0 else "<0.001" if mm2 < 0.001 else f"{mm2:.{3 if mm2 < 1 else 2}f}"
    return f"{number}\N{NO-BREAK SPACE}mm²"


def _css_text(text: str) -> str:
    """For a CSS string, in which no mark may stand as it is."""
    return re.sub(r"[^A-Za-z0-9 ]", lambda mark: f"\\{ord(mark[0]):06x} ", text)


def _css_color(color: Iterable[int]) -> str:
    return f"#{bytes(color).hex()}"
