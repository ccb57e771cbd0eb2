"""One slide's folder of detected cells: a table, QuPath detections and a gallery."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import orjson

from cervipath.cytology.cells import Cells
from cervipath.cytology.detection import Detections
from cervipath.cytology.model import Detector
from cervipath.cytology.pictures import read_averaged
from cervipath.domain.region import Region
from cervipath.reports.pages import render_page
from cervipath.results.pictures import data_uri
from cervipath.results.record import encodable
from cervipath.results.small_records import CellRecord
from cervipath.slides.slide import Slide
from cervipath.support.files import write_atomically, writing
from cervipath.support.tables import write_table

FILES = ("cells.json", "cells.csv", "cells.geojson", "cells.html")
RECORD_FILE, TABLE_FILE, _OBJECTS_FILE, _REPORT_FILE = FILES
COLUMNS = ("image", "x", "y", "class", "score")
_GALLERY_CELLS, _GALLERY_PX, _GALLERY_PIXEL_UM = 24, 192, 0.35
_COLORS = {"Negative": (0, 150, 130), "ASC-US": (235, 175, 0), "LSIL": (240, 125, 0), "SCC": (130, 0, 130)}
_ABNORMAL_COLOR = (215, 25, 28)


def write_cell_folder(folder: Path, found: Detections, slide: Slide, detector: Detector) -> None:
    """`cells.json` is removed first and written last, so a folder that has it is whole and of one run."""
    with writing(folder):
        (folder / RECORD_FILE).unlink(missing_ok=True)
    name = encodable(found.slide)
    rows = ((name, x, y, kind, score) for (x, y, *_), kind, score in _rows(found.cells, found))
    write_table(folder / TABLE_FILE, COLUMNS, rows)
    features = [_detection(*row) for row in _rows(found.cells, found)]
    write_atomically(
        folder / _OBJECTS_FILE, orjson.dumps({"type": "FeatureCollection", "features": features})
    )
    worst = _rows(found.abnormal.take(slice(_GALLERY_CELLS)), found)
    gallery = [(box, kind, score, *_picture(slide, box)) for box, kind, score in worst]
    page = render_page(
        "cell_report.html",
        found=found,
        warnings=slide.warnings,
        detector=detector,
        gallery=gallery,
        field_um=_GALLERY_PX * _GALLERY_PIXEL_UM,
    )
    write_atomically(folder / _REPORT_FILE, encodable(page))
    record = CellRecord(
        slide=name,
        score=round(found.abnormal.scores.max(initial=0).item(), 4),
        cells=len(found.cells.scores),
        abnormal=len(found.abnormal.scores),
        counts=found.counts,
        pixel_size_um=slide.pixel_size_um,
        warnings=list(map(encodable, slide.warnings)),
        model_sha256=detector.network.sha256,
    )
    write_atomically(folder / RECORD_FILE, record.to_bytes())


def _rows(cells: Cells, found: Detections) -> Iterator[tuple[list[float], str, float]]:
    kinds = (found.classes[number] for number in cells.classes)
    return zip(cells.boxes.round(1).tolist(), kinds, cells.scores.round(4).tolist(), strict=True)


def _detection(box: list[float], kind: str, score: float) -> dict[str, Any]:
    x, y, width, height = box
    left, right, top, bottom = (
        round(v, 2) for v in (x - width / 2, x + width / 2, y - height / 2, y + height / 2)
    )
    return {
        "type": "Feature",
        "geometry": {
            "type": "Polygon",
            "coordinates": [[[left, top], [right, top], [right, bottom], [left, bottom], [left, top]]],
        },
        "properties": {
            "objectType": "detection",
            "classification": {
                "name": f"Cervipath: {kind} cell",
                "color": _COLORS.get(kind, _ABNORMAL_COLOR),
            },
            "measurements": {"Cell score": score},
        },
    }


def _picture(slide: Slide, box: list[float]) -> tuple[str, list[float]]:
    """With the box's left, top, width and height in it, in percent. At an edge the cell is off centre."""
    across, down = slide.pixel_width_um / _GALLERY_PIXEL_UM, slide.pixel_height_um / _GALLERY_PIXEL_UM
    extent, (x, y, width, height) = slide.extent(_GALLERY_PIXEL_UM), np.multiply(box, (across, down) * 2)
    side = min(_GALLERY_PX, extent.width, extent.height)
    left, top = (
        np.clip((x - side / 2, y - side / 2), 0, (extent.width - side, extent.height - side))
        .astype(int)
        .tolist()
    )
    rgb = read_averaged(slide, Region(left, top, side, side), _GALLERY_PIXEL_UM)
    frame = np.array([x - width / 2 - left, y - height / 2 - top, width, height]) * 100 / side
    return data_uri(rgb, "jpeg", cv2.IMWRITE_JPEG_QUALITY, 88), frame.round(1).tolist()
