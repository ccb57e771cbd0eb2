import subprocess
import sys

import numpy as np
import pytest
import shapely
import tifffile

import cervipath
from cervipath import CervipathError, Grade, Region, Tissue
from cervipath.phantom.biopsy import make_biopsy
from cervipath.slides.annotations import read_annotations
from cervipath.slides.slide import ArraySlide
from cervipath.tissue_maps.assessing import map_tissue
from cervipath.tissue_network.model import anatomy_model

_WITHOUT_TORCH = """
import sys
class Absent:
    def find_spec(self, name, *_):
        if name in ("torch", "timm", "sklearn", "safetensors"):
            raise ModuleNotFoundError(name)
sys.meta_path.insert(0, Absent())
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


def test_the_base_install_trains_grades_and_calibrates(lab, unseen, tmp_path):
    trained, results = tmp_path / "n.onnx", tmp_path / "r"
    slides = [lab / f"slides/{number}.tif" for number in (0, 2, 3, 5)]
    assert (
        "errs towards Review"
        in without_torch("train", *slides, "--preset", lab / "brief.json", "--out", trained).stdout
    )
    assert (
        without_torch("grade", unseen / "high.tif", "--classifier", trained, "--out", results).returncode == 0
    )
    (tmp_path / "t.csv").write_text("slide,diagnosis\nhigh,HSIL")
    options = "--truth", tmp_path / "t.csv", "--classifier", trained, "--sensitivity", 0.5
    assert without_torch("calibrate", results, *options, "--out", tmp_path / "c.onnx").returncode == 0
    before, after = map(cervipath.load_classifier, (trained, tmp_path / "c.onnx"))
    assert after.calibration.operating_point > before.calibration.operating_point
    assert after.network.metadata["cervipath.memory"] == before.network.metadata["cervipath.memory"]


def test_the_built_in_model_is_small_and_gives_no_grade(unseen):
    assert len(anatomy_model().to_bytes()) < 6_000_000
    with pytest.raises(CervipathError, match="knows the anatomy and no grade"):
        cervipath.grade_slide(unseen / "high.tif", anatomy_model())


def test_the_built_in_model_knows_real_cervical_tissue(shared_data):
    found = {Tissue.HSIL: [], Tissue.EXOCERVIX: [], Tissue.STROMA: []}
    for strokes in sorted(shared_data.glob("cervix-tiles/images/*.geojson")):
        with cervipath.open_slide(strokes.with_suffix(".jpeg"), 1.172) as slide:
            labels = map_tissue(slide, anatomy_model(), check_quality=False).labels
        y, x = 4 * np.indices(labels.shape) + 2
        for each in read_annotations(strokes):
            found.get(each.tissue, []).extend(labels[shapely.contains_xy(each.geometry, x, y)])
    shares = {tissue: np.bincount(labels, minlength=256) / len(labels) for tissue, labels in found.items()}
    assert shares[Tissue.HSIL][Tissue.EXOCERVIX] > 0.9 and shares[Tissue.EXOCERVIX][Tissue.EXOCERVIX] > 0.94
    assert shares[Tissue.STROMA][Tissue.STROMA] > 0.92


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
