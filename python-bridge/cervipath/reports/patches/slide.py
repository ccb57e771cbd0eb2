"""One slide's folder of patch results: a table, QuPath tiles, a heat map and a report."""

import csv
from array import array
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cv2
import orjson

from cervipath.patches.model import PatchModel
from cervipath.patches.prediction import Patch, Prediction, model_grid
from cervipath.reports.pages import render_page
from cervipath.reports.patches.pictures import RAMP, SKIPPED_COLOR, heat_map, png, ramp, with_activation
from cervipath.results.pictures import data_uri
from cervipath.results.receipts import FAILURE_FILE
from cervipath.results.record import encodable
from cervipath.results.small_records import PatchRecord
from cervipath.slides.slide import Rgb, Slide
from cervipath.support.files import write_atomically, writing
from cervipath.support.tables import write_table

PATCH_FILES = ("scores.json", "patches.csv", "tiles.geojson", "heatmap.png", "patches.html")
SCORES_FILE, _TABLE, _TILES, _HEAT_MAP, _REPORT = PATCH_FILES


def write_patch_folder(folder: Path, prediction: Prediction, slide: Slide, model: PatchModel) -> None:
    """`scores.json` is removed first and written last, so a folder that has it is whole and of one run."""
    rows = [(*p.region, round(p.tissue, 3), p.probability, p.status) for p in prediction.patches]
    with writing(folder):
        (folder / SCORES_FILE).unlink(missing_ok=True)
    write_table(folder / _TABLE, ["x", "y", "width", "height", "tissue", "probability", "status"], rows)
    write_atomically(folder / _TILES, orjson.dumps(patch_tiles(prediction, model)))
    plain, coloured = heat_map(prediction, slide)
    write_atomically(folder / _HEAT_MAP, png(coloured))

    grid, top = model_grid(slide, model), []
    for patch in prediction.top:
        assert patch.activation is not None
        rgb = grid.read(
            grid.tile_at(patch.region.x + patch.region.width / 2, patch.region.y + patch.region.height / 2)
        )
        top.append((patch, _jpeg(rgb), _jpeg(with_activation(rgb, patch.activation))))
    page = render_page(
        "patch_report.html",
        prediction=prediction,
        warnings=slide.warnings,
        model=model,
        plain=_jpeg(plain),
        coloured=_jpeg(coloured),
        is_wide=plain.shape[1] > 2 * len(plain),
        top=top,
        ramp=RAMP,
    )
    write_atomically(folder / _REPORT, encodable(page))
    record = PatchRecord(
        slide=encodable(prediction.slide),
        scores=prediction.scores and prediction.scores._asdict(),
        stains=prediction.stains,
        warnings=list(map(encodable, slide.warnings)),
        model_sha256=model.network.sha256,
        threshold=model.notes.threshold,
        synthetic=model.notes.synthetic,
    )
    write_atomically(folder / SCORES_FILE, record.to_bytes())
    (folder / FAILURE_FILE).unlink(missing_ok=True)


def read_patch_table(folder: Path) -> tuple[Sequence[float], Counter[str]]:
    """The probabilities of the patches that were scored, and how many patches have each status."""
    with (folder / _TABLE).open(newline="", encoding="utf-8-sig") as file:
        rows = [(row["probability"], row["status"]) for row in csv.DictReader(file)]
    return array("d", (float(value) for value, _ in rows if value)), Counter(status for _, status in rows)


def patch_tiles(prediction: Prediction, model: PatchModel) -> dict[str, Any]:
    """QuPath tiles with measurements. The most suspicious carry their rank."""
    ranks = {patch.region: rank for rank, patch in enumerate(prediction.top, start=1)}
    features = [_tile(patch, ranks.get(patch.region), model.notes.threshold) for patch in prediction.patches]
    return {"type": "FeatureCollection", "features": features}


def _tile(patch: Patch, rank: int | None, threshold: float) -> dict[str, Any]:
    measurements: dict[str, float] = {"Tissue share": round(patch.tissue, 3)}
    if patch.probability is None:
        name, color = "Patch skipped", SKIPPED_COLOR
    else:
        name, color = (
            ("Patch positive", RAMP[-1]) if patch.probability >= threshold else ("Patch negative", RAMP[0])
        )
        measurements |= {"Lesion probability": round(patch.probability, 6), "Blurred": int(patch.blurred)}
    if rank:
        measurements["Rank"] = rank
    x, y, right, bottom = *patch.region[:2], patch.region.right, patch.region.bottom
    return {
        "type": "Feature",
        "geometry": {
            "type": "Polygon",
            "coordinates": [[[x, y], [right, y], [right, bottom], [x, bottom], [x, y]]],
        },
        "properties": {
            "objectType": "tile",
            "classification": {"name": f"Cervipath: {name}", "color": color},
            "color": SKIPPED_COLOR if patch.probability is None else ramp(patch.probability).tolist(),
            "measurements": measurements,
        },
    }


def _jpeg(rgb: Rgb) -> str:
    return data_uri(rgb, "jpeg", cv2.IMWRITE_JPEG_QUALITY, 86)
