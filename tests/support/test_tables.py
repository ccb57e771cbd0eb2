import openpyxl
import pytest

from cervipath import CervipathError
from cervipath.support.tables import read_table

COLUMNS = {"slide": ["name"], "diagnosis": []}
EXPECTED = [{"slide": "007", "diagnosis": "CIN 2"}, {"slide": "é, b", "diagnosis": ""}]


@pytest.mark.parametrize(
    "text",
    [
        'slide,diagnosis\n007,CIN 2\n"é, b",\n',
        "\ufeffLab audit, 2026\r\n\r\nName;Age;Diagnosis \r\n007;41,5; CIN 2\r\n;;\r\né, b\r\n",
        "sep=\t\nDIAGNOSIS\tSlide\nCIN 2\t007\n\té, b",
    ],
)
def test_text_as_people_save_it(tmp_path, text):
    (tmp_path / "t.csv").write_bytes(text.encode())
    assert [row.cells for row in read_table(tmp_path / "t.csv", COLUMNS)] == EXPECTED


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
        (b"slide,diagnosis\n\xe9,LSIL", "Save it as CSV UTF-8"),
    ],
)
def test_what_is_ambiguous_is_named(tmp_path, content, cause):
    (tmp_path / "t.csv").write_bytes(content)
    with pytest.raises(CervipathError, match=cause):
        read_table(tmp_path / "t.csv", COLUMNS)
