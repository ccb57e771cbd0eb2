import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cervipath import CervipathError, Tissue
from cervipath.domain.tissue import tissue_named
from cervipath.slides.annotations import parse_annotations, read_annotations

SQUARE, HOLE = [[0, 0], [10, 0], [10, 10], [0, 10], [0, 0]], [[2, 2], [4, 2], [4, 4], [2, 4], [2, 2]]


def feature(kind="Polygon", coordinates=(SQUARE, HOLE), identity="x", **properties):
    properties = {"classification": {"name": "CIN 2"}, "isLocked": True} | properties
    geometry = {"type": kind, "coordinates": coordinates}
    return {"type": "Feature", "id": identity, "geometry": geometry, "properties": properties}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("wrap", [lambda f: f, lambda f: [f], lambda f: {"features": [f]}])
def test_every_container_and_encoding(tmp_path, wrap, encoding):
    (tmp_path / "a.geojson").write_text(json.dumps(wrap(feature()), indent=1), encoding, newline="\r\n")
    [annotation] = read_annotations(tmp_path / "a.geojson")
    assert (annotation.tissue, annotation.geometry.area) == (Tissue.HSIL, 96)


def test_only_users_annotations_count():
    others = [
        feature(identity="PathCellObject"),
        feature(object_type="detection"),
        feature(objectType="tile"),
        feature(metadata={"cervipath": "finding"}),
        feature(classification={"names": ["Cervipath", "HSIL"]}),
    ]
    assert len(parse_annotations([*others, feature(identity="PathAnnotationObject")])) == 1


def test_a_self_crossing_outline_keeps_both_loops():
    [annotation] = parse_annotations(feature(coordinates=[[[0, 0], [10, 10], [10, 0], [0, 10], [0, 0]]]))
    assert annotation.geometry.area == 50


@pytest.mark.parametrize(
    ("names", "tissue"),
    [
        (["hsil", " H SIL ", "CIN3", "cin-2", "CIN III"], Tissue.HSIL),
        (["CIN1", "low grade"], Tissue.LSIL),
        (["ectocervix", "exocervical_mucosa", "NORMAL"], Tissue.EXOCERVIX),
        (["Lymphocytes"], Tissue.IMMUNE),
        (["rbc"], Tissue.ERYTHROCYTES),
        (["ignore", "Ignore*"], Tissue.GLASS),
        (["Tumor", "CIN", "CIN1/2", "not HSIL", ""], None),
    ],
)
def test_class_names(names, tissue):
    assert {tissue_named(name) for name in names} == {tissue}


@pytest.mark.parametrize("text", ["", "{", "3", '[{"geometry": {"type": "Blob"}}]', "[" * 100_000])
def test_bad_files_are_named(tmp_path, text):
    (tmp_path / "a.geojson").write_text(text)
    with pytest.raises(CervipathError, match=r"a\.geojson.*Export them again"):
        read_annotations(tmp_path / "a.geojson")


@settings(max_examples=200)
@given(
    st.sampled_from(["Point", "MultiPoint", "LineString", "Polygon", "MultiPolygon", "GeometryCollection"]),
    st.recursive(st.floats(-9, 9) | st.sampled_from([None, "1", float("nan")]), st.lists, max_leaves=20)
    | st.lists(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5)), max_size=8), max_size=3),
)
def test_any_coordinates_give_a_valid_shape_or_name_the_object(kind, coordinates):
    try:
        assert parse_annotations(feature(kind, coordinates))[0].geometry.is_valid
    except ValueError as error:
        assert "object 1" in str(error)


def test_real_exports(shared_data):
    shapes = {file.stem: read_annotations(file) for file in (shared_data / "qupath-files/geojson").iterdir()}
    assert len(shapes) == 7
    assert all(some and all(each.geometry.is_valid for each in some) for some in shapes.values())
    assert shapes["v0.2-polyline"][0].geometry.geom_type == "LineString"
    assert shapes["v0.2-multipoint"][0].geometry.geom_type == "MultiPoint"
    assert {"Cell", "Nucleus"} <= {each.class_name for each in shapes["v0.2-polygon-cell-classified"]}
