"""A graded slide's evidence as QuPath objects: the content of `objects.geojson`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import orjson
import shapely
from numpy.typing import NDArray

from cervipath.domain.assessment import Finding, Grade, Piece, Polyline, UncertainRegion
from cervipath.domain.margins import MeasuredMargin
from cervipath.domain.result import SlideResult
from cervipath.grading.margins import tissue_outlines_um
from cervipath.results.colors import GRADE_COLORS, GUIDES, Color
from cervipath.results.finding_cells import teachable_area_um

# QuPath rounds coordinates like this, which can make a barely valid polygon invalid.
_DECIMALS = 2
OBJECTS_FILE = "objects.geojson"
_PIECE_COLOR = (60, 60, 60)
_UNCERTAIN_COLOR = (0, 120, 255)

Json = dict[str, Any]


def result_objects(result: SlideResult) -> Json:
    """A GeoJSON feature collection in QuPath's full-resolution pixels."""
    pixel_um = np.array([result.pixel_width_um, result.pixel_height_um])
    features = [
        _finding(finding, pixel_um) | {"teachable": _teachable(result, finding, pixel_um)}
        for finding in result.findings
    ]
    if tint := _area(result.assessment.low_grade_outlines, pixel_um):
        length: dict[str, float | None] = {"Length µm": result.assessment.low_grade_length_um}
        color = GRADE_COLORS[Grade.LSIL]
        features.append(_feature("low_grade", "Low-grade change", color, tint, measurements=length))
    for kind, (name, color) in GUIDES.items():
        lines = [(line / pixel_um).round(_DECIMALS) for line in getattr(result.assessment.guides, kind)]
        if drawn := [line.tolist() for line in lines if (line != line[:1]).any()]:
            features.append(_feature(kind, name, color, {"type": "MultiLineString", "coordinates": drawn}))
    features += [_piece(piece, result.grade_of(piece), pixel_um) for piece in result.assessment.pieces]
    features += [_uncertain(region, pixel_um) for region in result.uncertain]
    return {
        "type": "FeatureCollection",
        "features": features,
        # Margins may be drawn later, when only this file and the record are at hand.
        "tissue": _area(tissue_outlines_um(result.labels, result.label_size_um), pixel_um),
        "outlined": _area(result.outlined_um, pixel_um),
    }


def distance_objects(result: SlideResult, margins: Sequence[MeasuredMargin]) -> list[Json]:
    pixel_um = np.array([result.pixel_width_um, result.pixel_height_um])
    return [
        _feature(
            "distance",
            "Distance",
            _PIECE_COLOR,
            {"type": "LineString", "coordinates": (each.gap_um / pixel_um).round(_DECIMALS).tolist()},
            name=f"{each.distance_um:.0f} µm to the {each.margin} margin",
            measurements={"Distance µm": each.distance_um},
        )
        for each in margins
        if each.distance_um
    ]


def _finding(finding: Finding, pixel_um: NDArray[np.float64]) -> Json:
    return _feature(
        "finding",
        finding.grade,
        GRADE_COLORS[finding.grade],
        _area(finding.outlines_um, pixel_um) or _point(finding, pixel_um),
        name=f"Finding {finding.number}: {finding.pattern or finding.reason.label}"
        + " (repeat)" * finding.is_repeat,
        metadata={
            "reason": str(finding.reason),
            "label": finding.reason.label,
            "explanation": finding.sentence,
            **({"repeat": "true"} if finding.is_repeat else {}),
        },
        measurements={
            "Finding": finding.number,
            "Piece": finding.piece,
            "Involvement": finding.involvement,
            "Suspicion": finding.suspicion,
            "Lesion length µm": finding.length_um,
            "Epithelial thickness µm": finding.thickness_um,
        },
    )


def _teachable(result: SlideResult, finding: Finding, pixel_um: NDArray[np.float64]) -> Json | None:
    if (area := teachable_area_um(result, finding)) is None:
        return None
    return orjson.loads(shapely.to_geojson(shapely.transform(area, lambda xy: (xy / pixel_um).round(1))))


def _piece(piece: Piece, grade: Grade | None, pixel_um: NDArray[np.float64]) -> Json:
    return _feature(
        "piece",
        "Piece",
        _PIECE_COLOR,
        _point(piece, pixel_um),
        name=f"Piece {piece.number}",
        metadata={"grade": str(grade)} if grade else None,
        measurements={
            "Piece": piece.number,
            "Tissue area mm^2": piece.area_mm2,
            "Assessed length µm": piece.assessed_length_um,
        },
    )


def _uncertain(region: UncertainRegion, pixel_um: NDArray[np.float64]) -> Json:
    corners = (region.x_um, region.y_um) + region.size_um / 2 * np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])
    return _feature(
        "uncertain",
        "Annotate here",
        _UNCERTAIN_COLOR,
        _area([corners], pixel_um) or _point(region, pixel_um),
        name=f"{region.rivals[0].label} or {region.rivals[1].label}?",
        measurements={"Vote margin": region.margin},
    )


def _point(place: Finding | Piece | UncertainRegion, pixel_um: NDArray[np.float64]) -> Json:
    return {"type": "Point", "coordinates": ((place.x_um, place.y_um) / pixel_um).round(_DECIMALS).tolist()}


def _area(outlines_um: Sequence[Polyline], pixel_um: NDArray[np.float64]) -> Json | None:
    """Returns a polygon, or a multipolygon of several. None if the outlines enclose nothing."""
    rings = [
        (np.vstack([each, each[:1]]) / pixel_um).round(_DECIMALS) for each in outlines_um if len(each) > 2
    ]
    polygons = [shapely.polygons(each) for each in rings]
    if len(rings) == 1 and polygons[0].is_valid:
        return {"type": "Polygon", "coordinates": [rings[0].tolist()]}
    mended = shapely.union_all(
        [shapely.make_valid(each, method="structure", keep_collapsed=False) for each in polygons]
    )
    snapped = shapely.set_precision(mended, 10**-_DECIMALS)
    return None if snapped.is_empty else orjson.loads(shapely.to_geojson(snapped))


def _feature(
    kind: str,
    class_name: str,
    color: Color,
    geometry: Json,
    name: str | None = None,
    metadata: dict[str, str] | None = None,
    measurements: dict[str, float | None] | None = None,
) -> Json:
    """The class and the metadata both mark it as a result, so that it is never trained on."""
    measured = {
        key: round(float(value), 4) for key, value in (measurements or {}).items() if value is not None
    }
    properties = {
        "objectType": "annotation",
        "classification": {"name": f"Cervipath: {class_name}", "color": list(color)},
        "isLocked": True,
        "metadata": {"cervipath": kind, **(metadata or {})},
        "measurements": measured,
        **({"name": name} if name else {}),
    }
    return {"type": "Feature", "geometry": geometry, "properties": properties}
