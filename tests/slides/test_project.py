"""What a project's image list says. None of this needs QuPath."""

import json
import shutil
import subprocess
import sys
from urllib.parse import quote

import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from cervipath import CervipathError, open_project
from cervipath.slides.inputs import find_inputs
from cervipath.slides.moved_images import _as_written


def picture(path, shade=100, size=(40, 30)):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", size, (shade, 0, 0)).save(path)
    return path


def builder(uri, um=(0.5, 0.5), reader="ImageJServerBuilder", **more):
    sides = [{"value": size, "unit": "µm"} for size in um] if um else [{"value": 1.0, "unit": "px"}] * 2
    metadata = {
        "width": 40,
        "height": 30,
        "pixelCalibration": {"pixelWidth": sides[0], "pixelHeight": sides[1]},
    }
    return {
        "builderType": "uri",
        "providerClassName": reader,
        "uri": uri,
        "args": [],
        "metadata": metadata,
    } | more


def project(folder, *builders, names=None, uri=None):
    folder.mkdir(parents=True, exist_ok=True)
    file = folder / "project.qpproj"
    images = [
        {"serverBuilder": each, "entryID": n, "imageName": name, "metadata": {"patient": f"00{n}"}}
        for n, (each, name) in enumerate(zip(builders, names or "abcdef", strict=False), 1)
    ]
    file.write_text(json.dumps({"uri": uri or file.as_uri(), "lastID": len(images), "images": images}))
    return file


def shade(image):
    with image.open() as slide:
        return slide.read(slide.extent(1), 1)[0, 0, 0]


def test_the_projects_pixel_size_comes_first_then_the_files_then_the_one_supplied(tmp_path):
    tifffile.imwrite(
        tmp_path / "a.tif",
        np.zeros((30, 40, 3), np.uint8),
        resolution=(4e4, 4e4),
        resolutionunit="CENTIMETER",
    )
    tiff, png = (tmp_path / "a.tif").as_uri(), picture(tmp_path / "a.png").as_uri()
    file = project(tmp_path / "p", builder(tiff, (0.5, 0.6)), builder(tiff, None), builder(png, (353, 353)))
    slides = [image.open() for image in open_project(file, pixel_size_um=2).images]
    assert [(s.name, s.pixel_width_um, s.pixel_height_um) for s in slides] == [
        ("a", 0.5, 0.6),
        ("b", 0.25, 0.25),
        ("c", 2, 2),
    ]
    with pytest.raises(CervipathError, match="--pixel-size"):
        open_project(file).images[2].open()


def test_images_that_moved_with_the_project_are_found(tmp_path):
    project(tmp_path / "old/p", builder(picture(tmp_path / "old/scans/größe #1 +50%.png").as_uri()))
    shutil.move(tmp_path / "old", tmp_path / "new")
    assert shade(open_project(tmp_path / "new/p").images[0]) == 100


@pytest.mark.parametrize("home", ["file:/C:/My%20Study", "file:////server/share", "file://server/share"])
def test_so_are_those_of_a_project_copied_from_windows(tmp_path, home):
    picture(tmp_path / "scans/a b.png")
    file = project(tmp_path / "p", builder(f"{home}/scans/a%20b.png"), uri=f"{home}/p/project.qpproj")
    assert shade(open_project(file).images[0]) == 100


def test_a_moved_image_is_named_and_found_in_the_folder_given(tmp_path):
    places = ("case1/he.png", "case2/he.png", "case3/x.png", "case1/small.png")
    file = project(tmp_path / "p", *(builder(f"file:/D:/scans/{place}") for place in places))
    with pytest.raises(CervipathError, match=r"a is no longer at D:/scans/case1/he.png.*--images-in"):
        open_project(file).images[0].open()

    picture(tmp_path / "disk/2020/case1/he.png", 1)
    picture(tmp_path / "disk/case2/he.png", 2)
    picture(tmp_path / "disk/case1/x.png")
    picture(tmp_path / "disk/case2/x.png")
    picture(tmp_path / "disk/small.png", size=(20, 30))
    first, second, third, small = open_project(file, images_in=tmp_path / "disk").images
    assert (shade(first), shade(second)) == (1, 2)
    with pytest.raises(CervipathError, match=r"c could be .*case1.* or .*case2"):
        third.open()
    with pytest.raises(CervipathError, match="40 x 30 px in the project"):
        small.open()
    with pytest.raises(CervipathError, match="no folder"):
        open_project(file, images_in=tmp_path / "typo")


def test_two_entries_never_fall_back_on_one_file(tmp_path):
    file = project(tmp_path / "p", builder("file:/D:/case1/he.png"), builder("file:/D:/case2/he.png"))
    picture(tmp_path / "disk/case1/he.png")
    first, second = open_project(file, images_in=tmp_path / "disk").images
    assert shade(first) == 100
    with pytest.raises(CervipathError, match="b is no longer at"):
        second.open()


@given(st.text(st.characters(codec="utf-8", exclude_characters="/\0"), min_size=1).filter(".".__ne__))
def test_any_file_name_survives_its_uri(name):
    assert _as_written(f"file:/data/{quote(name)}").parts == ("/", "data", name)


def test_what_only_qupath_reads_is_sent_to_the_extension(tmp_path):
    plain = builder(picture(tmp_path / "a.png").as_uri())
    (tmp_path / "b.vsi").write_bytes(b"a format of some scanner")
    file = project(
        tmp_path / "p",
        {"builderType": "pyramidize", "builder": plain},
        {"builderType": "rotated", "builder": plain, "rotation": "ROTATE_180"},
        plain | {"args": ["--series", "2"]},
        builder("https://omero.invalid/webclient/?show=image-1"),
        builder((tmp_path / "b.vsi").as_uri(), reader="BioFormatsServerBuilder"),
    )
    pyramid, *others = open_project(file).images
    assert shade(pyramid) == 100
    for image, cause in zip(others, ["rotated", "--series 2", "omero.invalid", "b.vsi"], strict=True):
        with pytest.raises(CervipathError, match=f"Only QuPath can read {image.name}: .*{cause}.*extension"):
            image.open()


def test_files_folders_and_projects_give_each_image_once_under_its_own_name(tmp_path):
    plain = builder(picture(tmp_path / "x/a.png").as_uri())
    picture(tmp_path / "y/a.png")
    first = project(tmp_path / "p", plain, plain, plain, names=["twin", "twin", "same"])
    second = project(tmp_path / "q", plain, names=["same"])
    inputs = find_inputs(
        [first, first.parent, second, tmp_path / "x", tmp_path / "x/a.png", tmp_path / "y"], 1
    )
    assert [each.open().name for each in inputs] == [
        *("twin (entry 1)", "twin (entry 2)", "p/project.qpproj/same", "q/project.qpproj/same"),
        *("x/a.png", "y/a.png"),
    ]
    assert [each.metadata.get("patient") for each in inputs] == ["001", "002", "003", "001", None, None]


@pytest.mark.parametrize(
    "content",
    ["", "[]", "null", '{"images": []}', '{"lastID": 1, "images": [{}]}', '{"lastID": 0}', "[" * 10**5],
)
def test_a_damaged_or_empty_project_is_refused(tmp_path, content):
    (tmp_path / "project.qpproj").write_text(content)
    with pytest.raises(CervipathError, match=r"project\.qpproj"):
        open_project(tmp_path)


def test_qupath_is_needed_only_for_saved_annotations(tmp_path, monkeypatch):
    monkeypatch.setenv("PAQUO_QUPATH_DIR", str(tmp_path / "nothing"))
    file = project(tmp_path / "p", builder(picture(tmp_path / "a.png").as_uri()))
    assert open_project(file).annotation_table().empty
    (tmp_path / "p/data/1").mkdir(parents=True)
    (tmp_path / "p/data/1/data.qpdata").touch()
    assert shade(open_project(file).images[0]) == 100
    with pytest.raises(CervipathError, match=r"none at .*nothing.*PAQUO_QUPATH_DIR"):
        open_project(file).annotation_table()


def test_the_command_line_loads_no_heavy_library_until_it_runs():
    code = "import sys, cervipath.cli.main; print({'numpy', 'paquo', 'jpype'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
