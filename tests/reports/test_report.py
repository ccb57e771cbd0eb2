import base64
import re
from dataclasses import replace
from html import unescape

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cervipath.domain.assessment import Grade, Guides, Piece, Profile, Reason
from cervipath.domain.tissue import SKIPPED, Tissue
from cervipath.grading.rule import grade_label_map
from cervipath.reports.grades.chart import make_chart
from cervipath.results.pictures import map_picture, slide_picture
from cervipath.results.windows import Window, tissue_groups, window_around
from cervipath.slides.slide import ArraySlide
from report_support import result_report


def words(page):
    body = re.sub("<script>.*?</script>", "", page[page.index("<body>") :], flags=re.DOTALL)
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", body)).split())


def decoded(uri):
    data = np.frombuffer(base64.b64decode(uri.split(",")[1]), np.uint8)
    return cv2.imdecode(data, cv2.IMREAD_COLOR)[..., ::-1]


def test_a_report_gives_the_grade_its_evidence_and_its_limits(graded):
    text = words(result_report(*graded()))
    for expected in (
        "HSIL High-grade change rises through 60 % of the epithelial thickness",
        "Finding 1: HSIL, CIN2 pattern",
        "Surface over HSIL 200 µm Epithelium assessed 1.0 mm",
        "Endocervix Not found",
        "Exocervical mucosa 0.264 mm² 53 %",
        "Invasion and glandular lesions are not assessed",
        "lab.json, 8 classes, texture features",
        "Cervipath 1.2.3",
    ):
        assert expected in text
    assert text.count("not a medical device") == 1
    assert "synthetic" not in text


def test_a_report_needs_no_other_file(graded):
    page = result_report(*graded())
    assert set(re.findall(r'(?:href|src)="([^#,"][^,"]*)', page)) == {
        "data:image/jpeg;base64",
        "data:image/png;base64",
    }
    assert not re.search(r"url\(|@import|<script src", page)


@pytest.mark.parametrize("reason", Reason)
def test_each_reason_is_explained(graded, reason):
    assert reason.sentence in words(result_report(*graded(reasons=[reason])))


def test_unmeasured_high_grade_tissue_is_not_shown_as_no_involvement(graded):
    text = words(result_report(*graded(reasons=[Reason.DETACHED])))
    assert "HSIL cannot be excluded" in text
    assert "Involvement Not measurable" in text


def test_an_empty_slide_has_a_report(graded):
    result, slide = graded(reasons=(), grade=Grade.INSUFFICIENT, pieces=(), profiles=(), guides=Guides())
    assert "No squamous epithelium was found" in words(result_report(result, slide))


def test_the_headline_names_the_leading_findings_pattern(graded):
    first, second = graded(reasons=[Reason.ABOVE_LOWER_THIRD] * 2)[0].findings
    result, slide = graded(findings=(replace(first, involvement=0.7), second), measured_involvement=0.7)
    assert "past the lower two thirds: a CIN3 pattern" in words(result_report(result, slide))


def test_three_classes_cannot_say_that_endocervix_is_absent(graded):
    text = words(result_report(*graded(classes=3)))
    assert "Endocervix Not assessed" in text
    assert "Other tissue 0.200 mm²" in text
    assert "Stroma" not in text


def test_a_synthetic_classifier_is_owned_up_to(graded):
    assert "trained on synthetic slides" in words(result_report(*graded(synthetic=True)))


def test_names_stay_text(graded):
    name = "</title><img src=x> {{ 7 * 7 }} & é.svs"
    page = result_report(*graded(name))
    assert "<img" not in page
    assert name in words(page)


def test_hundreds_of_findings_are_all_listed_and_few_are_pictured(graded):
    page = result_report(*graded(reasons=[Reason.PATCHY] * 400))
    assert words(page).count("Review Patchy") == 400
    assert page.count('<figure class="plate"') == 12
    assert "388 of these have no picture" in words(page)


def test_the_picture_and_the_map_of_a_window_agree(graded):
    (result, slide), window = graded(), Window(80, 100, 1120, 700)
    picture, tissue_map = slide_picture(slide, window, 2000), map_picture(result, window, 2000)
    assert np.allclose(picture.window, window, atol=2) and tissue_map.window == window
    assert np.allclose(decoded(picture.uri), (220, 140, 190), atol=3)
    above, below = decoded(tissue_map.uri)[99:101, 55]
    assert (tuple(above), tuple(below)) == (Tissue.HSIL.color, Tissue.STROMA.color)


def test_a_mostly_glass_slide_is_cropped_to_its_pieces(graded):
    labels = np.full((5000, 5000), SKIPPED, np.uint8)
    labels[1000:1250, 3000:3250], labels[4800:4803, 48:51] = Tissue.EXOCERVIX, Tissue.STROMA
    result, _ = graded(reasons=(), pieces=(Piece(1, Grade.NO_SIL, 12_500, 4500, 1, 0),))
    result = replace(result, labels=labels, width=10_000, height=20_000)
    frame = window_around(result, tissue_groups(result))
    assert frame.holds(12_000, 4000)
    assert frame.holds(13_000, 5000)
    assert max(frame.width, frame.height) < 1300


def test_one_high_sample_survives_in_the_chart_of_a_long_slide():
    along = np.arange(20_000) * 25.0
    chart = make_chart([Profile(1, along, along, along * 0, along * 0 + 200, 0.9 * (along == 123_425))], [])
    assert chart.high_grade.count("0.900") == 1


@given(st.integers(0, 999), st.integers(1, 400), st.integers(1, 400), st.sampled_from([0.5, 4.688, 12]))
def test_any_label_map_has_a_report_of_its_grade(graded, seed, height, width, label_um):
    blocks = np.random.default_rng(seed).choice(np.array([*Tissue, SKIPPED], np.uint8), (6, 6))
    labels = cv2.resize(blocks, (width, height), interpolation=cv2.INTER_NEAREST)
    slide = ArraySlide("a", np.zeros((height, width, 3), np.uint8), label_um)
    size = {"width": width, "height": height, "pixel_width_um": label_um, "pixel_height_um": label_um}
    assessment = grade_label_map(labels, label_um)
    result = replace(graded()[0], labels=labels, label_size_um=label_um, assessment=assessment, **size)
    assert f"a.svs {result.grade} " in words(result_report(result, slide))
