"""Training, grading and validating on synthetic biopsies, from the command line and from Python."""

import json
import re
import shutil
import subprocess
import sys
from dataclasses import replace

import cv2
import numpy as np
import pytest

import cervipath
from cervipath import CervipathError, Grade
from cervipath.cli.main import main
from cervipath.domain.assessment import Reason
from cervipath.forest.classifier import Classifier
from cervipath.grading.calibration import from_log_odds, log_odds
from cervipath.phantom.biopsy import make_biopsy
from cervipath.slides.slide import ArraySlide
from cervipath.workflows.calibrating import operating_point

GRADES = [Grade.HSIL, Grade.LSIL, Grade.NO_SIL] * 3
STAINS = np.array([[0.651, 0.701, 0.290], [0.216, 0.801, 0.558], [0.316, -0.598, 0.737]])


def run(*arguments):
    with pytest.raises(SystemExit) as end:
        main(list(map(str, arguments)))
    return end.value.code


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    """Nine slides from three labs. The first three train `c.json`, and all are graded in `results`."""
    folder = tmp_path_factory.mktemp("lab é")
    for number, grade in enumerate(GRADES):
        make_biopsy(grade, 70 + number).save(folder / "slides" / f"00{number}.tif", 1.0, annotated=True)
    rows = [f"00{n};{grade};P{0 if n == 3 else n};L{n // 3}" for n, grade in enumerate(GRADES)]
    (folder / "truth.csv").write_text("\n".join(["Slide;Diagnosis;Patient ID;Lab", *rows, "lost;CIN1;P9;L0"]))
    assert run("train", *sorted(folder.glob("slides/*.tif"))[:3], "--out", folder / "c.json") == 0
    assert (
        run("grade", folder / "slides", "--classifier", folder / "c.json", "--out", folder / "results") == 0
    )
    return folder


def test_evaluation_leaves_out_training_slides_and_their_patients(lab):
    evaluation = cervipath.evaluate(lab / "results", lab / "truth.csv")
    assert list(evaluation.left_out.values()) == [
        ["000.tif", "001.tif", "002.tif"],
        ["003.tif"],
        ["lost (line 11)"],
    ]
    assert [pair.grade for pair in evaluation.pairs] == GRADES[4:]
    assert evaluation.cautions == []
    assert "000.tif" not in next(lab.glob("results/008*/result.json")).read_text()


def test_a_miss_is_named_and_pictured(lab, tmp_path, capsys):
    (tmp_path / "t.csv").write_text("image,diagnosis\n004.TIF,CIN3\n006,normal\n008,\n<b>,LSIL")
    assert run("evaluate", lab / "results", "--truth", tmp_path / "t.csv") == 0
    assert "Missed (1): 004.tif" in capsys.readouterr().out
    record = json.loads((lab / "results/evaluation.json").read_text())
    assert (record["misses"], record["overcalls"]) == (["004.tif"], ["006.tif"])
    page = (lab / "results/evaluation.html").read_text(encoding="utf-8")
    assert page.count('<img src="data:image/') == 4
    assert "&lt;b&gt; (line 5)" in page


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("004,HSIL?", r"Line 2 .* 'HSIL\?'"),
        ("004,HSIL\n004.svs,LSIL", "Lines 2 and 3 .* disagree"),
        ("000,HSIL", "No slide is left"),
    ],
)
def test_a_table_that_cannot_be_used_says_why(lab, tmp_path, rows, cause):
    (tmp_path / "t.csv").write_text(f"slide,diagnosis\n{rows}")
    with pytest.raises(CervipathError, match=cause):
        cervipath.evaluate(lab / "results", tmp_path / "t.csv")


def test_cross_validation_grades_every_slide_with_a_classifier_that_never_saw_it(lab, tmp_path):
    for file in lab.glob("slides/*"):
        (tmp_path / "cases" / file.stem).mkdir(parents=True, exist_ok=True)
        shutil.copy(file, tmp_path / "cases" / file.stem / f"HE{file.suffix}")
    (tmp_path / "t.csv").write_text(re.sub(r"(?m)^(\d+);", r"\1/HE;", (lab / "truth.csv").read_text()))
    arguments = ("--truth", tmp_path / "t.csv", "--out", tmp_path, "--folds", 2, "--classes", 3)
    assert run("cross-validate", tmp_path / "cases", *arguments) == 0
    record = json.loads((tmp_path / "texture-3/evaluation.json").read_text())
    assert (record["slides"], record["patients"], record["misses"]) == (9, 8, [])


def test_calibration_reaches_the_grade(lab, tmp_path):
    (tmp_path / "t.csv").write_text("slide,diagnosis\n004,HSIL\n006,HSIL")
    arguments = ("--truth", tmp_path / "t.csv", "--classifier", lab / "c.json", "--out", tmp_path / "c.json")
    assert run("calibrate", lab / "results", *arguments) == 0
    assert cervipath.grade_slide(lab / "slides/004.tif", tmp_path / "c.json").grade == Grade.REVIEW
    with pytest.raises(CervipathError, match="was not graded with"):
        cervipath.calibrate(lab / "results", tmp_path / "t.csv", tmp_path / "c.json")


def scored_results(lab, folder, serious, benign):
    """Writes results that have these probabilities, and returns their table of diagnoses."""
    record, rows = json.loads(next(lab.glob("results/008*/result.json")).read_text()), ["slide,diagnosis"]
    for diagnosis, scores in (("HSIL", serious), ("normal", benign)):
        for number, score in enumerate(map(float, scores)):
            name = f"{diagnosis}-{number}"
            (folder / name).mkdir()
            changes = {"slide": name, "score": score, "suspicion": round(score, 4)}
            (folder / name / "result.json").write_text(json.dumps(record | changes))
            rows.append(f"{name},{diagnosis}")
    (folder / "t.csv").write_text("\n".join(rows))
    return folder / "t.csv"


def test_evaluation_shows_whether_probabilities_hold(lab, tmp_path, capsys):
    truth = scored_results(lab, tmp_path, [0.6, 0.7, 0.8], [0.01, 0.03, 0.5])
    assert run("evaluate", tmp_path, "--truth", truth) == 0
    assert json.loads((tmp_path / "evaluation.json").read_text())["reliability"] == [
        {"from": 0, "to": 0.05, "mean": pytest.approx(0.02), "high_grade": 0, "slides": 2},
        {"from": 0.5, "to": 0.8, "mean": pytest.approx(0.6), "high_grade": 2, "slides": 3},
        {"from": 0.8, "to": 0.95, "mean": pytest.approx(0.8), "high_grade": 1, "slides": 1},
    ]
    for shown in (capsys.readouterr().out, (tmp_path / "evaluation.html").read_text("utf-8")):
        assert re.search(r"(?s)0\.50 to 0\.80.*0\.600.*2 of 3", shown)


@pytest.mark.parametrize(("serious", "benign"), [(1.5, -0.5), (-2, -4), (5, -5), (-5, -8)])
def test_refitted_probabilities_hold_and_flag_the_same_slides(lab, tmp_path, serious, benign):
    random, before = np.random.default_rng(0), cervipath.load_classifier(lab / "c.json").calibration
    raw = from_log_odds(np.r_[random.normal(serious, 1, 20), random.normal(benign, 1, 60)])
    given = before.for_size(50).probability(raw)
    truth = scored_results(lab, tmp_path, given[:20], given[20:])
    calibrated = cervipath.calibrate(tmp_path, truth, lab / "c.json")
    calibrated.classifier.save(tmp_path / "c.json")
    after = cervipath.load_classifier(tmp_path / "c.json").calibration

    point = operating_point(given[:20].round(4).tolist(), 0.95, before.operating_point)
    chosen = replace(before, operating_point=point)
    assert after.for_size(50).least_flagged == pytest.approx(chosen.for_size(50).least_flagged, abs=1e-3)
    assert list(log_odds(raw) >= after.for_size(50).least_flagged) == list(given >= point)
    assert after.operating_point == calibrated.operating_point
    assert after.for_size(50).probability(raw).mean() == pytest.approx(20 / 80, abs=0.02)


def as_immunostain(rgb):
    amounts = np.maximum(-np.log(np.maximum(rgb, 1) / 255) @ np.linalg.inv(STAINS), 0)[..., :2]
    return (255 * np.exp(-amounts @ [[0.27, 0.57, 0.78], 0.4 * STAINS[0]])).astype(np.uint8)


@pytest.mark.parametrize("knows_its_slides", [True, False])
@pytest.mark.parametrize(
    ("alter", "pixel_size_um", "reasons"),
    [
        (as_immunostain, 1, {Reason.UNFAMILIAR_STAIN}),
        (lambda rgb: rgb[..., [1, 1, 1]], 1, {Reason.UNFAMILIAR_STAIN}),
        (lambda rgb: cv2.GaussianBlur(rgb, (0, 0), 2.5), 1, {Reason.OUT_OF_FOCUS}),
        (np.asarray, 2, {Reason.OUT_OF_FOCUS, Reason.WRONG_SCALE}),
        (np.asarray, 0.25, {Reason.WRONG_SCALE}),
    ],
)
def test_an_unfamiliar_slide_is_reviewed_with_the_reason(
    lab, alter, pixel_size_um, reasons, knows_its_slides
):
    classifier = cervipath.load_classifier(lab / "c.json")
    if not knows_its_slides:
        classifier = Classifier({**classifier.document, "cervipath": {}}, classifier.forest)
    with cervipath.open_slide(lab / "slides/005.tif") as slide:
        rgb = alter(slide.read(slide.extent(1), 1))
    result = cervipath.grade_slide(ArraySlide("odd", rgb, pixel_size_um), classifier)
    assert result.grade == Grade.REVIEW
    assert result.findings[0].reason in reasons


@pytest.mark.parametrize(
    ("old", "new", "cause"), [("HSIL", "CIN1", "none is HSIL"), ("Stroma", "Tumor", "does not know Tumor")]
)
def test_a_classifier_with_the_wrong_classes_cannot_grade(lab, tmp_path, old, new, cause):
    (tmp_path / "c.json").write_bytes((lab / "c.json").read_bytes().replace(old.encode(), new.encode()))
    with pytest.raises(CervipathError, match=cause):
        cervipath.grade_slide(lab / "slides/000.tif", tmp_path / "c.json")


def test_a_bad_slide_stops_no_other_and_twins_keep_apart(lab, tmp_path, capsys):
    for folder, source in (("a", "006.tif"), ("b", "008.tif")):
        (tmp_path / folder).mkdir()
        shutil.copy(lab / "slides" / source, tmp_path / folder / "x.tif")
    (tmp_path / "a/broken.svs").write_text("not a slide")
    assert (
        run("grade", tmp_path / "a", tmp_path / "b", "--classifier", lab / "c.json", "--out", tmp_path / "r")
        == 1
    )
    assert "Cannot read broken.svs" in capsys.readouterr().err
    grades = cervipath.load_results(tmp_path / "r").slides.set_index("slide").grade.dropna().to_dict()
    assert grades == {"a/x.tif": "HSIL", "b/x.tif": "No SIL"}


def test_grading_never_overwrites_a_summary_of_patch_scores(lab, tmp_path):
    (tmp_path / "slide").mkdir()
    for name in ("summary.csv", "slide/scores.json"):
        (tmp_path / name).write_text("kept")
    with pytest.raises(CervipathError, match="holds patch scores"):
        cervipath.grade_cohort(lab / "slides", lab / "c.json", tmp_path)
    assert (tmp_path / "summary.csv").read_text() == "kept"


def test_segment_never_overwrites_its_slide(lab, capsys):
    slide = lab / "slides/000.tif"
    before = slide.read_bytes()
    assert run("segment", slide, "--classifier", lab / "c.json", "--out", slide) == 1
    assert "is an input" in capsys.readouterr().err
    assert slide.read_bytes() == before


def test_help_loads_no_numerical_library():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "cervipath", "--help"], capture_output=True
    )
    assert b"grade" in done.stdout
    assert b"numpy" not in done.stderr
