"""Sparse brush strokes on a synthetic biopsy, like those a pathologist paints to train a classifier."""

from typing import Any

import cv2
import numpy as np
import shapely
from numpy.random import Generator
from numpy.typing import NDArray

from cervipath.domain.tissue import Tissue
from cervipath.phantom.anatomy import GRID_UM, distance_um

_STROKE_UM = 260
_BRUSH_UM = 34
_STROKE_COUNTS = {Tissue.HSIL: 8, Tissue.LSIL: 10, Tissue.EXOCERVIX: 12, Tissue.STROMA: 16}


def paint_strokes(rng: Generator, labels: NDArray[np.uint8], pixel_size_um: float) -> dict[str, Any]:
    """QuPath GeoJSON with strokes of every class in an anatomy's labels, in pixels of that size."""
    features = [
        {
            "type": "Feature",
            "geometry": shapely.geometry.mapping(stroke),
            "properties": {
                "objectType": "annotation",
                "classification": {"name": tissue.label, "color": tissue.color},
            },
        }
        for tissue in Tissue
        for stroke in _strokes(rng, labels, tissue, GRID_UM / pixel_size_um)
    ]
    return {"type": "FeatureCollection", "features": features}


def _strokes(
    rng: Generator, labels: NDArray[np.uint8], tissue: Tissue, scale: float
) -> list[shapely.Polygon]:
    depth_um = distance_um(labels == tissue)
    inside = depth_um > GRID_UM
    # They start near another tissue, since that is where a classifier goes wrong.
    starts = np.argwhere(inside & (depth_um < 50))[:, ::-1]
    strokes = []
    for start in starts[rng.permutation(len(starts))[: _STROKE_COUNTS.get(tissue, 5)]]:
        heading = rng.uniform(0, 2 * np.pi) + np.cumsum(rng.normal(0, 0.2, 9))
        path = (
            np.cumsum(np.column_stack([np.cos(heading), np.sin(heading)]), axis=0) * _STROKE_UM / GRID_UM / 9
        )
        brushed = np.zeros(labels.shape, np.uint8)
        cv2.polylines(
            brushed, [(start + path - path[4]).astype(np.int32)], False, 1, int(_BRUSH_UM / GRID_UM)
        )
        contours, _ = cv2.findContours(brushed & inside, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        outline = max(contours, key=cv2.contourArea)[:, 0]
        if cv2.contourArea(outline) > 25:
            strokes.append(shapely.Polygon((outline + 0.5) * scale).buffer(0))
    return strokes
