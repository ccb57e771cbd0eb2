import sys

import pytest

from cervipath.cli.main import main


@pytest.fixture
def doctor(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("PAQUO_QUPATH_DIR", str(tmp_path))

    def run():
        with pytest.raises(SystemExit) as stopped:
            main(["doctor"])
        return stopped.value.code, {line.split()[0]: line for line in capsys.readouterr().out.splitlines()}

    return run


def test_a_missing_qupath_is_explained_and_is_no_failure(doctor):
    code, lines = doctor()
    assert code == 0
    assert "absent" in lines["QuPath"] and "PAQUO_QUPATH_DIR" in lines["QuPath"]
    assert "ok" in lines["OpenSlide"]


def test_a_library_that_does_not_load_is_one(doctor, monkeypatch):
    monkeypatch.setitem(sys.modules, "openslide", None)
    code, lines = doctor()
    assert code == 1
    assert "BROKEN" in lines["OpenSlide"]
