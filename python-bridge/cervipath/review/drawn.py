"""What a pathologist draws for the report: margins, and lesions that no finding shows."""

from collections.abc import Sequence

import orjson
import shapely.geometry

from cervipath.domain.margins import Lesion, is_for_report, is_missed_hsil, margin_named, resembles_margin
from cervipath.domain.sign_out import terms_in
from cervipath.domain.tissue import Tissue, tissue_named
from cervipath.slides.annotations import Annotation

DRAWN_FILE = "drawn.geojson"
_GREEN = 0, 166, 81


def added_lesion(drawn: Annotation) -> Lesion | None:
    """Returns the lesion that it locates: `Missed HSIL`, or AIS or carcinoma by any of their names."""
    return Lesion.HSIL if is_missed_hsil(drawn.class_name) else lesion_named(drawn.class_name)


def lesion_named(class_name: str | None) -> Lesion | None:
    """Returns AIS or carcinoma, if the class is either."""
    terms = terms_in(class_name) if class_name and tissue_named(class_name) is None else None
    return terms[0].lesion if terms and terms[0].lesion in (Lesion.CARCINOMA, Lesion.AIS) else None


def may_be_margin(drawn: Annotation) -> bool:
    """Whether it could be a margin whose class is missing, mistyped or of no known kind."""
    if margin_named(drawn.class_name) or added_lesion(drawn) or drawn.tissue is not None:
        return False
    return resembles_margin(drawn.class_name) or (not drawn.geometry.area and drawn.geometry.length > 0)


def may_be_lesion(drawn: Annotation) -> bool:
    """Whether it is classed HSIL, or is an area whose class says nothing of what it holds."""
    name = drawn.class_name or ""
    is_known = drawn.tissue is not None or name.endswith("*") or is_for_report(name) or added_lesion(drawn)
    return drawn.tissue == Tissue.HSIL or (drawn.geometry.area > 0 and not is_known)


def bearing_on_report(annotations: Sequence[Annotation]) -> list[Annotation]:
    """Returns the margins, the added lesions and, beside a margin, whatever could be either."""
    has_margin = any(margin_named(each.class_name) for each in annotations)
    return [
        each
        for each in annotations
        if is_for_report(each.class_name)
        or added_lesion(each)
        or (has_margin and (may_be_margin(each) or may_be_lesion(each)))
    ]


def drawn_objects(drawn: Sequence[Annotation]) -> bytes:
    """Returns the content of `drawn.geojson`."""
    features = [
        {
            "type": "Feature",
            "geometry": shapely.geometry.mapping(each.geometry),
            "properties": {"objectType": "annotation"}
            | ({"classification": {"name": each.class_name, "color": _GREEN}} if each.class_name else {}),
        }
        for each in drawn
    ]
    return orjson.dumps({"type": "FeatureCollection", "features": features})
