"""Cells marked in QuPath, and scoring a detector against them."""

import numpy as np
import pytest
import shapely

from cervipath import CervipathError, CervipathWarning, detect_cells, evaluate_detector, prepare_cytology
from cervipath.cli.main import main
from cervipath.cytology.pictures import whole_picture
from cervipath.slides.appearance import cool_dyes
from cervipath.slides.opening import open_slide
from cervipath.tissue_maps.familiarity import smear_unfamiliarity
from cytology_support import needs_cytology, spot_detector, spots
from patch_support import save
from qupath_support import annotation, write_geojson


def detection(x, y, name):
    return annotation(shapely.box(x - 12, y - 12, x + 12, y + 12), name, objectType="detection")


@pytest.fixture
def marked(tmp_path):
    """Two fields each. The first has a point, a correction, and a detection that was left alone."""
    for n in range(6):
        centres = [(40 + 4 * n, 40), (120, 80), (200, 200), (500, 100)]
        save(tmp_path / f"in/{n}.png", spots((640, 320), centres, [0, 0, 160, 0]))
        objects = [
            annotation(shapely.MultiPoint(centres[:1]), "Positive"),
            detection(*centres[0], "Cervipath: Negative cell"),
            detection(*centres[1], "HSIL"),
            detection(*centres[2], "Cervipath: Negative cell"),
            detection(*centres[3], "Cervipath: Positive cell"),
            annotation(shapely.box(0, 0, 600, 300), "Region*"),
        ]
        write_geojson(tmp_path / f"in/{n}.geojson", objects)
    return tmp_path / "in"


def check(dataset):
    assert len(dataset.images) == len({image.entry.smear for image in dataset.images}) == 6
    for image in dataset.images:
        assert sorted(image.cells.classes) == [0, 1, 1] and image.entry.width == 320
        x, y = np.rint(image.cells.boxes[:, :2]).astype(int).T
        assert list(whole_picture(image, 1)[y, x, 1]) == [160 * (kind == 0) for kind in image.cells.classes]


def test_from_geojson(marked, tmp_path):
    check(*prepare_cytology(marked, tmp_path / "set").values())


def test_from_a_project(marked, qupath, tmp_path, monkeypatch):
    project = qupath.make_project(tmp_path / "project", sorted(marked.glob("*.png")), 1.0)
    for name, value in qupath.paquo_variables.items():
        monkeypatch.setenv(name, value)
    check(*prepare_cytology(project, tmp_path / "set").values())


def test_detections_that_nobody_checked_teach_nothing(marked, tmp_path):
    for file in marked.glob("*.geojson"):
        write_geojson(file, [detection(40, 40, "Cervipath: Positive cell")])
    with pytest.raises(CervipathError, match="No cell is marked"):
        prepare_cytology(marked, tmp_path / "set")


@needs_cytology
def test_a_detector_is_scored_against_another_labs_marks(marked, tmp_path, capsys):
    model = spot_detector(tmp_path / "m.onnx")
    scores = {each.name: each.by_overlap for each in evaluate_detector(marked, model)}
    assert (scores["Positive"], scores["Negative"]) == ((12, 12, 12), (6, 6, 6))
    with pytest.raises(SystemExit):
        main(["cytology", "evaluate", str(marked), "--model", str(model), "--out", str(tmp_path / "s.csv")])
    assert "1.000" in capsys.readouterr().out and "Positive,IoU 0.5,12" in (tmp_path / "s.csv").read_text()


@needs_cytology
def test_a_section_is_not_taken_for_a_smear(shared_data, tmp_path):
    with pytest.warns(CervipathWarning, match="not stained like"):
        detect_cells(
            shared_data / "slides/skin.svs", spot_detector(tmp_path / "m.onnx"), out=tmp_path / "out"
        )
    assert "cannot be trusted" in (tmp_path / "out/cells.html").read_text("utf-8")


def test_real_smears_are_familiar(shared_data):
    files = sorted(shared_data.glob("cytology/**/*.jpg"))
    assert files
    for file in files:
        with open_slide(file, 0.245) as image:
            dyes = cool_dyes(image.read(image.extent(0.5), 0.5), 0.5)
        assert not smear_unfamiliarity(dyes, {}), file
