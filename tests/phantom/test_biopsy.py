import cv2
import numpy as np
import openslide
import orjson
import pytest
import shapely
from scipy.ndimage import distance_transform_edt

from cervipath.domain.assessment import Grade
from cervipath.domain.tissue import SQUAMOUS, Tissue, tissue_named
from cervipath.phantom.biopsy import make_biopsy
from cervipath.support.errors import CervipathError


@pytest.fixture(scope="module")
def biopsy():
    return make_biopsy(Grade.HSIL, 3, length_um=1200)


def test_the_seed_decides_the_slide(biopsy):
    assert np.array_equal(biopsy.render(2), make_biopsy(Grade.HSIL, 3, length_um=1200).render(2))
    assert not np.array_equal(biopsy.render(2), make_biopsy(Grade.HSIL, 4, length_um=1200).render(2))


def test_a_finer_scan_shows_the_same_slide(biopsy):
    coarse = biopsy.render(1)
    fine = cv2.resize(biopsy.render(0.5), None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    assert np.corrcoef(coarse.ravel(), fine.ravel())[0, 1] > 0.99
    assert np.array_equal(biopsy.truth(0.5)[::2, ::2], biopsy.truth(1))


def test_the_truth_lies_over_the_picture(biopsy):
    green, truth = biopsy.render(1)[..., 1], biopsy.truth(1)
    means = [green[truth == t].mean() for t in (Tissue.HSIL, Tissue.LSIL, Tissue.EXOCERVIX, Tissue.GLASS)]
    assert means == sorted(means)
    assert means[-1] > 235


@pytest.mark.parametrize(
    ("grade", "absent"),
    [(Grade.NO_SIL, {Tissue.HSIL, Tissue.LSIL}), (Grade.LSIL, {Tissue.HSIL}), (Grade.HSIL, set())],
)
def test_each_grade_has_its_tissues(grade, absent):
    assert set(np.unique(make_biopsy(grade, 1).truth(4))) == set(Tissue) - absent


@pytest.mark.parametrize("involvement", [0.45, 0.7, 1.0])
def test_high_grade_change_rises_as_far_as_asked(involvement):
    truth = make_biopsy(Grade.HSIL, 2, involvement=involvement).truth(2)
    to_base = distance_transform_edt(truth != Tissue.STROMA)
    to_surface = distance_transform_edt(np.isin(truth, SQUAMOUS).cumsum(axis=0) > 0)
    high = truth == Tissue.HSIL
    assert (to_base[high] / (to_base + to_surface)[high]).max() == pytest.approx(involvement, abs=0.03)


def test_a_saved_slide_opens_with_its_pixel_size_and_true_sparse_strokes(biopsy, tmp_path):
    biopsy.save(tmp_path / "a.tif", 0.8, annotated=True)
    truth = biopsy.truth(0.8)
    with openslide.OpenSlide(tmp_path / "a.tif") as slide:
        assert slide.dimensions == truth.shape[::-1]
        assert slide.level_count == 2
        assert float(slide.properties["openslide.mpp-x"]) == pytest.approx(0.8)

    rows, columns = np.mgrid[: truth.shape[0] : 8, : truth.shape[1] : 8]
    painted, classes = np.zeros(rows.shape, bool), set()
    for feature in orjson.loads((tmp_path / "a.geojson").read_bytes())["features"]:
        tissue = tissue_named(feature["properties"]["classification"]["name"])
        inside = shapely.contains_xy(shapely.geometry.shape(feature["geometry"]), columns, rows)
        assert (truth[rows, columns][inside] == tissue).mean() > 0.97
        painted |= inside
        classes.add(tissue)
    assert classes == set(Tissue)
    assert painted.mean() < 0.25


@pytest.mark.parametrize("request_", [{"grade": Grade.REVIEW}, {"involvement": 0.2}, {"length_um": 50}])
def test_an_impossible_biopsy_is_refused(request_):
    with pytest.raises(CervipathError, match="Choose"):
        make_biopsy(**{"grade": Grade.HSIL, "seed": 0, **request_})
