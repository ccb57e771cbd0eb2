"""Annotations, and the GeoJSON that each version of QuPath exports them as."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import shapely
import shapely.geometry

from cervipath.domain.tissue import Tissue, tissue_named
from cervipath.support.errors import CervipathError

_LARGEST_FILE_MB = 500
_OWN_CLASS_PREFIX = "Cervipath:"


@dataclass(frozen=True)
class Annotation:
    geometry: shapely.Geometry
    """In QuPath's full-resolution pixels."""
    class_name: str | None

    @property
    def tissue(self) -> Tissue | None:
        return tissue_named(self.class_name) if self.class_name else None


def annotation_file(image: Path) -> Path | None:
    """`<stem>.geojson` beside the image, whatever its letter case. QuPath may keep or drop extensions."""
    stems = (image.stem, image.stem.removesuffix(".ome"), image.name)
    for stem in stems:
        for suffix in (".geojson", ".GEOJSON", ".GeoJSON"):
            if (path := image.with_name(stem + suffix)).is_file():
                return path
    return None


def read_annotations(path: Path) -> list[Annotation]:
    try:
        if path.stat().st_size > _LARGEST_FILE_MB * 10**6:
            raise ValueError(f"it is larger than {_LARGEST_FILE_MB} MB")
        return parse_annotations(json.loads(path.read_bytes()))
    except (OSError, ValueError, RecursionError) as error:
        raise CervipathError(
            f"Cannot read annotations from {path} ({error}). "
            "Export them again with QuPath's File > Export objects as GeoJSON."
        ) from error


def parse_annotations(document: Any) -> list[Annotation]:
    """Users' annotations, locked or not. Detections and Cervipath's own results are not annotations."""
    annotations = []
    for number, feature in enumerate(_features(document), start=1):
        try:
            properties = feature.get("properties") or {}
            name = _class_name(properties.get("classification"))
            is_result = "cervipath" in (properties.get("metadata") or {}) or (name or "").startswith(
                _OWN_CLASS_PREFIX
            )
            if _is_annotation(feature, properties) and not is_result:
                annotations.append(Annotation(_geometry(feature.get("geometry", feature)), name))
        except (AttributeError, LookupError, TypeError, ValueError, shapely.errors.ShapelyError) as error:
            raise ValueError(f"object {number} is not a valid GeoJSON feature: {error}") from error
    return annotations


def _features(document: Any) -> Iterator[Any]:
    if isinstance(document, list):
        for item in document:
            yield from _features(item)
    elif not isinstance(document, dict):
        raise ValueError("it does not hold GeoJSON objects")
    elif "features" in document:
        yield from _features(document["features"])
    else:
        yield document
        properties = document.get("properties")
        yield from _features(properties.get("childObjects", []) if isinstance(properties, dict) else [])


def _is_annotation(feature: dict[str, Any], properties: dict[str, Any]) -> bool:
    # QuPath 0.2 gives the kind as the id, 0.3 as object_type, and later versions as objectType.
    kind = properties.get("objectType") or properties.get("object_type") or feature.get("id")
    others = ("detection", "cell", "tile", "tmacore", "root")
    return str(kind).lower().removeprefix("path").removesuffix("object").replace("_", "") not in others


def _class_name(classification: Any) -> str | None:
    if isinstance(classification, dict):
        classification = classification.get("name") or classification.get("names")
    if isinstance(classification, list):
        return ": ".join(classification) or None
    return str(classification) if classification else None


def _geometry(description: Any) -> shapely.Geometry:
    if description is None:
        return shapely.GeometryCollection()
    with np.errstate(invalid="ignore"):
        geometry = shapely.force_2d(shapely.geometry.shape(description))
    if not (np.abs(shapely.get_coordinates(geometry)) < 1e9).all():
        raise ValueError("a coordinate is not a pixel position")
    return geometry if geometry.is_valid else shapely.make_valid(geometry, method="structure")
