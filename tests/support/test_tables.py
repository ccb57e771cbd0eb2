import zipfile

import openpyxl
import pytest

from cervipath import CervipathError
from cervipath.support.tables import read_table, write_table

COLUMNS = {"slide": ["name"], "diagnosis": []}
EXPECTED = [{"slide": "007", "diagnosis": "CIN 2"}, {"slide": "é, b", "diagnosis": ""}]


@pytest.mark.parametrize(
    "text",
    [
        'slide,diagnosis\n007,CIN 2\n"é, b",\n',
        "\ufeffLab audit, 2026\r\n\r\nName;Age;Diagnosis \r\n007;41,5; CIN 2\r\n;;\r\né, b\r\n",
        "sep=\t\nDIAGNOSIS\tSlide\nCIN 2\t007\n\té, b",
        'slide,diagnosis\n="007",CIN\xa02\0\n\ufeffslide,diagnosis\n"é, b\u200b",\n',
    ],
)
def test_text_as_people_save_it(tmp_path, text):
    (tmp_path / "t.csv").write_bytes(text.encode())
    assert [row.cells for row in read_table(tmp_path / "t.csv", COLUMNS)] == EXPECTED


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-8-sig", "utf-8"])
def test_each_encoding_that_excel_saves(tmp_path, encoding):
    (tmp_path / "t.txt").write_bytes('slide\tdiagnosis\r\n007\tCIN 2\r\n"é, b"\t\r\n'.encode(encoding))
    assert [row.cells for row in read_table(tmp_path / "t.txt", COLUMNS)] == EXPECTED


def test_a_workbook_with_a_cover_sheet_and_padded_numbers(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet()
    for row in (["Audit"], [], ["Slide", "Diagnosis"], [7, "CIN 2"], [], ["é, b"]):
        sheet.append(row)
    sheet["A4"].number_format = "000"
    book.save(tmp_path / "t.XLSX")
    assert read_table(tmp_path / "t.XLSX", COLUMNS) == list(zip((4, 6), EXPECTED, strict=True))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"a,b\n1,2", "no header row with the columns slide, diagnosis"),
        (b"slide,diagnosis,Diagnosis\n", "two columns headed diagnosis"),
        (b"slide,diagnosis\na,LSIL, HSIL", "Line 2 .* more cells"),
        (b'slide,diagnosis,note\na,LSIL,"see\nb,HSIL,\n', "Line 2 .* quote that is never closed"),
    ],
)
def test_what_is_ambiguous_is_named(tmp_path, content, cause):
    (tmp_path / "t.csv").write_bytes(content)
    with pytest.raises(CervipathError, match=cause):
        read_table(tmp_path / "t.csv", COLUMNS)


@pytest.mark.parametrize("text", ["Slide;\nSlide;Case\na;1\n", "Slide\n\nslide,case\na,1\n"])
def test_a_title_that_reads_like_a_heading_is_not_the_header(tmp_path, text):
    (tmp_path / "t.csv").write_text(text)
    [row] = read_table(tmp_path / "t.csv", {"slide": []}, {"case": []})
    assert row.cells == {"slide": "a", "case": "1"}


def test_one_column_with_a_trailing_separator(tmp_path):
    (tmp_path / "t.csv").write_text("slide;\na.svs;\n")
    assert read_table(tmp_path / "t.csv", {"slide": []})[0].cells == {"slide": "a.svs"}


def test_a_workbook_that_misstates_its_size_loses_no_rows(tmp_path):
    book = openpyxl.Workbook()
    for row in (["Slide", "Diagnosis"], ["a", "LSIL", "a remark"], [24.1, "HSIL"]):
        book.active.append(row)
    book.active["A3"].number_format = "0.00"
    book.save(tmp_path / "sound.xlsx")
    with (
        zipfile.ZipFile(tmp_path / "sound.xlsx") as sound,
        zipfile.ZipFile(tmp_path / "t.xlsx", "w") as wrong,
    ):
        for name in sound.namelist():
            wrong.writestr(name, sound.read(name).replace(b'ref="A1:C3"', b'ref="A1:B2"'))
    assert [row.cells["slide"] for row in read_table(tmp_path / "t.xlsx", COLUMNS)] == ["a", "24.10"]


def test_names_that_look_like_formulas_are_written_as_text_and_read_back(tmp_path):
    names = ["=1+1", "-2.svs", "@a", "'tis"]
    write_table(tmp_path / "t.csv", ["slide"], [[name] for name in names])
    assert (tmp_path / "t.csv").read_text().split() == ["slide", "'=1+1", "'-2.svs", "'@a", "'tis"]
    assert [row.cells["slide"] for row in read_table(tmp_path / "t.csv", {"slide": []})] == names
