"""Whatever spoils a slide, its HSIL is not cleared."""

import cv2
import numpy as np
import pytest

import cervipath
from cervipath import Grade, Tissue
from cervipath.domain.assessment import Reason
from cervipath.phantom.biopsy import make_biopsy
from cervipath.phantom.pyramid import save_pyramid
from cervipath.slides.slide import ArraySlide
from cervipath.slides.tiled import without_black_fields

HIGH, BENIGN = make_biopsy(Grade.HSIL, 11, length_um=900), make_biopsy(Grade.NO_SIL, 12, length_um=900)


@pytest.fixture(scope="module")
def classifier(tmp_path_factory):
    folder = tmp_path_factory.mktemp("training")
    for seed, grade in enumerate((Grade.HSIL, Grade.LSIL, Grade.NO_SIL)):
        make_biopsy(grade, seed).save(folder / f"{seed}.tif", 1.0, annotated=True)
    return cervipath.train_classifier(folder)


def grade(rgb, classifier, pixel_size_um=1.0):
    return cervipath.grade_slide(
        ArraySlide("a", np.clip(rgb, 0, 255).astype(np.uint8), pixel_size_um), classifier
    )


def beside_sound_tissue(rgb):
    """The image at the left, with two benign pieces."""
    sound = BENIGN.render(1)
    slide = np.full((max(len(rgb), len(sound)), rgb.shape[1] + 2 * sound.shape[1], 3), sound[0, 0], np.uint8)
    slide[: len(sound), rgb.shape[1] :], slide[: len(rgb), : rgb.shape[1]] = (
        np.hstack([sound, sound]),
        np.clip(rgb, 0, 255),
    )
    return slide


@pytest.mark.parametrize(
    ("spoil", "reasons"),
    [
        (lambda rgb: cv2.GaussianBlur(rgb, (0, 0), 4), {Reason.OUT_OF_FOCUS}),
        (lambda rgb: cv2.GaussianBlur(rgb, (0, 0), 12), {Reason.OUT_OF_FOCUS}),
        (lambda rgb: 0.25 * rgb, {Reason.TOO_DARK}),
        (lambda rgb: rgb * np.array([0.25, 0.75, 0.45]), {Reason.UNDER_INK}),
        (lambda rgb: rgb[..., [1, 1, 1]], {Reason.UNFAMILIAR_STAIN}),
        (lambda rgb: 243 - 0.08 * (243.0 - rgb), {Reason.TOO_FAINT}),
        (lambda rgb: 243 * (rgb / 243) ** 5, {Reason.FOLDED, Reason.TOO_DARK}),
    ],
)
def test_one_spoilt_piece_is_outlined_with_the_reason(classifier, spoil, reasons):
    rgb = HIGH.render(1)
    is_tissue = cv2.dilate((HIGH.truth(1) != Tissue.GLASS).view(np.uint8), np.ones((15, 15), np.uint8))[
        ..., None
    ]
    result = grade(beside_sound_tissue(np.where(is_tissue, spoil(rgb), rgb)), classifier)
    flagged = [each for each in result.findings if each.is_flagged]
    assert reasons & {each.reason for each in flagged}
    assert all(each.x_um < rgb.shape[1] for each in flagged)
    assert 0.5 < result.assessment.assessed_share < 0.95


def test_sound_tissue_is_all_read(classifier):
    result = grade(beside_sound_tissue(BENIGN.render(1)), classifier)
    assert (result.grade, result.assessment.assessed_share) == (Grade.NO_SIL, pytest.approx(1, abs=0.01))


def test_opaque_ink_over_the_lesion_is_a_finding(classifier):
    rgb, (rows, columns) = HIGH.render(1), np.nonzero(HIGH.truth(1) == Tissue.HSIL)
    rgb[rows.min() : rows.max(), columns.min() : columns.max()] = 12
    assert Reason.UNDER_INK in {each.reason for each in grade(rgb, classifier).findings}


def test_greyscale_with_a_coloured_mark_is_as_without(classifier):
    rgb = HIGH.render(1)[..., [1, 1, 1]]
    rgb[10:20, 10:120] = 255, 0, 0
    assert grade(rgb, classifier).findings[0].reason == Reason.UNFAMILIAR_STAIN


@pytest.mark.parametrize("share", [0.7, 0.5])
def test_a_dim_scan_grades_as_a_bright_one(classifier, share):
    assert grade(share * HIGH.render(1), classifier).grade == Grade.HSIL


@pytest.mark.parametrize("colour", [(0, 0, 0), (128, 128, 128), (255, 255, 255), (0, 255, 0), (255, 0, 255)])
@pytest.mark.parametrize("biopsy", [HIGH, BENIGN])
def test_unscanned_fields_are_glass_whatever_their_colour(classifier, biopsy, colour):
    rgb, is_tissue = (
        np.pad(each, [(200, 200)] * 2 + [(0, 0)] * (each.ndim - 2), "edge")
        for each in (biopsy.render(1), biopsy.truth(1) != Tissue.GLASS)
    )
    for field in cervipath.Region(0, 0, *is_tissue.shape[::-1]).tiles(64):
        if not is_tissue[field.slices].any():
            rgb[field.slices] = colour
    result = grade(rgb, classifier)
    assert result.grade == biopsy.grade, [(each.reason, each.length_um) for each in result.findings]


def test_a_clients_black_fields_become_glass_and_its_dark_nuclei_do_not():
    rgb = np.full((40, 40, 3), 90, np.uint8)
    rgb[:16], rgb[30:33, 30:33] = 0, 0
    cleaned = without_black_fields(rgb)
    assert (cleaned[:16] == 255).all() and (cleaned[16:] == rgb[16:]).all()


@pytest.mark.parametrize("pixel_size_um", [0.05, 0.1, 0.25, 0.5, 2])
def test_a_wrong_pixel_size_gives_no_low_grade(classifier, pixel_size_um):
    assert grade(HIGH.render(1), classifier, pixel_size_um).grade in (Grade.HSIL, Grade.REVIEW)


@pytest.mark.parametrize(("seed", "involvement"), [(21, 0.5), (22, 0.65), (23, 0.85)])
def test_involvement_survives_shifts_jpeg_and_pyramids(classifier, tmp_path, seed, involvement):
    biopsy = make_biopsy(Grade.HSIL, seed, involvement=involvement, length_um=1000)
    rgb = biopsy.render(1)
    variants = [rgb, rgb[1:], rgb[:, 1:], rgb[2:, 3:], cv2.imdecode(cv2.imencode(".jpg", rgb, [1, 70])[1], 1)]
    save_pyramid(tmp_path / "a.tif", biopsy.render(0.5), 0.5, "")
    results = [
        *(grade(each, classifier) for each in variants),
        cervipath.grade_slide(tmp_path / "a.tif", classifier),
    ]
    assert np.ptp([each.involvement for each in results]) < 0.1
    assert results[0].involvement == pytest.approx(involvement, abs=0.12)
