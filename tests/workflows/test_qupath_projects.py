"""Projects that a real QuPath made."""

import math
import shutil
import struct
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import shapely
import tifffile
from PIL import Image, ImageCms

from cervipath import CervipathError, Grade, grade_cohort, load_classifier, open_project, train_classifier
from cervipath.domain.names import fingerprint
from cervipath.phantom.biopsy import make_biopsy
from qupath_support import annotation, snapshot, write_geojson

_ELLIPSE_AND_PIXELS = """
def entry = ProjectIO.loadProject(new File(args[0]), BufferedImage).imageList[0]
def data = entry.readImageData()
data.hierarchy.addObject(PathObjects.createAnnotationObject(
        ROIs.createEllipseROI(0, 0, 40, 20, ImagePlane.getPlane(1, 0)), PathClass.fromString('LSIL')))
entry.saveImageData(data)
def server = ProjectIO.loadProject(new File(args[1]), BufferedImage).imageList[0].serverBuilder.build()
javax.imageio.ImageIO.write(server.readRegion(1, 0, 0, server.width, server.height), 'png', new File(args[2]))
"""


def skewed_profile():
    """sRGB with its red and green primaries mixed, so that applying it changes colours."""
    profile = bytearray(ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes())
    red, green = (
        struct.unpack_from(">I", profile, profile.index(tag) + 4)[0] + 8 for tag in (b"rXYZ", b"gXYZ")
    )
    primaries = np.array([struct.unpack_from(">3i", profile, place) for place in (red, green)])
    for place, primary in zip((red, green), np.array([[0.8, 0.2], [0.2, 0.8]]) @ primaries, strict=True):
        struct.pack_into(">3i", profile, place, *primary.astype(int))
    return bytes(profile)


@pytest.fixture(scope="module")
def made(qupath, tmp_path_factory):
    root = tmp_path_factory.mktemp("größe")
    (root / "scans").mkdir()
    slide, block, profiled = root / "scans/biopsy.tif", root / "scans/block.png", root / "profiled.tif"
    biopsy = make_biopsy(Grade.HSIL, 1, involvement=0.8, length_um=800)
    biopsy.save(slide, 1.0, annotated=True)
    tifffile.imwrite(profiled, tifffile.imread(slide), tile=(256, 256), iccprofile=skewed_profile())

    rgb = np.full((400, 600, 3), 242, np.uint8)
    rgb[50:350, 50:550] = 220, 150, 200
    Image.fromarray(rgb).save(block)
    measured = {"name": "=1+1", "isLocked": True, "measurements": {"Ki-67 %": 12.5, "class": 3}}
    outlines = [
        annotation(shapely.box(50, 50, 550, 200), "Normal"),
        annotation(shapely.box(50, 110, 550, 200), "CIN2", **measured),
        annotation(shapely.box(0, 0, 20, 20) - shapely.box(5, 5, 15, 15), None),
        annotation(shapely.box(50, 50, 550, 110), "Cervipath: HSIL"),
        annotation(shapely.box(50, 50, 550, 110), "HSIL", metadata={"cervipath": "finding"}),
        annotation(shapely.box(60, 60, 70, 70), "HSIL", objectType="detection"),
    ]
    write_geojson(block.with_suffix(".geojson"), outlines)

    outlined = {"path": block, "pixel_size_um": 2}
    with_icc = {"path": profiled, "pixel_size_um": 1, "geojson": slide.with_suffix(".geojson")}
    with_icc["arguments"] = ["--classname", "OpenslideServerBuilder", "--icc-profile"]
    images = {
        "painted": [{"path": slide, "name": "Case 1"}],
        "outlined": [outlined, outlined | {"name": "damaged"}, outlined | {"name": "cut short"}],
        "icc": [with_icc],
        "mixed": [with_icc, slide],
    }
    files = dict(zip(images, qupath.make_projects({root / k: v for k, v in images.items()}), strict=True))
    qupath.groovy(_ELLIPSE_AND_PIXELS, files["outlined"], files["icc"], root / "icc.png")
    data = root / "outlined/data"
    (data / "2/data.qpdata").write_bytes((data / "2/data.qpdata").read_bytes()[:-2000])
    (data / "3/data.qpdata").rename(data / "3/data.qpdata.bkp")
    # Loading the project in QuPath would make this folder again.
    shutil.rmtree(root / "outlined/classifiers")
    shutil.move(root / "scans", root / "moved")
    before = [snapshot(file.parent) for file in files.values()]
    with pytest.MonkeyPatch.context() as patch:
        for name, value in qupath.paquo_variables.items():
            patch.setenv(name, value)
        yield SimpleNamespace(root=root, moved=root / "moved", **files)
    assert [snapshot(file.parent) for file in files.values()] == before


@pytest.fixture(scope="module")
def icc(made, qupath):
    qupath.skip_without_icc()
    return made


def cervipath(*arguments):
    command = [sys.executable, "-m", "cervipath", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, encoding="utf-8")


def test_annotations_come_as_shapes_even_with_the_image_gone(made):
    good, damaged, cut_short = open_project(made.outlined).images
    shapes = {each.class_name: each.geometry for each in good.annotations}
    assert set(shapes) == {"Normal", "CIN2", None, "LSIL (on another plane)"}
    assert shapes["CIN2"].equals(shapely.box(50, 110, 550, 200))
    assert shapes[None].area == 300
    assert (len(good.objects), len(cut_short.objects)) == (6, 5)
    with pytest.raises(CervipathError, match="annotations of damaged cannot be read"):
        damaged.annotations  # noqa: B018
    assert "jpype" not in sys.modules or not sys.modules["jpype"].isJVMStarted()


def test_an_entry_that_lost_its_data_file_is_not_taken_as_unpainted(made, tmp_path):
    folder = shutil.copytree(made.outlined.parent, tmp_path / "copy")
    (folder / "data/3/data.qpdata.bkp").unlink()
    with pytest.raises(CervipathError, match="cut short had 5 annotations"):
        open_project(folder).images[2].annotations  # noqa: B018


def test_the_table_has_a_row_for_each_annotation_and_qupath_says_nothing(made, tmp_path):
    done = cervipath("annotations", made.outlined, "--out", tmp_path / "a.csv")
    assert done.returncode == 1
    assert done.stdout == f"Wrote {tmp_path / 'a.csv'}: 11 annotations from 2 images.\n"
    assert done.stderr.startswith("Not listed: The annotations of damaged") and done.stderr.count("\n") == 1

    table = pd.read_csv(tmp_path / "a.csv").query("image == 'block.png'").set_index("class")
    columns = ["area_um2", "tissue", "name", "locked", "x_um", "y_um", "Ki-67 %", "class (measurement)"]
    assert table.loc["CIN2", columns].tolist() == [180_000, "HSIL", "'=1+1", True, 600, 310, 12.5, 3]
    assert table.loc["LSIL", "area_um2"] == pytest.approx(math.pi * 40 * 20)
    assert set(table.index[table.by_cervipath]) == {"HSIL", "Cervipath: HSIL"}


def test_a_projects_outlines_are_graded_without_cervipaths_own_objects(made, tmp_path):
    with pytest.warns(UserWarning, match="not graded"):
        rows = {row.slide: row for row in grade_cohort(made.outlined, None, tmp_path, images_in=made.moved)}
    assert (rows["block.png"].grade, rows["block.png"].involvement) == ("HSIL", pytest.approx(0.6, abs=0.03))
    assert "cannot be read" in rows["damaged"].error


def test_a_project_trains_and_is_graded_as_its_files_are(made, tmp_path):
    file, where = tmp_path / "c.json", ["--images-in", made.moved]
    lost = cervipath("train", made.painted, "--out", file)
    assert lost.returncode == 1
    assert "Case 1 is no longer at" in lost.stderr
    assert cervipath("train", made.painted, "--out", file, *where).returncode == 0
    notes = load_classifier(file).notes
    assert (notes["training_prints"], notes["icc"]) == ([fingerprint("Case 1")], False)

    rows = grade_cohort([made.painted, made.moved / "biopsy.tif"], file, tmp_path, images_in=made.moved)
    assert [row.slide for row in rows] == ["Case 1", "biopsy.tif"]
    assert rows[0].grade == rows[1].grade == "HSIL"
    assert rows[0].score == rows[1].score


def test_an_image_is_read_through_its_icc_profile_as_qupath_reads_it(icc):
    image = open_project(icc.icc).images[0]
    theirs = np.asarray(Image.open(icc.root / "icc.png").convert("RGB")).astype(int)
    with image.open() as applied, image.open(icc=False) as stored:
        assert np.abs(applied.read(applied.extent(1), 1) - theirs).max() <= 1
        assert np.abs(stored.read(stored.extent(1), 1) - theirs).max() > 10


def test_a_classifier_trained_with_icc_is_never_used_without(icc, tmp_path):
    with pytest.raises(CervipathError, match=r"profiled.tif is read with an ICC.* biopsy.tif without"):
        train_classifier(icc.mixed, images_in=icc.moved)
    classifier = train_classifier(icc.icc)
    assert classifier.notes["icc"] is True
    inputs = [icc.root / "profiled.tif", icc.moved / "biopsy.tif"]
    with_profile, without = grade_cohort(inputs, classifier, tmp_path, pixel_size_um=1)
    assert with_profile.grade == "HSIL"
    assert "trained with ICC" in without.error


def test_doctor_says_which_qupath_it_found(made, qupath):
    done = cervipath("doctor")
    assert (done.returncode, done.stderr) == (0, "")
    assert f"at {qupath.folder}, through paquo" in done.stdout
