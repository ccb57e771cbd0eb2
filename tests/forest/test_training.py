from contextlib import nullcontext
from dataclasses import replace

import numpy as np
import pytest
from shapely import LineString, MultiPoint, box

from cervipath import CervipathError, CervipathWarning, Tissue
from cervipath.domain.names import fingerprint
from cervipath.forest.recipes import load_recipe
from cervipath.forest.sampling import draw_samples
from cervipath.forest.training import add_training_notes, train
from cervipath.slides.annotations import Annotation
from cervipath.slides.slide import ArraySlide
from cervipath.support.progress import no_progress
from cervipath.tissue_maps.painted import TrainingImage, painted_areas

RECIPE = replace(load_recipe("paper"), samples=3000)
STRIPES = np.repeat([[[90, 40, 140], [220, 150, 200], [240, 90, 120]]], 120, axis=0).repeat(120, axis=1)
NOISE = np.random.default_rng(0).integers(-9, 10, STRIPES.shape)
SLIDE = ArraySlide("stripes", (STRIPES + NOISE).astype(np.uint8), 0.586)
STROKES = {
    "cin 3": box(20, 20, 100, 100),
    "ECTOCERVIX": box(140, 20, 220, 100),
    "RBC": box(260, 20, 340, 100),
}


def image(name="a", strokes=STROKES):
    return TrainingImage(name, lambda: nullcontext(SLIDE), [Annotation(s, n) for n, s in strokes.items()])


def stripe_names(classifier):
    labels = classifier.classify_region(SLIDE, SLIDE.extent(1.172))
    return [classifier.class_names[label] for label in labels[30, 30::60]]


def test_both_class_sets_and_held_out_accuracy():
    eight, three = (train([image("a"), image("b")], RECIPE, classes) for classes in (8, 3))
    assert stripe_names(eight) == ["HSIL", "Exocervical mucosa", "Erythrocytes"]
    assert stripe_names(three) == ["HSIL", "Normal", "Other tissue*"]
    assert eight.notes["classes"]["HSIL"] == {"slides": 2, "samples": 1000, "held_out_accuracy": 1.0}
    assert train([image()], RECIPE).notes["classes"]["HSIL"]["held_out_accuracy"] is None


@pytest.mark.parametrize("recipe", [RECIPE, replace(load_recipe("texture"), samples=3000)])
def test_the_seed_alone_decides_the_file(recipe):
    first, again, other = (train([image()], recipe, seed=seed).to_bytes() for seed in (1, 1, 2))
    assert first == again != other


def test_lines_and_points_train():
    strokes = {
        "HSIL": LineString([(20, 20), (100, 100)]),
        "LSIL": MultiPoint([(x, x - 120) for x in range(140, 220, 4)]),
    }
    assert stripe_names(train([image(strokes=strokes)], RECIPE))[:2] == ["HSIL", "LSIL"]


def test_holes_and_smaller_annotations_are_cut_out():
    ring = box(0, 0, 100, 100).difference(box(10, 10, 30, 30))
    painted = painted_areas(image(strokes={"Stroma": ring, "HSIL": box(50, 50, 70, 70)}), 1.172)
    assert painted[Tissue.STROMA][0].area == pytest.approx((10_000 - 400 - 400) / 4)
    assert painted[Tissue.HSIL][0].area == pytest.approx(400 / 4)


def test_a_slide_with_much_paint_does_not_drown_the_rest():
    images = [image(strokes={"HSIL": box(0, 0, side, side)}) for side in (90, 10)]
    painted = [painted_areas(each, 1.172) for each in images]
    samples = draw_samples(images, painted, {Tissue.HSIL: 1000}, RECIPE, 0, no_progress)
    assert np.bincount(samples.image).tolist() == [900, 100]


def test_unused_annotations_are_listed():
    strokes = STROKES | {"Tumor": box(0, 0, 5, 5), None: box(0, 0, 5, 5), "LSIL": box(900, 0, 950, 50)}
    with pytest.warns(CervipathWarning) as caught:
        classifier = train([image(strokes=strokes)], RECIPE)
    assert classifier.notes["unused_annotations"] == {"Tumor": 1, "(no class)": 1}
    assert "Tumor (1)" in str(caught[0].message)
    assert "1 of the 6 annotations of stripes lie outside" in str(caught[1].message)
    assert "LSIL lie outside the image" in str(caught[2].message)


def test_one_class_is_refused():
    with pytest.raises(CervipathError, match="at least two classes, and found HSIL"):
        train([image(strokes={"HSIL": STROKES["cin 3"]})], RECIPE)


def test_notes_can_be_added_to_any_classifier(toy_classifier):
    noted = add_training_notes(toy_classifier, [image("a.svs")])
    assert noted.training_prints == (fingerprint("a.svs"),) and "training_slides" not in noted.notes
    assert noted.notes["appearance"] == train([image()], RECIPE).notes["appearance"] != {}
    assert toy_classifier.notes == {}
