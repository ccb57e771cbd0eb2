"""What Groovy trains, Python runs; what Python trains, stock QuPath opens."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image

from cervipath import Grade, load_classifier, segment_slide
from cervipath.forest.recipes import load_recipe
from cervipath.forest.training import train
from cervipath.phantom.biopsy import make_biopsy
from cervipath.slides.inputs import find_inputs
from cervipath.tissue_maps.painted import TrainingImage

CLASSES_OF_RECIPE = {"paper": 8, "texture": 3}
CASES = [f"{side}-{recipe}" for side in ("groovy", "python") for recipe in CLASSES_OF_RECIPE]


@pytest.fixture(scope="module")
def folder(qupath, small, run_many, tmp_path_factory):
    """Four classifiers, with QuPath's map of an unseen image by each."""
    root = tmp_path_factory.mktemp("agreement")
    make_biopsy(Grade.HSIL, 1, involvement=0.6, length_um=800).save(root / "a.tif", 1.0, annotated=True)
    project = qupath.make_project(root / "project", [root / "a.tif"])
    runs = {
        recipe: {"script": small.train, "args": [project, classes, recipe, f"groovy-{recipe}"]}
        for recipe, classes in CLASSES_OF_RECIPE.items()
    }
    assert [run.error for run in run_many(qupath, runs).values()] == ["", ""]

    folder = root / "project/classifiers/pixel_classifiers"
    images = [TrainingImage(each.name, each.open, each.annotations) for each in find_inputs(root / "a.tif")]
    for name, classes in CLASSES_OF_RECIPE.items():
        recipe = replace(load_recipe(name), samples=small.samples)
        train(images, recipe, classes).save(folder / f"python-{name}.json")

        # Wider than one of QuPath's tiles, and at the recipe's own resolution, so both see the same RGB.
        rgb = make_biopsy(Grade.HSIL, 2, length_um=800).render(recipe.pixel_size_um)
        top = np.argmax(np.ptp(rgb[:, 300], axis=1) > 30)
        Image.fromarray(rgb[max(0, top - 30) : top + 270, 100:660]).save(folder / f"{name}.png")
        files = [folder / f"{side}-{name}.json" for side in ("groovy", "python")]
        script = Path(__file__).with_name("classify.groovy")
        qupath.script(script, folder / f"{name}.png", recipe.pixel_size_um, *files)
    return folder


@pytest.mark.parametrize("case", CASES)
def test_stock_qupath_and_segment_agree(folder, case, tmp_path):
    classifier = load_classifier(folder / f"{case}.json")
    image = folder / f"{classifier.notes['recipe']}.png"
    segment_slide(image, classifier, tmp_path / "map.tif", pixel_size_um=classifier.pixel_size_um)
    ours, theirs = tifffile.imread(tmp_path / "map.tif"), np.asarray(Image.open(folder / f"{case}.json.png"))

    tissue = ours != 255
    assert tissue.sum() > 50_000
    assert np.sum(np.bincount(ours[tissue]) > 500) >= 3
    print(f"{case}: {np.mean(ours[tissue] == theirs[tissue]):.5%}")
    assert np.mean(ours[tissue] == theirs[tissue]) >= 0.999
    assert tuple((folder / f"{case}.json.txt").read_text().splitlines()) == classifier.class_names


@pytest.mark.parametrize("recipe", CLASSES_OF_RECIPE)
def test_both_sides_learn_the_same_classes_from_the_same_samples(folder, recipe):
    groovy, python = (load_classifier(folder / f"{side}-{recipe}.json") for side in ("groovy", "python"))
    assert (groovy.class_names, groovy.class_colors) == (python.class_names, python.class_colors)
    assert groovy.pixel_size_um == python.pixel_size_um
    for name, learnt in groovy.notes["classes"].items():
        assert learnt.items() <= python.notes["classes"][name].items()
    maps = [np.asarray(Image.open(folder / f"{side}-{recipe}.json.png")) for side in ("groovy", "python")]
    assert np.mean(maps[0] == maps[1]) > 0.75


def test_a_forest_past_the_node_limit_is_cut_back_to_it(folder, small):
    forest = load_classifier(folder / "groovy-paper.json").forest
    assert forest.tree_count == 50
    assert 0.9 * small.most_nodes < forest.node_count <= small.most_nodes
