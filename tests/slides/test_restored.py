"""White is balanced on the glass, and only there."""

import numpy as np
import pytest

from cervipath import Grade, Tissue
from cervipath.phantom.biopsy import make_biopsy
from cervipath.slides.restored import restored
from cervipath.slides.slide import ArraySlide
from cervipath.slides.tissue_mask import find_tissue

BIOPSY = make_biopsy(Grade.HSIL, 11, length_um=900)
RGB, IS_GLASS = BIOPSY.render(2), BIOPSY.truth(2) == Tissue.GLASS
LAMPS = (0.82, 0.92, 1), (1, 0.92, 0.82), (1, 0.95, 0.99), (0.88, 1, 0.9)


def slide_of(rgb):
    return ArraySlide("a", np.rint(rgb).astype(np.uint8), 2.0)


@pytest.mark.parametrize("lamp", LAMPS)
def test_a_lamps_colour_is_taken_out_of_the_pixels_and_the_mask(lamp):
    plain, slide = slide_of(RGB), slide_of(RGB * lamp)
    mask = find_tissue(slide)
    seen = restored(slide, mask)
    assert np.abs(seen.read(slide.extent(2), 2) - RGB.astype(int)).mean() < 3
    assert np.abs(seen.overview(4) - plain.overview(4).astype(int)).mean() < 3
    assert (mask.tissue != find_tissue(plain).tissue).mean() < 0.005
    assert restored(seen, mask) is seen


@pytest.mark.parametrize("fill", [0, 128, 255])
def test_unscanned_fields_do_not_pass_for_the_glass(fill):
    slide = slide_of(np.pad(RGB * LAMPS[0], [(0, 1000), (0, 0), (0, 0)], constant_values=fill))
    mask = find_tissue(slide)
    assert mask.balance == pytest.approx(1 / np.array(LAMPS[0]), abs=0.03)
    assert mask.tissue.sum() == pytest.approx(find_tissue(slide_of(RGB)).tissue.sum(), rel=0.02)


def test_neutral_glass_costs_nothing():
    slide = slide_of(RGB)
    assert restored(slide, find_tissue(slide)) is slide


@pytest.mark.parametrize("lamp", LAMPS)
def test_a_cast_is_not_guessed_at_without_glass(lamp):
    rows = np.flatnonzero(~IS_GLASS[:, 150:300].any(axis=1))
    assert find_tissue(slide_of(RGB[rows, 150:300] * lamp)).balance is None
