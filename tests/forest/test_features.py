import runpy
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy import ndimage

from cervipath import Grade, Region, load_classifier, open_slide, segment_slide, train_classifier
from cervipath.forest.features import Features
from cervipath.forest.recipes import load_recipe
from cervipath.phantom.biopsy import make_biopsy
from cervipath.slides.slide import ArraySlide
from cervipath.support.resources import MODELS
from cervipath.tissue_maps.tiling import cell_extent

RECIPE_TOOL = runpy.run_path(str(Path(__file__).parents[2] / "tools" / "write_recipes.py"))
NOISE = cv2.GaussianBlur(np.random.default_rng(0).integers(0, 256, (150, 170, 3), np.uint8), (0, 0), 1)
RECIPES = {name: load_recipe(name).compile() for name in ("paper", "texture")}


def computed(features, slide, cells, step=1):
    return features.of_pixels(features.pixels_for(slide, cells, step), step)


def run(op):
    features = Features([{"channelName": "Green"}], op, 1.0)
    return computed(features, ArraySlide("noise", NOISE, 1.0), Region(0, 0, 170, 150))[:, 30:-30, 30:-30]


def test_multiscale_features_match_their_definitions():
    green = NOISE[..., 1].astype(float)

    def derivative(y, x, image=green):
        return ndimage.gaussian_filter(image, 2, order=(y, x))[30:-30, 30:-30]

    def eigenvalues(xx, xy, yy):
        return np.moveaxis(np.linalg.eigvalsh(np.moveaxis([[xx, xy], [xy, yy]], (0, 1), (2, 3))), 2, 0)

    dx, dy = ndimage.sobel(green, 1), ndimage.sobel(green, 0)
    low, high = eigenvalues(derivative(0, 2), derivative(1, 1), derivative(2, 0))
    weak, strong = eigenvalues(*(derivative(0, 0, product) for product in (dx * dx, dx * dy, dy * dy)))
    expected = {
        "GAUSSIAN": derivative(0, 0),
        "LAPLACIAN": low + high,
        "GRADIENT_MAGNITUDE": np.hypot(derivative(0, 1), derivative(1, 0)),
        "WEIGHTED_STD_DEV": np.sqrt(derivative(0, 0, green**2) - derivative(0, 0) ** 2),
        "HESSIAN_DETERMINANT": low * high,
        "HESSIAN_EIGENVALUE_MAX": high,
        "HESSIAN_EIGENVALUE_MIN": low,
        "STRUCTURE_TENSOR_EIGENVALUE_MAX": strong,
        "STRUCTURE_TENSOR_EIGENVALUE_MIN": weak,
        "STRUCTURE_TENSOR_COHERENCE": ((strong - weak) / (strong + weak)) ** 2,
    }
    for plane, (name, wanted) in zip(
        run(RECIPE_TOOL["multiscale"](2, *expected)), expected.items(), strict=True
    ):
        assert np.abs(plane - wanted).max() < 3e-3 * np.abs(wanted).max(), name


@pytest.mark.parametrize(
    ("op", "function"),
    [
        ({"type": "op.core.subtract", "values": [3]}, lambda x: x - 3),
        ({"type": "op.core.divide", "values": [4]}, lambda x: x / 4),
        ({"type": "op.core.clip", "min": 120, "max": 130}, lambda x: x.clip(120, 130)),
        ({"type": "op.core.log"}, np.log),
        *(({"type": "op.core.pow", "power": p}, lambda x, p=p: x**p) for p in (0.5, 1.5, 3, 4, -0.7)),
        (
            {"type": "op.gaussian", "sigmaX": 3, "sigmaY": 1},
            lambda x: cv2.GaussianBlur(x, (21, 9), 3, None, 1),
        ),
    ],
)
def test_ops_compute_what_they_name(op, function):
    assert np.allclose(run(op)[0], function(NOISE[..., 1].astype(float))[30:-30, 30:-30], rtol=1e-5)


@given(st.sampled_from(list(RECIPES)), st.sampled_from([1, 3, 4]), *[st.integers(1, 19)] * 4)
def test_tiles_leave_no_seams(recipe, step, x, y, width, height):
    slide, part = ArraySlide("noise", NOISE, 0.83), Region(x, y, width, height)
    whole = computed(RECIPES[recipe], slide, Region(0, 0, 40, 40), step)
    assert np.array_equal(computed(RECIPES[recipe], slide, part, step), whole[:, *part.slices])


def test_unpooled_features_are_exact_at_a_coarse_step():
    slide, features = ArraySlide("noise", NOISE, 1.172), RECIPES["paper"]
    every_pixel = computed(features, slide, Region(0, 0, 120, 120))
    assert np.array_equal(computed(features, slide, Region(0, 0, 30, 30), 4), every_pixel[:, 2::4, 2::4])


def test_recipe_files_are_what_their_tool_writes():
    for name, text in RECIPE_TOOL["recipe_texts"]().items():
        assert (MODELS / "recipes" / name).read_text() == text


def step_agreement(slide, classifier, cells):
    coarse, fine = (
        classifier.classify_region(slide, cells, 4),
        classifier.classify_region(slide, cells.scaled(4)),
    )
    return np.mean((coarse == fine[2::4, 2::4])[coarse != classifier.class_names.index("Ignore*")])


def test_the_grading_step_agrees_with_every_pixel_on_a_phantom(tmp_path):
    make_biopsy(Grade.HSIL, 5).save(tmp_path / "a.tif", 1.0, annotated=True)
    slide = ArraySlide("b", make_biopsy(Grade.LSIL, 6).render(1.0), 1.0)
    assert step_agreement(slide, train_classifier(tmp_path), cell_extent(slide, 1.172, 4)) > 0.97


def test_the_grading_step_agrees_with_every_pixel_on_real_tissue(shared_data):
    folder = shared_data / "qupath-files/reference"
    tiles = [file.with_suffix(".jpeg") for file in sorted(shared_data.glob("cervix-tiles/images/*.geojson"))]
    with open_slide(folder / "sample.png", 1.172) as slide:
        for classifier in (
            load_classifier(folder / "pooled.json"),
            train_classifier(tiles[::4], pixel_size_um=1.172),
        ):
            assert step_agreement(slide, classifier, cell_extent(slide, 1.172, 4)) > 0.97


@pytest.mark.parametrize(
    ("image", "name", "least"),
    [
        *(("qupath-files/reference/sample.png", name, 0.999) for name in ("paper", "every-filter", "pooled")),
        ("slides/skin.svs", "paper", 0.99),
    ],
)
def test_segment_matches_qupath(shared_data, tmp_path, image, name, least):
    folder = shared_data / "qupath-files/reference"
    classifier = load_classifier(folder / f"{name}.json")
    segment_slide(shared_data / image, classifier, tmp_path / "map.tif", pixel_size_um=1.172)
    ours = np.asarray(Image.open(tmp_path / "map.tif"))
    theirs = np.asarray(Image.open(folder / f"{Path(image).stem}-{name}.png"))
    with open_slide(shared_data / image, 1.172) as slide:
        is_tissue = slide.read(slide.extent(1.172), 1.172).min(axis=2) < 225
    # Specks of ink on the glass are dark too, and are skipped.
    assert np.mean(ours[is_tissue] == 255) < 0.002
    assert np.mean((ours == theirs)[is_tissue & (ours != 255)]) >= least
    assert np.mean(ours[~is_tissue] == 255) > 0.5
