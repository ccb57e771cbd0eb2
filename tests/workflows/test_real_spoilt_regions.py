"""The checks of focus and stain, on real tissue and with no model."""

import csv

import cv2
import numpy as np
import pytest

from cervipath import Tissue, open_slide
from cervipath.domain.assessment import UNREAD, Reason
from cervipath.slides.restored import restored
from cervipath.slides.slide import ArraySlide
from cervipath.slides.tissue_mask import find_tissue
from cervipath.tissue_maps.familiarity import looks_like_immunostain, slide_unfamiliarity
from cervipath.tissue_maps.model import View
from cervipath.tissue_maps.readability import Detail, find_unread

PIXEL_UM, STEP = 1.172, 4
CELL_UM = PIXEL_UM * STEP


@pytest.fixture(scope="module")
def lesions(shared_data):
    folder = shared_data / "cervix-tiles"
    rows = csv.DictReader((folder / "labels.csv").read_text().splitlines())
    names = [row["image"] for row in rows if row["diagnosis"] == "HSIL"][:40]
    return [cv2.imread(str(folder / "images" / name), cv2.IMREAD_COLOR_RGB) for name in names]


def seen(rgb):
    slide = ArraySlide("a", np.clip(rgb, 0, 255).astype(np.uint8), PIXEL_UM)
    mask = find_tissue(slide)
    return restored(slide, mask), mask


def blurred_um2(slide, mask):
    cells, detail = slide.extent(CELL_UM), Detail(slide)
    for tile in cells.tiles(256):
        region = tile.scaled(STEP)
        view = View(rgb=slide.read(region, PIXEL_UM), region=region, cells=tile, step=STEP)
        detail.add(slide, view, PIXEL_UM)
    labels = np.full((cells.height, cells.width), Tissue.STROMA, np.uint8)
    unread = find_unread(slide, mask, detail, labels, CELL_UM, {})
    return np.count_nonzero(unread == UNREAD.index(Reason.OUT_OF_FOCUS) + 1) * CELL_UM**2


@pytest.mark.parametrize("path", [np.ones((1, 17)), np.ones((17, 1)), np.eye(12), np.eye(12)[::-1]])
def test_motion_blur_is_out_of_focus(lesions, path):
    moved = (cv2.filter2D(rgb, -1, path / path.sum()) for rgb in lesions)
    assert sum(blurred_um2(*seen(rgb)) < 10_000 for rgb in moved) <= 1


def test_sound_regions_are_in_focus_and_no_immunostain(lesions):
    assert not any(blurred_um2(*seen(rgb)) >= 10_000 or looks_like_immunostain(*seen(rgb)) for rgb in lesions)


def test_hyalinised_collagen_is_in_focus(shared_data):
    with open_slide(shared_data / "slides/skin-morphea.tif") as slide:
        assert blurred_um2(slide, find_tissue(slide)) < 20_000


def test_weak_dab_is_known_even_to_a_model_with_wide_ranges(lesions):
    wide = {"red_to_green": [-1.5, 0.1], "blue_to_green": [-1, 0.1], "eosin": [0.15, 0.6]}
    for rgb in lesions:
        amounts = (-np.log(rgb.clip(1) / 245) @ np.linalg.pinv([[0.65, 0.7, 0.29], [0.07, 0.99, 0.11]])).clip(
            0
        )
        density = amounts[..., :1] * (0.35, 0.31, 0.165) + amounts.sum(2, keepdims=True) * (0.06, 0.14, 0.19)
        slide, mask = seen(245 * np.exp(-density))
        assert looks_like_immunostain(slide, mask)
        assert slide_unfamiliarity(slide, mask, wide) == Reason.UNFAMILIAR_STAIN


def test_greyscale_is_no_immunostain(lesions):
    assert not looks_like_immunostain(*seen(lesions[0][..., [1, 1, 1]]))


def test_swapped_red_and_blue_are_unfamiliar(lesions):
    found = [slide_unfamiliarity(*seen(rgb[..., ::-1]), {}) for rgb in lesions]
    assert found.count(Reason.UNFAMILIAR_STAIN) >= 0.85 * len(lesions)
