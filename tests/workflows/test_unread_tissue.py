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


def flags(result):
    return [each.reason for each in result.findings if each.is_flagged]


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
        (lambda rgb: cv2.blur(rgb, (20, 1)), {Reason.OUT_OF_FOCUS}),
        (lambda rgb: cv2.blur(rgb, (1, 20)), {Reason.OUT_OF_FOCUS}),
        (lambda rgb: cv2.filter2D(rgb, -1, np.eye(14) / 14), {Reason.OUT_OF_FOCUS}),
        (lambda rgb: rgb * np.array([0.9, 0.3, 0.35]), {Reason.UNDER_INK}),
        (lambda rgb: 243 * (rgb / 243) ** 0.04, {Reason.TOO_FAINT}),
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


def pen(shape, colour=(0.9, 0.3, 0.35)):
    ring = cv2.rectangle(np.zeros(shape, np.float32), (120, 120), (shape[1] - 120, shape[0] - 120), 1, 180)
    return np.power(colour, cv2.GaussianBlur(ring, (0, 0), 8)[..., None])


def fringed_edges(shape):
    y, x = np.indices(shape)
    bubble, edge = (np.hypot(y - 140, x - 400) - 100) / 14, (y - shape[0] + 120) / 25
    shade = (1 - 0.9 * np.exp(-(bubble**2))) * (1 - 0.8 * np.exp(-(edge**2)))
    return np.dstack([np.roll(shade, shift, 0) for shift in (2, 0, -2)])


@pytest.mark.parametrize(
    "light",
    [pen, fringed_edges, lambda _: (1, 0.95, 0.99), lambda _: (0.82, 0.92, 1), lambda _: (1, 0.92, 0.82)],
    ids=["red pen", "fringed edges", "pink glass", "cool lamp", "warm lamp"],
)
@pytest.mark.parametrize("biopsy", [HIGH, BENIGN])
def test_the_glass_and_the_lamp_change_nothing(classifier, biopsy, light):
    rgb = np.pad(biopsy.render(1), [(300, 300), (300, 300), (0, 0)], "edge")
    plain, result = grade(rgb, classifier), grade(rgb * np.asarray(light(rgb.shape[:2])), classifier)
    assert [each.reason for each in result.findings] == [each.reason for each in plain.findings]
    assert (result.grade, result.assessment.assessed_share) == (plain.grade, pytest.approx(1, abs=0.01))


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
    assert flags(result) == ([Reason.ABOVE_LOWER_THIRD] if biopsy is HIGH else [])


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
