import pytest

from cervipath.domain.names import digest, fingerprint
from cervipath.evaluation.truth import read_truth
from cervipath.workflows.evaluating import join_diagnoses


def evaluated(tmp_path, trained, graded, rows):
    """Each row is a slide and its patient. An unrelated slide keeps the evaluation from being empty."""
    (tmp_path / "t.csv").write_text(
        "\n".join(["diagnosis,slide,patient", *(f"HSIL,{r}" for r in [*rows, "z,z"])])
    )
    record = {"grade": "HSIL", "score": 1, "suspicion": 1, "provenance": {"training_slides": trained}}
    record["provenance"] |= {
        "classifier_name": "lab.json",
        "classifier_sha256": "5e" * 32,
        "synthetic": False,
    }
    record |= {"area_mm2": {"LSIL": 0, "Exocervical mucosa": 0}, "settings": {}}
    return join_diagnoses(
        {name: record | {"slide": name} for name in [*graded, "z"]}, read_truth(tmp_path / "t.csv")
    )


CASE_FOLDERS = ["P1/HE.svs", "P2/HE.svs", "P2/deeper.svs", "P3/HE.svs"]
ENTRIES = ["x.svs (entry 1)", "x.svs (entry 2)"]


@pytest.mark.parametrize(
    ("trained", "graded", "counted"),
    [
        ("P1/HE.svs", CASE_FOLDERS, CASE_FOLDERS[1:]),
        ("scans/P2/he.ndpi", CASE_FOLDERS, ["P1/HE.svs", "P3/HE.svs"]),
        ("HE.svs", CASE_FOLDERS, []),
        ("copies/HE.svs", CASE_FOLDERS, []),
        (ENTRIES[0], ENTRIES, ENTRIES[1:]),
        ("x.svs", ENTRIES, []),
        (ENTRIES[0], ["a/x.svs", "b/x.svs"], []),
    ],
)
def test_a_namesake_of_a_training_slide_counts_only_if_it_is_surely_another(
    tmp_path, trained, graded, counted
):
    rows = [f"{name},{name.partition('/')[0]}" for name in graded]
    evaluation = evaluated(tmp_path, [fingerprint(trained)], graded, rows)
    assert [pair.slide for pair in evaluation.pairs] == [*counted, "z"]


def test_a_first_releases_fingerprint_of_a_numbered_entry_is_known(tmp_path):
    evaluation = evaluated(tmp_path, [digest(ENTRIES[0])], ENTRIES, [f"{name},{name}" for name in ENTRIES])
    assert (evaluation.left_out, evaluation.cautions) == ({"Training slides": ENTRIES[:1]}, [])


def test_a_row_or_training_slide_is_not_hidden_by_a_slide_of_the_same_name(tmp_path):
    evaluation = evaluated(
        tmp_path, [fingerprint("2023/a")], ["2025/b.svs"], ["2024/b,1", "2025/b,2", "2024/a,3"]
    )
    assert evaluation.left_out == {"Rows of the table with no result": ["2024/b (line 2)", "2024/a (line 4)"]}
    assert "1 training slides are not in the table" in evaluation.cautions[0]
