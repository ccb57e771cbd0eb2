"""Whatever was drawn, and whatever things are called, from the files to the results."""

import base64
import csv
import json
import re
from contextlib import suppress

import cv2
import numpy as np
import pytest
import shapely
import tifffile
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from cervipath import CervipathError, Tissue, grade_cohort, grade_outlines
from cervipath.slides.annotations import annotation_file, read_annotations
from cervipath.slides.slide import ArraySlide
from cervipath.tissue_maps.painted import TrainingImage, painted_areas
from json_damage import damaged

RGB = np.full((600, 800, 3), 245, np.uint8)
RGB[100:] = 220, 150, 200
SLIDE = ArraySlide("a", RGB, 1)


def feature(shape, name, **more):
    properties = {"objectType": "annotation", "classification": {"name": name}, "metadata": {"a": "b"}}
    return {
        "type": "Feature",
        "geometry": json.loads(shapely.to_geojson(shape)) | more,
        "properties": properties,
    }


def collection(across=1):
    boxes = {"Normal": (-50, 100, 850 * across, 340), "HSIL": (200 * across, 196, 600 * across, 340)}
    return {"features": [feature(shapely.box(*box), name) for name, box in boxes.items()]}


@pytest.fixture(scope="module")
def reread(tmp_path_factory):
    path = tmp_path_factory.mktemp("drawn") / "a.geojson"
    return lambda document: path.write_text(json.dumps(document)) and read_annotations(path)


def use(annotations):
    painted = painted_areas(TrainingImage("a", lambda: SLIDE, annotations), 1)
    assert all(shapely.box(0, 0, 800, 600).covers(parts).all() for parts in painted.values())
    return grade_outlines(SLIDE, annotations)


@pytest.mark.filterwarnings("ignore::cervipath.CervipathWarning")
@settings(max_examples=150)
@given(damaged(collection()))
def test_a_damaged_file_is_used_or_refused(reread, document):
    with suppress(CervipathError):
        assert 0 <= use(reread(document)).score <= 1


@pytest.mark.filterwarnings("ignore::cervipath.CervipathWarning")
@settings(max_examples=60)
@given(st.lists(st.tuples(st.integers(-2, 6), st.integers(-2, 5)), min_size=3, max_size=9))
def test_any_scribble_of_hsil_is_drawn_where_it_lies_on_the_image(reread, corners):
    scribble = feature(shapely.Polygon(200 * np.array(corners)), "HSIL")
    annotations = reread([scribble, feature(shapely.box(-1e5, -1e5, 1e5, 1e5), "Normal")])
    inside = sum(
        part.intersection(shapely.box(0, 0, 800, 600)).area
        for part in shapely.get_parts(annotations[0].geometry)
    )
    assume(inside > 0)
    assert use(annotations).assessment.area_mm2[Tissue.HSIL] * 1e6 == pytest.approx(inside, abs=15_000)


def test_outlines_beside_the_image_or_on_another_plane_are_named(reread):
    others = [
        feature(shapely.box(900, 0, 950, 50), "HSIL"),
        feature(shapely.box(0, 0, 99, 99), "HSIL", plane={"z": 1}),
    ]
    with pytest.raises(CervipathError, match=r"HSIL outside its 800 x 600 px .*HSIL \(on another plane\)"):
        grade_outlines(SLIDE, reread([collection()["features"][0], *others]))


def test_pixels_that_are_not_square_change_no_measurement(reread):
    square = grade_outlines(SLIDE, reread(collection()))
    narrow = grade_outlines(ArraySlide("a", RGB.repeat(2, axis=1), 0.5, 1), reread(collection(across=2)))
    assert square.involvement == narrow.involvement == pytest.approx(0.6, abs=0.03)
    assert square.assessment.hsil_length_um == narrow.assessment.hsil_length_um


@pytest.mark.parametrize("name", ["Col É.geojson", "col e\u0301.ome.GeoJSON", "col é.OME.TIF.geojson"])
def test_annotations_are_found_whatever_their_spelling(tmp_path, name):
    (tmp_path / name).touch()
    assert annotation_file(tmp_path / "col é.OME.TIF").samefile(tmp_path / name)


def test_results_show_names_as_text_and_nothing_of_the_label(tmp_path):
    name, green = "=1+1 <img src=x onerror=alert(1)> 'é\".SVS", np.full((700, 900, 3), (0, 255, 0), np.uint8)
    with tifffile.TiffWriter(tmp_path / name) as file:
        file.write(RGB, tile=(256, 256), description="Aperio Image\n|MPP = 1|Title = Jane Roe", metadata=None)
        file.write(RGB[::8, ::8], description="Aperio Image\nthumbnail", metadata=None)
        for kind, flags in (("label", 1), ("macro", 9)):
            file.write(green, subfiletype=flags, description=f"Aperio Image\n{kind} 900x700", metadata=None)
    (tmp_path / name).with_suffix(".geojson").write_text(json.dumps(collection()))
    [row] = grade_cohort(tmp_path, None, out := tmp_path / "results")
    assert (row.slide, row.grade) == (name, "HSIL")
    with (out / "summary.csv").open(encoding="utf-8-sig") as table:
        assert next(csv.DictReader(table))["slide"] == f"'{name}"
    files = {path: path.read_bytes() for path in out.rglob("*") if path.is_file()}
    assert not any(b"Jane Roe" in content for content in files.values())
    pages = b"".join(content for path, content in files.items() if path.suffix == ".html")
    assert b"<img src=x" not in pages and b"&lt;img src=x" in pages
    pictures = re.findall(rb"data:image/(?:png|jpeg);base64,([\w+/=]+)", pages)
    assert len(pictures) >= 2
    for picture in pictures:
        bgr = cv2.imdecode(np.frombuffer(base64.b64decode(picture), np.uint8), cv2.IMREAD_COLOR)
        assert not cv2.inRange(bgr, (0, 200, 0), (60, 255, 60)).any()
    assert [again.slide for again in grade_cohort(tmp_path, None, out)] == [name]
