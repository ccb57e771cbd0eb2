import json
from dataclasses import replace

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from cervipath.domain.assessment import Reason
from cervipath.results.objects import result_objects
from cervipath.slides.annotations import parse_annotations


def by_kind(result):
    return {f["properties"]["metadata"]["cervipath"]: f for f in result_objects(result)["features"]}


def test_objects_are_in_the_slides_pixels(graded):
    bounds = {kind: shapely.geometry.shape(f["geometry"]).bounds for kind, f in by_kind(graded()[0]).items()}
    assert bounds == {
        "finding": (125, 350, 175, 450),
        "base": (50, 500, 550, 500),
        "one_third": (50, 400, 550, 400),
        "two_thirds": (50, 300, 550, 300),
        "surface": (50, 200, 550, 200),
        "piece": (300, 450, 300, 450),
    }


def test_what_was_not_measured_has_no_measurement(graded):
    finding = by_kind(graded(reasons=[Reason.DETACHED])[0])["finding"]["properties"]
    assert finding["classification"]["name"] == "Cervipath: Review"
    assert finding["measurements"] == {"Finding": 1, "Piece": 1, "Lesion length µm": 200}


def test_objects_are_never_read_back_as_training_annotations(graded):
    assert parse_annotations(result_objects(graded()[0])) == []


coordinates = st.one_of(st.integers(0, 4), st.floats(0, 4))


@given(st.lists(st.tuples(coordinates, coordinates), max_size=12))
def test_any_outline_gives_a_valid_geometry(graded, points):
    finding = replace(graded()[0].findings[0], outline_um=np.array(points, float).reshape(-1, 2))
    geometry = shapely.geometry.shape(by_kind(graded(findings=(finding,))[0])["finding"]["geometry"])
    assert geometry.geom_type in ("Polygon", "MultiPolygon", "Point")
    assert geometry.is_valid
    assert not geometry.is_empty


LIST_OBJECTS = """
def found = qupath.lib.io.PathIO.readObjects(new File(args[0], 'objects.geojson')).collect {
    [it.metadata['cervipath'], it.classification, it.ROI.roiType.name(), it.ROI.boundsY,
     it.measurements['Involvement']]
}
new File(args[0], 'found.json').text = new com.google.gson.Gson().toJson(found)
"""


def test_qupath_imports_the_objects(write, qupath):
    folder = write()
    qupath.groovy(LIST_OBJECTS, folder)
    assert json.loads((folder / "found.json").read_text()) == [
        ["finding", "Cervipath: HSIL", "AREA", 350, pytest.approx(0.6)],
        ["base", "Cervipath: Base", "LINE", 500, None],
        ["one_third", "Cervipath: One third", "LINE", 400, None],
        ["two_thirds", "Cervipath: Two thirds", "LINE", 300, None],
        ["surface", "Cervipath: Surface", "LINE", 200, None],
        ["piece", "Cervipath: Piece", "POINT", 450, None],
    ]
