"""Every input is read or shows as missing, every warning is kept, and no result is lost."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import openpyxl
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import cervipath
from cervipath import CervipathError, CervipathWarning, ForcedPixelSize, grade_cohort, load_results
from cervipath.cli.main import main
from cervipath.reports.grades.cohort import write_cohort
from cervipath.results.folder_names import folder_name
from cohort_support import grades, slide, table


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def workbook(**sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save("list.xlsx")
    return "list.xlsx"


def test_every_sheet_is_read_under_everyday_headings():
    slide(Path("a.png")), slide(Path("b.png"), "HSIL")
    grade_cohort(
        workbook(Mon=[("File", "Case No."), ("a.png", "A")], Tue=[("Case #", "path"), ("A", "b.png")]),
        None,
        "out",
    )
    assert [(row["case"], row["grade"]) for row in table(Path("out/cases.csv"))] == [("A", "HSIL")]
    with pytest.raises(CervipathError, match=r"sheet Tue .* no header row"):
        grade_cohort(workbook(Mon=[("path", "case"), ("a.png", "A")], Tue=[("b.png", "A")]), None, "out")


def test_a_workbook_of_very_wide_rows_is_refused():
    with pytest.raises(CervipathError, match="rows span more than"):
        grade_cohort(workbook(Wide=[{"A": "path", "XFD": "x"}] * 1000), None, "out")


@pytest.mark.parametrize(
    ("name", "kind"),
    [("a.webp", "WEBP"), ("a.jp2", "JPEG2000"), ("a.jfif", "JPEG"), ("IM01", "PNG"), ("a.scan", "TIFF")],
)
def test_an_image_is_found_whatever_its_name(name, kind):
    Path("in").mkdir()
    Image.new("RGB", (40, 30), (200, 120, 180)).save(f"in/{name}", kind)
    Path("in/notes.txt").write_text("II. Not an image")
    (found,) = cervipath.find_inputs("in", 1)
    with found.open() as image:
        assert np.abs(image.read(image.extent(1), 1) - np.array([200, 120, 180])).max() <= 3


@pytest.mark.parametrize("name", ["a.heic", "a.zarr/0", "locked/a.png"])
def test_what_cannot_be_read_leaves_its_case_incomplete(name, monkeypatch):
    slide(Path("in/sound.png"))
    Path("in", name).parent.mkdir(exist_ok=True)
    Path("in", name).write_text("pixels")
    scandir = os.scandir

    def deny(path):
        if str(path).endswith("locked"):
            raise PermissionError(13, "Permission denied")
        return scandir(path)

    monkeypatch.setattr(os, "scandir", deny)
    grade_cohort("in", None, "out", case_pattern="/(in)/")
    assert [(row["status"], row["slides"]) for row in table(Path("out/cases.csv"))] == [("incomplete", "2")]


def test_colours_as_three_planes_are_read_and_a_second_frame_is_refused():
    rgb = np.random.default_rng(0).integers(0, 255, (3, 30, 40), np.uint8)
    pixels = '<Pixels DimensionOrder="XYCZT" SizeC="3" SizeT="1" SizeZ="1" SizeX="40" SizeY="30"/>'
    schema = "http://www.openmicroscopy.org/Schemas/OME/2016-06"
    xml = f'<?xml version="1.0"?><OME xmlns="{schema}"><Image>{pixels}</Image></OME>'
    tifffile.imwrite("a.ome.tif", rgb, photometric="minisblack", description=xml, metadata=None)
    with cervipath.open_slide("a.ome.tif", 1) as image:
        assert np.array_equal(image.read(image.extent(1), 1), rgb.transpose(1, 2, 0))
    Image.fromarray(rgb[0]).save("a.png", save_all=True, append_images=[Image.fromarray(rgb[1])])
    with pytest.raises(CervipathError, match="several scenes"):
        cervipath.open_slide("a.png", 1)


@pytest.mark.parametrize(
    ("name", "grade"), [("HSIL (CIN2)", "HSIL"), ("CIN III: HSIL", "HSIL"), ("Tumor", ""), ("CIN I-II", "")]
)
def test_an_outline_is_understood_or_its_slide_is_not_graded(name, grade):
    outlines = slide(Path("a.png"), "HSIL").with_suffix(".geojson")
    outlines.write_text(outlines.read_text().replace("HSIL", name))
    (row,) = grade_cohort("a.png", None, "out")
    assert grades(Path("out")) == {"a.png": grade}
    assert grade or name in row.error


def test_a_warning_is_stored_shown_and_repeated_when_the_slide_is_skipped(begun):
    slide(Path("a.png"), pixel_size_um=2)
    for expected in (["a.png"], []):
        with pytest.warns(CervipathWarning, match="which was used, and not the 1 µm"):
            (row,) = grade_cohort("a.png", None, "out", pixel_size_um=1)
        assert begun == expected
    for name in ("summary.csv", "index.html", f"{row.folder}/report.html", f"{row.folder}/result.json"):
        assert "--pixel-size force:1" in Path("out", name).read_text("utf-8")


@pytest.mark.parametrize(
    ("stated", "given", "used"), [(0.5, 1, 0.5), (0.5, ForcedPixelSize(1), 1), (5.3, 1, 1)]
)
def test_the_user_can_overrule_a_pixel_size_and_is_told(stated, given, used):
    with (
        pytest.warns(CervipathWarning, match="states a pixel size"),
        cervipath.open_slide(slide(Path("a.png"), pixel_size_um=stated), given) as image,
    ):
        assert image.pixel_size_um == pytest.approx(used, rel=0.01)


def test_the_command_line_overrules_too(capsys):
    slide(Path("a.png"), pixel_size_um=2)
    for size, used in (("1", 2), ("force:1", 1)):
        with pytest.raises(SystemExit):
            main(["grade", "a.png", "--outlines", "--out", "out", "--pixel-size", size])
        record = json.loads(Path("out", folder_name("a.png"), "result.json").read_bytes())
        assert record["image"]["pixel_width_um"] == pytest.approx(used)
        assert "states a pixel size" in capsys.readouterr().err


@pytest.mark.parametrize("name", ["summary.csv", "cases.csv"])
def test_a_manifest_is_never_overwritten(name):
    slide(Path("a.png"))
    Path(name).write_text("path,case\na.png,A")
    with pytest.raises(CervipathError, match="would be overwritten"):
        grade_cohort(name, None, ".")
    assert Path(name).read_text() == "path,case\na.png,A"


def test_a_table_that_excel_holds_open_stops_nothing(monkeypatch):
    grade_cohort(slide(Path("a.png")), None, "out")

    def locked(original, at):
        def call(*paths, **options):
            if Path(paths[at]).name == "summary.csv":
                raise PermissionError(13, "The file is in use")
            return original(*paths, **options)

        return call

    with monkeypatch.context() as excel, pytest.warns(CervipathWarning, match="open in another program"):
        excel.setattr(os, "replace", locked(os.replace, 1))
        excel.setattr(os, "unlink", locked(os.unlink, 0))
        assert grade_cohort(slide(Path("b.png"), "HSIL"), None, "out")[0].grade == "HSIL"
    assert len(table(Path("out/summary.new.csv"))) == 2
    grade_cohort("b.png", None, "out")
    assert [each.name for each in Path("out").glob("summary*")] == ["summary.csv"]


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("graded")
    grade_cohort(slide(folder / "a.png", "HSIL"), None, folder / "out")
    return folder / "out"


@given(data=st.data(), value=st.sampled_from([None, "text", [], {}, [1], -1, True]))
def test_a_damaged_result_is_listed_and_stops_nothing(graded, tmp_path_factory, data, value):
    out = shutil.copytree(graded, tmp_path_factory.mktemp("damaged") / "out")
    file = next(out.glob("*/result.json"))
    record = json.loads(file.read_bytes())
    part = data.draw(
        st.sampled_from([record, record, record["findings"][0], record["provenance"], record["profiles"][0]])
    )
    part[data.draw(st.sampled_from(sorted(part)))] = value
    file.write_text(json.dumps(record))
    (row,) = write_cohort(out)
    assert (row.grade == "HSIL") != (row.error is not None)
    assert len(load_results(out).slides) == 1


@pytest.mark.parametrize(
    "fault", ["_CacheLocator.ensure_cache_path", "IndexDataCacheFile.save", "IndexDataCacheFile.load"]
)
def test_a_numba_cache_that_cannot_be_used_costs_only_time(fault):
    code = f"""
from numba.core import caching
def fail(*arguments): raise OSError(28, "No space left on device")
caching.{fault} = fail
import numpy as np
from cervipath.slides.slide import ArraySlide
slide = ArraySlide("a", np.full((8, 8, 3), 7, np.uint8), 1)
print(slide.read(slide.extent(2), 2).mean())
"""
    done = subprocess.run(
        [sys.executable, "-c", code],
        env=os.environ | {"NUMBA_CACHE_DIR": "cache"},
        capture_output=True,
        text=True,
    )
    assert done.stdout == "7.0\n", done.stderr
