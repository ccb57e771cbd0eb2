import json
import os
import shutil
import zlib

import pytest
from PIL import Image

from cervipath import (
    CervipathError,
    CervipathWarning,
    Grade,
    grade_cohort,
    load_results,
    predict_patch_cohort,
    train_classifier,
)
from cervipath.phantom.biopsy import make_biopsy
from cervipath.reports.grades.slide_folder import SLIDE_FILES
from cervipath.results.folder_names import folder_name
from cervipath.review.old_formats import decisions_digest
from cervipath.workflows.running import slide_in_run
from cohort_support import blanks, contents, grades, run_toy, slide, table, tries
from patch_support import brightness_model

REVIEW = {
    "grade": "HSIL",
    "automatic_grade": "No SIL",
    "reviewer": "Dr A",
    "time": "2026-03-01T09:30Z",
    "comment": "",
}


@pytest.fixture
def study(tmp_path, begun, monkeypatch):
    """The working folder, with `a.png` and `b.png` graded from `in` into `out`."""
    slide(tmp_path / "study/in/a.png"), slide(tmp_path / "study/in/b.png", "LSIL")
    monkeypatch.chdir(tmp_path / "study")
    grade_cohort("in", None, "out")
    return tmp_path / "study"


def folder_of_a(study):
    return study / "out" / folder_name("a.png")


def test_a_finished_folder_is_left_as_it_is(study, begun):
    before = contents(study / "out")
    (study / "in/a.png").touch()
    assert [row.grade for row in grade_cohort("in", None, "out")] == ["LSIL", "No SIL"]
    assert (begun, contents(study / "out")) == ([], before)


def test_new_bytes_are_noticed_though_size_and_date_are_the_same(study, begun):
    before = (study / "in/a.png").stat()
    os.utime(slide(study / "in/a.png", shade=1), ns=(before.st_atime_ns, before.st_mtime_ns))
    assert (study / "in/a.png").stat().st_size == before.st_size
    grade_cohort("in", None, "out")
    assert begun == ["a.png"]


def test_a_change_to_any_file_of_a_slide_is_noticed(tmp_path, begun):
    (tmp_path / "scan.mrxs").write_text("index")
    for data in ("first", "first", "other"):
        (blanks(tmp_path / "scan") / "Data0001.dat").write_text(data)
        run_toy(tmp_path / "scan.mrxs", tmp_path / "out")
    assert len(tries(tmp_path, "scan")) == 2


def test_new_outlines_pixel_size_or_version_are_noticed(study, begun, monkeypatch):
    slide(study / "in/a.png", "HSIL")
    assert (grade_cohort("in", None, "out")[0].grade, begun) == ("HSIL", ["a.png"])
    grade_cohort("in", None, "out", pixel_size_um=2)
    assert begun == ["a.png", "b.png"]
    monkeypatch.setattr(slide_in_run, "__version__", "99")
    grade_cohort("in", None, "out", pixel_size_um=2)
    assert begun == ["a.png", "b.png"]


def test_another_classifier_is_noticed(study, begun):
    make_biopsy(Grade.HSIL, seed=1, length_um=800).save(study / "training.tif", 1, annotated=True)
    first = train_classifier(study / "training.tif", features="paper")
    with pytest.raises(CervipathError, match="holds a grade from outlines"):
        grade_cohort("in", first, "out")
    for classifier, expected in (
        (first, ["a.png"]),
        (first, []),
        (first.with_notes(operating_point=0.2), ["a.png"]),
    ):
        classifier.save(study / "c.json")
        (row,) = grade_cohort(slide(study / "in/a.png", pixel_size_um=1), "c.json", "by classifier")
        assert (row.classifier_sha256, begun) == (classifier.sha256, expected)


@pytest.mark.parametrize("name", sorted({*SLIDE_FILES, "receipt.json"} - {"drawn.geojson"}))
@pytest.mark.parametrize("damage", [os.unlink, lambda path: path.write_bytes(path.read_bytes()[:-1] + b"?")])
def test_a_missing_or_damaged_output_is_made_again(study, begun, name, damage):
    before = contents(study / "out")
    damage(folder_of_a(study) / name)
    grade_cohort("in", None, "out")
    assert (begun, contents(study / "out")) == (["a.png"], before)


def test_a_failed_rerun_shows_no_grade_and_loses_nothing(study, begun):
    (folder_of_a(study) / "review.json").write_text(json.dumps({"decisions": [REVIEW]}))
    grade_cohort("in", None, "out")
    before, scan = contents(study / "out"), (study / "in/a.png").read_bytes()
    assert "Diagnosis</b>, by Dr A" in (folder_of_a(study) / "report.html").read_text("utf-8")

    (study / "in/a.png").write_bytes(scan[:100])
    failed = grade_cohort("in", None, "out")[0]
    assert (failed.grade, failed.reviewed_grade, "a.png" in failed.error) == (None, "HSIL", True)
    assert not any((folder_of_a(study) / name).exists() for name in SLIDE_FILES)
    assert load_results("out").slides.grade.isna().tolist() == [True, False]

    (study / "in/a.png").write_bytes(scan)
    grade_cohort("in", None, "out")
    assert (begun, contents(study / "out")) == ([], before)


@pytest.mark.parametrize("has_receipt", [True, False])
def test_a_replaced_image_keeps_its_result_and_its_review(study, has_receipt):
    (folder_of_a(study) / "review.json").write_text(json.dumps({"decisions": [REVIEW]}))
    grade_cohort("in", None, "out")
    slide(study / "in/a.png", "LSIL", shade=1)
    if not has_receipt:
        (folder_of_a(study) / "receipt.json").unlink()
        Image.open(study / "in/a.png").rotate(180).save(study / "in/a.png", dpi=(6350, 6350))
    for _ in range(2):
        with pytest.warns(CervipathWarning, match="has replaced another image, which was No SIL"):
            grade_cohort("in", None, "out")
        rows = {row["slide"]: row for row in table(study / "out/summary.csv")}
        assert {name: row["reviewed_grade"] for name, row in rows.items()} == {
            "a.png (replaced)": "HSIL",
            "a.png": "",
            "b.png": "",
        }
    assert (rows["a.png (replaced)"]["grade"], "has replaced" in rows["a.png"]["warnings"]) == (
        "No SIL",
        True,
    )
    reports = [
        (study / "out" / rows[name]["folder"] / "report.html").read_text("utf-8")
        for name in ("a.png", "a.png (replaced)")
    ]
    assert ["Dr A" in each for each in reports] == [False, True]


def test_a_receipt_has_the_fingerprint_that_the_extension_makes(study):
    image = (study / "in/a.png").read_bytes()
    starts = ((len(image) - 4096) * index // 7 for index in range(8))
    checksum = zlib.crc32(b"".join(image[start : start + 4096] for start in starts))
    receipt = json.loads((folder_of_a(study) / "receipt.json").read_text())
    assert receipt["sample"] == f"{len(image)}:{checksum} "


def test_a_stored_review_of_an_earlier_scan_stays_flagged_until_it_is_renewed(study):
    review, receipt = folder_of_a(study) / "review.json", folder_of_a(study) / "receipt.json"
    review.write_text(json.dumps({"decisions": [REVIEW]}))
    digest = decisions_digest({"decisions": [REVIEW]})
    receipt.write_text(json.dumps(json.loads(receipt.read_text()) | {"outdated_review": digest}))
    for decisions, is_flagged in (([REVIEW], True), ([REVIEW, REVIEW], False)):
        review.write_text(json.dumps({"decisions": decisions}))
        row = next(each for each in grade_cohort("in", None, "out") if each.slide == "a.png")
        assert (row.rescanned_since_review, row.diagnosis is None) == (is_flagged, is_flagged)
        assert ("an earlier scan" in (folder_of_a(study) / "report.html").read_text("utf-8")) is is_flagged


def test_a_renamed_slide_that_is_still_listed_under_its_old_name_is_pointed_out(study):
    for suffix in (".png", ".geojson"):
        (study / f"in/b{suffix}").rename(study / f"in/c{suffix}")
    with pytest.warns(CervipathWarning, match=f"b.png seems to be c.png now.*{folder_name('b.png')}"):
        grade_cohort("in/c.png", None, "out")


@pytest.mark.parametrize("transfer", [shutil.copytree, shutil.move])
def test_slides_that_were_moved_or_copied_keep_their_results(study, begun, transfer):
    transfer("in", "archive")
    grade_cohort("archive", None, "out")
    assert begun == []
    slide(study / "archive/a.png", "HSIL", shade=1)
    grade_cohort("archive", None, "out")
    assert grades(study / "out") == {"a.png": "HSIL", "b.png": "LSIL", "a.png (replaced)": "No SIL"}


def test_a_study_moved_whole_knows_its_rescanned_slide(study, begun):
    moved = shutil.copytree(study, study.with_name("moved"))
    slide(moved / "in/a.png", "HSIL", shade=1)
    grade_cohort(moved / "in", None, moved / "out")
    assert (begun, grades(moved / "out")) == (
        ["a.png"],
        {"a.png": "HSIL", "b.png": "LSIL", "a.png (replaced)": "No SIL"},
    )


@pytest.mark.parametrize("archived", [False, True])
def test_another_slide_of_the_same_name_gets_its_own_folder(study, begun, archived):
    slide(study / "week 2/a.png", "HSIL", shade=1)
    if archived:
        shutil.move("in", "archive")
    assert [row.slide for row in grade_cohort("week 2", None, "out")] == ["week 2/a.png"]
    grade_cohort(["week 2", "archive" if archived else "in"], None, "out")
    assert begun == []
    assert grades(study / "out") == {"week 2/a.png": "HSIL", "b.png": "LSIL", "a.png": "No SIL"}


def test_a_path_used_again_for_another_case_is_another_slide(study, begun):
    for case, grade, shade in (("typo", "No SIL", 0), ("1", "No SIL", 0), ("2", "HSIL", 1), ("2", "HSIL", 1)):
        slide(study / "in/a.png", grade, shade)
        (study / "list.csv").write_text(f"slide,case\nin/a.png,{case}")
        grade_cohort("list.csv", None, "out")
    cases = {row["case"]: row["grade"] for row in table(study / "out/cases.csv")}
    assert (begun, cases) == ([], {"2": "HSIL", "": "LSIL", "1": "No SIL"})


def test_folders_without_receipts_are_listed_and_graded_again_in_place(study, begun):
    for receipt in study.glob("out/*/receipt.json"):
        receipt.unlink()
    (folder_of_a(study) / "review.json").write_text(json.dumps({"decisions": [REVIEW]}))
    assert [row.reviewed_grade for row in grade_cohort("in/a.png", None, "out")] == ["HSIL"]
    assert (begun, grades(study / "out")) == (["a.png"], {"a.png": "No SIL", "b.png": "LSIL"})


def test_patch_scores_add_up_over_runs_and_follow_the_model(study, begun):
    model = brightness_model(study / "model.onnx")
    with pytest.raises(CervipathError, match="holds grades"):
        predict_patch_cohort("in", model, "out")
    for inputs, expected in (("in/a.png", ["a.png"]), ("in", ["b.png"]), ("in/b.png", [])):
        predict_patch_cohort(inputs, model, "scores", patient_pattern="png")
        assert begun == expected
    assert [(row["patient"], row["slides"]) for row in table(study / "scores/patients.csv")] == [("png", "2")]
    with pytest.raises(CervipathError, match="There are patch scores"):
        load_results("scores")
    predict_patch_cohort("in/a.png", brightness_model(model, threshold=0.3), "scores")
    assert begun == ["a.png"]
    assert "Another model scored 1 of" in (study / "scores/index.html").read_text("utf-8")
