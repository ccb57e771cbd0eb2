import os
import stat
import sys

import pytest

from cervipath import grade_cohort
from cohort_support import slide


@pytest.mark.skipif(sys.platform == "win32", reason="modes")
def test_colleagues_may_read_every_result(tmp_path):
    before = os.umask(0o022)
    try:
        grade_cohort(slide(tmp_path / "a.png"), None, tmp_path / "out", workers=1)
    finally:
        os.umask(before)
    made = list((tmp_path / "out").rglob("[!.]*"))
    assert len(made) > 5 and all(each.stat().st_mode & stat.S_IROTH for each in made)
