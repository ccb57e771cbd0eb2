import json
import shutil

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cervipath import (
    CervipathError,
    CervipathWarning,
    grade_cohort,
    load_results,
    predict_patch_cohort,
)
from cervipath.cli.main import main
from cervipath.domain.sign_out import TERM_OF_GRADE
from cervipath.reports.grades.cases import gather_cases
from cervipath.reports.grades.summary import SummaryRow
from cervipath.review.slide import URGENCY
from cervipath.slides.cases import find_cases
from cervipath.slides.inputs import find_inputs
from cervipath.slides.manifest import read_manifest
from cohort_support import blanks, slide, table
from patch_support import brightness_model
from report_support import listed


def cases(out):
    return [(row["case"], row["grade"], row["status"]) for row in table(out / "cases.csv")]


def test_a_manifest_gives_cases_and_a_missing_slide_leaves_its_case_incomplete(tmp_path, begun, capsys):
    for name, grade in {
        "a": "HSIL",
        "b": "No SIL",
        "c": "No SIL",
        "block/d": "LSIL",
        "block/e": "No SIL",
    }.items():
        slide(tmp_path / f"scans é/{name}.png", grade)
    rows = ["Week 12;", "Case ID;File", "007;scans é/b.png", "007;scans é\\a.png", ";", "7;scans é/c.png"]
    rows += ["7;scans é/lost.png", "=<b>;scans é/block"]
    (tmp_path / "list.CSV").write_text("\r\n".join(rows), encoding="utf-8-sig")
    command, out = ["grade", f"{tmp_path}/list.CSV", "--outlines", f"--out={tmp_path}/out"], tmp_path / "out"
    with pytest.raises(SystemExit, match="1"):
        main(command)
    assert "lost.png. Check the path" in capsys.readouterr().err
    assert cases(out) == [
        ("007", "HSIL", "complete"),
        ("7", "No SIL", "incomplete"),
        ("'=<b>", "LSIL", "complete"),
    ]
    assert load_results(out).cases["case"].tolist() == ["007", "7", "=<b>"]
    assert "=<b>" not in (out / "index.html").read_text("utf-8")

    slide(tmp_path / "scans é/lost.png", "LSIL")
    with pytest.raises(SystemExit, match="0"):
        main(command)
    assert (begun, ("7", "LSIL", "complete") in cases(out)) == (["lost.png"], True)


def test_a_row_taken_out_of_a_manifest_stays_until_its_folder_is_deleted(tmp_path, begun):
    slide(tmp_path / "a.png")
    (tmp_path / "list.csv").write_text("slide,case\ntypo.png,1")
    (typo,) = grade_cohort(tmp_path / "list.csv", None, tmp_path / "out")
    (tmp_path / "list.csv").write_text("slide,case\na.png,1")
    with pytest.warns(CervipathWarning, match=f"typo.png.*{typo.folder}"):
        grade_cohort(tmp_path / "list.csv", None, tmp_path / "out")
    assert cases(tmp_path / "out") == [("1", "No SIL", "incomplete")]
    shutil.rmtree(tmp_path / "out" / typo.folder)
    grade_cohort(tmp_path / "list.csv", None, tmp_path / "out")
    assert cases(tmp_path / "out") == [("1", "No SIL", "complete")]


def test_a_slide_in_a_foreign_format_leaves_its_case_incomplete(tmp_path, begun):
    slide(tmp_path / "in/1_a.png").with_name("1_b.kfb").write_text("a scan")
    grade_cohort(tmp_path / "in", None, tmp_path / "out", case_pattern=r"\d")
    assert cases(tmp_path / "out") == [("1", "No SIL", "incomplete")]
    with pytest.warns(CervipathWarning, match=r"If 1_b\.kfb is no longer expected"):
        grade_cohort(tmp_path / "in/1_a.png", None, tmp_path / "out")


def test_a_cases_empty_folder_counts_as_a_missing_slide(tmp_path):
    (blanks(tmp_path / "block").with_name("list.csv")).write_text("slide,case\nblock,1")
    grade_cohort(tmp_path / "list.csv", None, tmp_path / "out")
    assert cases(tmp_path / "out") == [("1", "", "incomplete")]


def test_a_users_table_is_not_overwritten_but_a_damaged_one_of_ours_is(tmp_path, begun):
    slide(tmp_path / "a.png")
    manifest = tmp_path / "cases.csv"
    manifest.write_text("slide,case\na.png,1")
    with pytest.raises(CervipathError, match=r"cases\.csv would be overwritten"):
        grade_cohort(manifest, None, tmp_path)
    grade_cohort(tmp_path / "a.png", None, tmp_path)
    manifest = manifest.rename(tmp_path / "list.csv")
    for _ in range(2):
        grade_cohort(manifest, None, tmp_path)
        assert cases(tmp_path) == [("1", "No SIL", "complete")]
        (tmp_path / "cases.csv").write_text("")


def test_a_patient_with_an_unscored_slide_comes_first(tmp_path, begun):
    slide(tmp_path / "dark.png", shade=90), slide(tmp_path / "pale.png")
    (tmp_path / "list.csv").write_text("slide,patient\ndark.png,1\npale.png,2\nlost.png,2")
    predict_patch_cohort(tmp_path / "list.csv", brightness_model(tmp_path / "m.onnx"), tmp_path / "out")
    first, second = table(tmp_path / "out/patients.csv")
    assert (first["patient"], first["failed"], float(first["score"]) < float(second["score"])) == (
        "2",
        "1",
        True,
    )


def test_a_case_adds_up_over_runs_and_a_slide_without_one_is_not_hidden(tmp_path, begun):
    (
        slide(tmp_path / "1/b24_A.png"),
        slide(tmp_path / "2/B24_B.png", "LSIL"),
        slide(tmp_path / "2/odd.png", "HSIL"),
    )
    grade_cohort(tmp_path / "1", None, tmp_path / "out", case_pattern="(.*)_")
    with pytest.warns(CervipathWarning, match=r"No case .* 1 of 2 slides \(odd.png\)"):
        grade_cohort(tmp_path / "2", None, tmp_path / "out", case_pattern="(.*)_")
    grade_cohort(tmp_path / "1", None, tmp_path / "out")
    assert cases(tmp_path / "out") == [("", "HSIL", "complete"), ("B24", "LSIL", "incomplete")]


@pytest.mark.parametrize(
    ("pattern", "case"),
    [(r"^([^_]+)_", "024-1"), (r"\d+", "024"), (r"(\d+)-(?P<case>\d)", "1"), (r"([^/]+)/[^/]+$", "P 9")],
)
def test_a_pattern_finds_the_case(tmp_path, pattern, case):
    assert find_cases(find_inputs(blanks(tmp_path / "P 9", "024-1_A")), pattern=pattern) == {
        "024-1_A.png": case
    }


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"pattern": "*_"}, "not a regular"),
        ({"pattern": "x"}, "No slide matches"),
        ({"key": "Block"}, "No slide has"),
    ],
)
def test_a_way_to_find_cases_that_finds_none_is_refused(tmp_path, options, cause):
    with pytest.raises(CervipathError, match=cause):
        find_cases(find_inputs(blanks(tmp_path, "a")), **options)


def test_folders_of_links_give_the_names_and_cases(tmp_path):
    blanks(tmp_path / "archive", "17", "18")
    for case, scan in (("P1", "17"), ("P2", "18")):
        (tmp_path / "cases" / case).mkdir(parents=True)
        (tmp_path / "cases" / case / "HE.png").symlink_to(tmp_path / "archive" / f"{scan}.png")
    found = find_cases(find_inputs(tmp_path / "cases"), pattern="([^/]+)/[^/]+$")
    assert found == {"P1/HE.png": "P1", "P2/HE.png": "P2"}


def test_a_projects_metadata_gives_cases_and_its_pixel_size_is_watched(tmp_path, begun):
    model = brightness_model(tmp_path / "model.onnx")
    for size, expected in ((1, ["Biopsy"]), (1, []), (2, ["Biopsy"])):
        calibration = {side: {"value": size, "unit": "µm"} for side in ("pixelWidth", "pixelHeight")}
        builder = {
            "builderType": "uri",
            "uri": slide(tmp_path / "a.png").as_uri(),
            "metadata": {"pixelCalibration": calibration},
        }
        entry = {
            "entryID": 1,
            "imageName": "Biopsy",
            "serverBuilder": builder,
            "metadata": {"Patient": "01", "CASE": "02", "Block": "03"},
        }
        (tmp_path / "p.qpproj").write_text(json.dumps({"lastID": 1, "images": [entry]}))
        (scored,) = predict_patch_cohort(tmp_path / "p.qpproj", model, tmp_path / "out")
        assert (scored.patient, scored.error, begun) == ("01", None, expected)
    images = find_inputs(tmp_path / "p.qpproj")
    assert (find_cases(images), find_cases(images, "block")) == ({"Biopsy": "02"}, {"Biopsy": "03"})


def test_a_manifest_names_a_key_and_pixel_sizes_for_slides_that_a_folder_holds_too(tmp_path):
    (blanks(tmp_path, "a", "b") / "list.tsv").write_text("path\tLab no.\tmpp\na.png\t01\t0,25\nb.png\t02\t")
    images = find_inputs([tmp_path, tmp_path / "list.tsv"], 2, key="lab no")
    assert [each.pixel_size_um for each in images] == [0.25, 2]
    assert find_cases(images, "lab no") == {"a.png": "01", "b.png": "02"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("slide,case\n", "lists no slides"),
        ("slide,case\n,1", "Line 2 .* names no slide"),
        ("slide,case\na.png,1\n./a.png,2", "two cases"),
        ("slide,mpp\na.png,40x", "Line 2 .* '40x'"),
        ("a.png\nb.png", "no header row"),
    ],
)
def test_a_faulty_manifest_is_refused(tmp_path, text, cause):
    (tmp_path / "list.csv").write_text(text)
    with pytest.raises(CervipathError, match=cause):
        find_inputs(tmp_path / "list.csv")


@given(st.lists(st.tuples(st.sampled_from(URGENCY), st.sampled_from(URGENCY)), min_size=1, max_size=4))
def test_a_case_is_no_better_than_any_of_its_slides_or_reviews(pairs):
    rows = [
        SummaryRow(str(n), a, reviewed_grade=b, diagnosis=b and TERM_OF_GRADE[b].name, case="1")
        for n, (a, b) in enumerate(pairs)
    ]
    case = gather_cases(listed(rows))[0].row
    seen = {grade for pair in pairs for grade in pair}
    assert case.grade == next(
        (g for g in ("HSIL", "Review", "LSIL", "No SIL", "Insufficient") if g in seen), None
    )
    assert case.reviewed_grade is None or all(reviewed for _, reviewed in pairs)
    assert (case.status == "complete") == all(automatic for automatic, _ in pairs)


def test_a_merged_cell_holds_for_its_rows_and_a_blank_one_leaves_no_case_complete(tmp_path, begun):
    slide(tmp_path / "a.png", "No SIL"), slide(tmp_path / "b.png", "HSIL")
    book = openpyxl.Workbook()
    for row in ["Week 12"], ["Slide", "Case", "Note"], [None, None, "(free)"], ["a.png", "B1"], ["b.png"]:
        book.active.append(row)
    for cells in "A1:C1", "A2:A3", "B2:B3":
        book.active.merge_cells(cells)
    book.save(tmp_path / "blank.xlsx")
    book.active.merge_cells("B4:B5")
    book.save(tmp_path / "merged.xlsx")
    grade_cohort(tmp_path / "merged.xlsx", None, tmp_path / "merged")
    assert cases(tmp_path / "merged") == [("B1", "HSIL", "complete")]
    with pytest.warns(CervipathWarning, match="No case was found"):
        grade_cohort(tmp_path / "blank.xlsx", None, tmp_path / "blank")
    assert ("B1", "No SIL", "incomplete") in cases(tmp_path / "blank")
    assert "A slide has no case" in (tmp_path / "blank/index.html").read_text("utf-8")


@pytest.mark.parametrize("heading", ["Pixel size (µm/px)", "Pixel size (μm/px)", "um/px"])
def test_a_pixel_size_with_its_unit_is_read(tmp_path, heading):
    (tmp_path / "list.csv").write_text(f"slide,{heading}\na.png,0.25", "utf-8")
    assert read_manifest(tmp_path / "list.csv")[0].pixel_size_um == 0.25
