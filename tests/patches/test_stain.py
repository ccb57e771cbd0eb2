import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image

from cervipath.patches.stain import REFERENCE, Stains, estimate_stains, normalise
from patch_support import tissue

OTHER_LAB = np.array([[0.65, 0.70, 0.29], [0.25, 0.92, 0.30]]).T
OTHER_LAB /= np.linalg.norm(OTHER_LAB, axis=0)


def degrees_apart(first, second):
    return np.degrees(np.arccos(np.clip((first * second).sum(axis=0), -1, 1))).max()


def agrees_with_torchstain(rgb):
    peer = pytest.importorskip("torchstain.numpy.normalizers", reason="needs torchstain")
    theirs = peer.NumpyMacenkoNormalizer()
    theirs.fit(rgb)
    source = Stains.of(theirs.HERef, theirs.maxCRef)
    expected, *_ = peer.NumpyMacenkoNormalizer().normalize(rgb, stains=False)
    return np.abs(normalise(rgb, source, REFERENCE).astype(int) - expected).max() <= 1


def test_the_picture_is_torchstains_for_the_same_stains():
    assert agrees_with_torchstain(tissue(0, True, 128, OTHER_LAB))


def test_and_on_real_tiles(shared_data):
    for path in sorted((shared_data / "cervix-tiles" / "images").glob("*.jpeg"))[::60]:
        assert agrees_with_torchstain(np.asarray(Image.open(path).convert("RGB"))), path.name


def test_known_stains_are_recovered():
    assert degrees_apart(estimate_stains(tissue(0, True, 128, OTHER_LAB)).vectors, OTHER_LAB) < 2


def test_two_labs_come_to_look_alike():
    first, second = (tissue(0, True, 128, vectors) for vectors in (REFERENCE.vectors, OTHER_LAB))
    after = [normalise(each, estimate_stains(each), REFERENCE).astype(int) for each in (first, second)]
    assert np.abs(first.astype(int) - second).mean() > 10
    assert np.abs(after[0] - after[1]).mean() < 2


@pytest.mark.parametrize("ink", [(20, 40, 160), (20, 140, 70), (8, 8, 8), (230, 200, 30)])
def test_ink_does_not_move_the_estimate(ink):
    clean = tissue(0, True, 128, OTHER_LAB)
    inked = np.vstack([clean, np.full((40, 128, 3), ink, np.uint8)])
    assert estimate_stains(inked) == estimate_stains(clean)


@pytest.mark.parametrize("grey", [0, 128, 240, 255])
def test_a_blank_has_no_stains_and_stays_as_it_is(grey):
    blank = np.full((64, 64, 3), grey, np.uint8)
    assert estimate_stains(blank) is None
    assert (normalise(blank, None, REFERENCE) == blank).all()


def test_one_stain_alone_does_not_conjure_the_other():
    rgb = tissue(0, True, 128, REFERENCE.vectors[:, [0, 0]])
    density = -np.log((normalise(rgb, estimate_stains(rgb), REFERENCE) + 1.0) / 240)
    haematoxylin, eosin = (density @ np.linalg.pinv(REFERENCE.vectors).T).mean(axis=(0, 1))
    assert haematoxylin > 0.5
    assert abs(eosin) < 0.15


@given(arrays(np.uint8, (4, 4, 3)), st.integers(1, 12))
def test_any_pixels_give_a_picture(few, repeats):
    rgb = np.tile(few, (repeats, repeats, 1))
    result = normalise(rgb, estimate_stains(rgb), REFERENCE)
    assert (result.shape, result.dtype) == (rgb.shape, np.uint8)
