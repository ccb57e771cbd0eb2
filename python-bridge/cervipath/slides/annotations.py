"""Annotations, and the GeoJSON that each version of QuPath exports them as."""

import os
import re
import warnings
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import shapely
import shapely.geometry

from cervipath.domain.margins import is_for_report, is_missed_hsil, margin_named
from cervipath.domain.names import tidy_name
from cervipath.domain.tissue import Tissue, tissue_named
from cervipath.slides.slide import Slide
from cervipath.support.documents import read_json
from cervipath.support.errors import CervipathError, CervipathWarning

_LARGEST_FILE_MB = 500
_MALFORMED = AttributeError, LookupError, OverflowError, TypeError, ValueError, shapely.errors.ShapelyError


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
    stems = (image.name, image.stem, re.sub(r"(?i)\.ome$", "", image.stem))
    names = [f"{stem}.geojson" for stem in stems]
    if exact := next(filter(os.path.isfile, map(image.with_name, names)), None):
        return exact
    try:
        beside = _geojson_names(image.parent.absolute(), image.parent.stat().st_mtime_ns)
    except OSError:
        return None
    return next((image.with_name(beside[name]) for name in map(tidy_name, names) if name in beside), None)


@lru_cache(maxsize=8)
def _geojson_names(folder: Path, version: int) -> dict[str, str]:
    """Cached, or a folder of thousands would be listed once for each of its slides."""
    return {tidy_name(path.name): path.name for path in folder.iterdir() if path.suffix.lower() == ".geojson"}


def read_annotations(path: Path, *, every_object: bool = False) -> list[Annotation]:
    try:
        return parse_annotations(read_json(path, _LARGEST_FILE_MB), every_object=every_object)
    except (OSError, ValueError) as error:
        raise CervipathError(
            f"Cannot read annotations from {path} ({error}). "
            "Export them again with QuPath's File > Export objects as GeoJSON."
        ) from error


def parse_annotations(document: Any, *, every_object: bool = False) -> list[Annotation]:
    """Users' annotations, locked or not. Detections and Cervipath's results come with `every_object`."""
    annotations = []
    for number, feature in enumerate(_features(document), start=1):
        try:
            properties = feature.get("properties") or {}
            name = _class_name(properties.get("classification"))
            is_own = is_result(name, properties.get("metadata") or {})
            if every_object or (_is_annotation(feature, properties) and not is_own):
                shape = feature.get("geometry", feature)
                plane = (shape or {}).get("plane") or {}
                annotations.append(
                    Annotation(_geometry(shape), on_plane(name, plane.get("z"), plane.get("t")))
                )
        except _MALFORMED as error:
            raise ValueError(f"object {number} is not a valid GeoJSON feature: {error}") from error
    return annotations


def for_report(annotations: Sequence[Annotation], slide: Slide) -> list[Annotation]:
    """The margins and added lesions among them. The slide is warned of any that cannot be measured."""
    kept, frame = [], shapely.box(0, 0, slide.width, slide.height).buffer(max(slide.width, slide.height) / 10)
    for each in annotations:
        is_known = margin_named(each.class_name) or is_missed_hsil(each.class_name)
        if is_known and each.geometry.intersects(frame):
            kept.append(each)
        elif is_for_report(each.class_name):
            cause = (
                "lies off the image" if is_known else "is not an ectocervical, endocervical or deep margin"
            )
            slide.warn(f"In {slide.name}, {each.class_name} {cause}, and was not measured.")
    return kept


def is_result(class_name: str | None, metadata: Container[str]) -> bool:
    """Whether Cervipath drew the object."""
    return "cervipath" in metadata or (class_name or "").startswith("Cervipath:")


def on_plane(class_name: str | None, z: int | None, t: int | None) -> str | None:
    """Only the first plane's pixels are read, so an annotation on another is of no known class."""
    return f"{class_name or 'No class'} (on another plane)" if z or t else class_name


def warn_if_off_image(annotations: Sequence[Annotation], slide: Slide) -> None:
    """One that overhangs the edge is ordinary. One wholly outside was drawn on another image or scale."""
    shapes = np.array([each.geometry for each in annotations if not each.geometry.is_empty], object)
    if outside := np.count_nonzero(
        shapely.disjoint(shapely.envelope(shapes), shapely.box(0, 0, slide.width, slide.height))
    ):
        warnings.warn(
            f"{outside} of the {len(shapes)} annotations of {slide.name} lie outside its {slide.width} x "
            f"{slide.height} px, and were not used. Check that they were drawn on this image, at this size.",
            CervipathWarning,
            stacklevel=2,
        )


def polygons_in(geometry: shapely.Geometry) -> list[shapely.Polygon]:
    """Mending or clipping an outline can give polygons within multipolygons within a collection."""
    if isinstance(geometry, shapely.Polygon):
        return [geometry] if geometry.area else []
    return [polygon for part in getattr(geometry, "geoms", ()) for polygon in polygons_in(part)]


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
