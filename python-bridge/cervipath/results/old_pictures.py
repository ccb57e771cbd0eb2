"""Taking the pictures out of a report from Cervipath 0.2 or 0.3, which kept them nowhere else."""

import json
import re
from datetime import date

from cervipath.results.colors import GUIDES
from cervipath.results.gallery import Plate
from cervipath.results.picture_files import SlidePictures, UnplacedPair
from cervipath.results.pictures import Picture
from cervipath.results.windows import Window

_URI = r'href="(data:image/(?:jpeg|png);base64,[^"]+)"'
_PLACED = re.compile(
    rf'<image (?:id="([\w-]+)" )?x="(\S+)" y="(\S+)" width="(\S+)" height="(\S+)"[^>]*? {_URI}'
)
_PLATE = re.compile(
    r'<figure class="plate" id="finding-(\d+)"[^>]*?data-views="([^"]+)"\s+data-pictures="([^"]+)"'
)


def pictures_in(report: str) -> SlidePictures:
    """Raises ValueError or LookupError if the page is damaged."""
    named: dict[str, list[Picture]] = {}
    last = ""
    for name, *box, uri in _PLACED.findall(report):
        last = name or last  # the fields of a finding follow the whole of it
        named.setdefault(last, []).append(Picture(_window(box), uri, 0))
    plates = []
    for number, views, sizes in _PLATE.findall(report):
        window, *fields = (_window(each.split()) for each in views.split(","))
        sized = zip(named[f"whole-{number}"], json.loads(sizes), strict=True)
        pictures = [Picture(each.window, each.uri, size[4]) for each, size in sized]
        plates.append(Plate(int(number), window, fields, pictures, named[f"layers-{number}-map"][0]))
    made = re.search(r"<th>(?:Graded|Measured)<td>(\d{4}-\d\d-\d\d)", report)
    detail = re.search(r"<th>Cell detail<td>([\d.]+)", report)
    count = sum(name.startswith("overview-") for name in named)
    return SlidePictures(
        made=date.fromisoformat(made[1]) if made else None,
        detail_um=float(detail[1]) if detail else None,
        overviews=[(named[f"overview-{n}"][0], named[f"map-{n}"][0]) for n in range(count)],
        plates=plates,
        unplaced=[] if named else list(filter(None, map(_unplaced, report.split("<figure>")[1:]))),
    )


def _unplaced(figure: str) -> UnplacedPair | None:
    uris, box = re.findall(_URI, figure), re.search(r'viewBox="([^"]+)"', figure)
    if len(uris) < 2 or not box:
        return None
    window, first = _window(box[1].split()), figure.partition('class="map"')[0]
    paths = re.findall(r'<path class="([^"]*)"[^>]*? d="([-\d\s.,MLZ]+)"', first)
    lines = {
        kind: path for classes, path in paths for kind in (*GUIDES, "outline") if kind in classes.split()
    }
    number = re.search(r">Finding (\d+):", figure.partition("</figure>")[0])
    return UnplacedPair(
        finding=int(number[1]) if number else None,
        picture=Picture(window, uris[0], 0),
        tissue_map=Picture(window, uris[1], 0),
        lines=lines,
        width_um=_width_um(first, window),
    )


def _width_um(drawing: str, window: Window) -> float | None:
    """Returns what the scale bar makes of the picture's width."""
    bar = re.search(r'<rect[^>]*? width="([\d.]+)"[^>]*>\s*<text[^>]*>([\d.]+)\s(µm|mm)<', drawing)
    if not bar or not float(bar[1]):
        return None
    return window.width / float(bar[1]) * float(bar[2]) * (1000 if bar[3] == "mm" else 1)


def _window(box: list[str]) -> Window:
    x, y, width, height = map(float, box)
    return Window(x, y, x + width, y + height)
