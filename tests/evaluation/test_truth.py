from cervipath.evaluation.truth import match_rows, read_truth


def test_slides_of_one_name_are_matched_by_their_folders(tmp_path):
    rows = [r"D:\scans\2024\a.svs;HSIL", r"D:\scans\2025\A.svs;LSIL", "2024/b.svs;HSIL", "c;normal"]
    (tmp_path / "t.csv").write_text("\n".join(["Histology", "File;Diagnosis", *rows]))
    names = ["2024/a.svs", "2025/a.svs", "2025/b.svs", "2025/c.svs"]
    matched = match_rows(names, read_truth(tmp_path / "t.csv"))
    assert {name: case.diagnosis for name, case in matched.items()} == {
        "2024/a.svs": "HSIL",
        "2025/a.svs": "LSIL",
        "2025/c.svs": "Normal",
    }
