import subprocess
import sys

import numpy as np
import pytest
import tifffile

import cervipath
from cervipath import CervipathError, Grade, Region, Tissue
from cervipath.phantom.biopsy import make_biopsy
from cervipath.slides.slide import ArraySlide

_WITHOUT_TORCH = """
import sys
sys.modules.update(dict.fromkeys(["torch", "timm", "sklearn", "safetensors"]))
from cervipath.cli.main import main
main(sys.argv[1:])
"""


@pytest.fixture(scope="module")
def unseen(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unseen")
    for name, grade in (("high", Grade.HSIL), ("benign", Grade.NO_SIL)):
        make_biopsy(grade, 50, length_um=900).save(folder / f"{name}.tif", 1.0)
    return folder


def without_torch(*arguments):
    return subprocess.run(
        [sys.executable, "-c", _WITHOUT_TORCH, *map(str, arguments)], capture_output=True, text=True
    )


def test_the_base_install_grades_and_calibrates_and_says_what_training_needs(network, unseen, tmp_path):
    assert (
        without_torch(
            "grade", unseen / "high.tif", "--classifier", network, "--out", tmp_path / "r"
        ).returncode
        == 0
    )
    (tmp_path / "t.csv").write_text("slide,diagnosis\nhigh,HSIL")
    options = "--truth", tmp_path / "t.csv", "--classifier", network, "--sensitivity", 0.5
    assert without_torch("calibrate", tmp_path / "r", *options, "--out", tmp_path / "c.onnx").returncode == 0
    before, after = map(cervipath.load_classifier, (network, tmp_path / "c.onnx"))
    assert after.calibration.operating_point == 0.95 > before.calibration.operating_point
    assert after.network.metadata["cervipath.weights"] == before.network.metadata["cervipath.weights"]
    assert "cervipath[train]" in without_torch("train", unseen, "--out", tmp_path / "n.onnx").stderr


def test_a_cohort_ranks_unseen_hsil_first(network, unseen, tmp_path):
    high, benign = cervipath.grade_cohort(unseen, network, tmp_path)
    assert (high.slide, high.grade.rank <= Grade.REVIEW.rank) == ("high.tif", True)
    assert benign.grade != Grade.HSIL and benign.score < high.score


def test_segment_maps_the_anatomy(network, unseen, tmp_path):
    cervipath.segment_slide(unseen / "high.tif", network, tmp_path / "map.tif")
    labels, truth = (
        tifffile.imread(tmp_path / "map.tif"),
        make_biopsy(Grade.HSIL, 50, length_um=900).truth(4.688),
    )
    rows, columns = np.minimum(labels.shape, truth.shape)
    labels, truth = labels[:rows, :columns], truth[:rows, :columns]
    assert np.mean(labels[truth <= Tissue.EXOCERVIX] <= Tissue.EXOCERVIX) > 0.8
    assert np.mean(labels[truth == Tissue.STROMA] == Tissue.STROMA) > 0.7


@pytest.mark.parametrize("part", [Region(53, 41, 37, 29), Region(0, 0, 61, 50), Region(100, 90, 50, 50)])
def test_tiles_leave_no_seams(network, part):
    model, cells = cervipath.load_classifier(network), Region(0, 0, 150, 140)
    slide = ArraySlide("a", make_biopsy(Grade.HSIL, 1).render(1.172)[:560, 400:1000], 1.172)

    def shares(region):
        wanted = np.ones((region.height, region.width), bool)
        return (
            model.probabilities(model.read(slide, region, 4), wanted).reshape(-1, *wanted.shape).astype(int)
        )

    assert np.abs(shares(part) - shares(cells)[:, *part.slices]).max() <= 3


@pytest.mark.parametrize("shape", [(1, 1), (3, 40), (17, 33)])
def test_a_tiny_image_is_graded(network, shape):
    slide = ArraySlide("a", np.full((*shape, 3), (150, 80, 170), np.uint8), 1.172)
    assert cervipath.grade_slide(slide, network).grade in (Grade.REVIEW, Grade.INSUFFICIENT)


def test_a_damaged_network_is_named(network, tmp_path):
    (tmp_path / "cut.onnx").write_bytes(network.read_bytes()[:5000])
    with pytest.raises(CervipathError, match=r"cut\.onnx is not a usable ONNX model"):
        cervipath.load_classifier(tmp_path / "cut.onnx")
    with pytest.raises(CervipathError, match="operating_point"):
        cervipath.load_classifier(network).with_notes(operating_point=50)
