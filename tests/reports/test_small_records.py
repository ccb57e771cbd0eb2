from cervipath.reports.cytology.cohort import write_cell_cohort


def test_a_damaged_record_is_a_listed_failure(tmp_path):
    (tmp_path / "a").mkdir()
    (tmp_path / "a/cells.json").write_text('{"slide": "a.png", "score": "high"}')
    (slide,) = write_cell_cohort(tmp_path)
    assert slide.score is None and "is damaged (score" in slide.error
