"""`segment` against stock QuPath, on slides that both must resample."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image

from cervipath import CervipathError, Grade, grade_slide, open_slide, segment_slide
from cervipath.forest.recipes import load_recipe
from cervipath.forest.training import train
from cervipath.phantom.biopsy import make_biopsy
from cervipath.slides.inputs import find_inputs
from cervipath.tissue_maps.painted import TrainingImage

HERE = Path(__file__).parent
KINDS = ["plain", "mean", "darkest", "lightest", "eroded", "dilated", "edges", "perceptron"]


def agreement(slide, classifier):
    segment_slide(slide, classifier, classifier.with_suffix(".tif"))
    ours, theirs = (
        tifffile.imread(classifier.with_suffix(".tif")),
        np.asarray(Image.open(f"{classifier}.png")),
    )
    mapped = ours != 255
    assert np.sum(np.bincount(ours[mapped]) > 0.02 * mapped.sum()) >= 2
    print(f"{slide.name}, {classifier.stem}: {np.mean(ours[mapped] == theirs[mapped]):.4%}")
    return np.mean(ours[mapped] == theirs[mapped])


@pytest.fixture(scope="module")
def stock(qupath, shared_data, tmp_path_factory):
    folder, slide = tmp_path_factory.mktemp("stock"), shared_data / "slides/skin.svs"
    qupath.script(HERE / "stock_classifiers.groovy", slide, 0.499, folder, timeout=300)
    qupath.script(HERE / "classify.groovy", slide, 0.499, *folder.glob("*.json"), timeout=300)
    return slide, folder


@pytest.mark.parametrize("kind", KINDS)
def test_perceptrons_and_thresholders_match_qupath(stock, kind):
    slide, folder = stock
    assert agreement(slide, folder / f"{kind}.json") >= 0.999


def test_they_are_refused_for_grading(stock):
    slide, folder = stock
    with pytest.raises(CervipathError, match="`cervipath segment` only"):
        grade_slide(slide, folder / "perceptron.json")


def test_a_paper_forest_matches_qupath_on_a_real_slide(qupath, shared_data, tmp_path):
    make_biopsy(Grade.HSIL, 1, involvement=0.6, length_um=800).save(tmp_path / "a.tif", 1.0, annotated=True)
    images = [
        TrainingImage(each.name, each.open, each.annotations) for each in find_inputs(tmp_path / "a.tif")
    ]
    train(images, replace(load_recipe("paper"), samples=2000), 8).save(tmp_path / "paper.json")
    slide = shared_data / "slides/skin.svs"
    with open_slide(slide) as opened:
        qupath.script(HERE / "classify.groovy", slide, opened.pixel_size_um, tmp_path / "paper.json")
    assert agreement(slide, tmp_path / "paper.json") >= 0.999
