"""A rerun is cut short before a change to the file system, at points throughout it."""

import errno
import os
import random
import shutil
import signal
import sys
from itertools import count

import pytest

from cervipath import CervipathError, grade_cohort, load_results
from cohort_support import contents, slide, table

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="forks")

POINTS = int(os.environ.get("CERVIPATH_TEST_POINTS", 25))
NEW = {
    "1_new.png": "LSIL",
    "1_rescanned.png": "HSIL",
    "2_same.png": "No SIL",
    "1_rescanned.png (replaced)": "No SIL",
}


def grade(out):
    return grade_cohort(out.parent / "in", None, out, case_pattern=r"\d")


def run_with_fault(out, fault, point):
    """In a child. Returns its exit code, which is the number of changes made if the point was not reached."""
    if child := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    changes, code = count(), 255

    def watch(event, arguments):
        takes_space = (event == "open" and arguments[2] & os.O_CREAT) or (
            event == "os.mkdir" and not os.path.exists(arguments[0])  # noqa: PTH110
        )
        counts = takes_space or (fault == "kill" and event in ("os.rename", "os.remove", "os.rmdir"))
        if counts and next(changes) >= point:
            if fault == "kill":
                os.kill(os.getpid(), signal.SIGKILL)
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    try:
        sys.addaudithook(watch)
        grade(out)
        code = next(changes)
    except CervipathError as error:
        code = 1 if "No space left" in str(error) else 255
    finally:
        os._exit(code)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize(("fault", "code"), [("kill", -9), ("full disk", 1)])
def test_nothing_stale_shows_and_a_rerun_gives_a_clean_runs_results(tmp_path, begun, fault, code):
    slide(tmp_path / "in/1_rescanned.png"), slide(tmp_path / "in/2_same.png")
    grade(tmp_path / "earlier")
    slide(tmp_path / "in/1_rescanned.png", "HSIL", shade=1), slide(tmp_path / "in/1_new.png", "LSIL")
    grade(shutil.copytree(tmp_path / "earlier", tmp_path / "clean"))
    earlier, clean = contents(tmp_path / "earlier"), contents(tmp_path / "clean")
    changes = run_with_fault(shutil.copytree(tmp_path / "earlier", tmp_path / "whole"), fault, 10**6)
    assert 20 < changes < 255

    for point in random.Random(0).sample(range(changes), min(changes, POINTS)):
        out = shutil.copytree(tmp_path / "earlier", tmp_path / f"point {point}")
        assert run_with_fault(out, fault, point) == code, point
        shown = load_results(out).slides.dropna(subset="grade")
        # Until the run reaches a slide's folder, the earlier result stands.
        if any(path.name == "failure.json" or path.suffix == ".old" for path in out.glob("*1_res*/*")):
            assert set(zip(shown.slide, shown.grade, strict=True)) <= set(NEW.items()), point
        if (out / "cases.csv").exists() and (out / "cases.csv").read_bytes() != earlier["cases.csv"]:
            case = next(row for row in table(out / "cases.csv") if row["case"] == "1")
            assert case["status"] == "incomplete" or case["grade"] == "HSIL", point
        elif (out / "cases.csv").exists():
            assert {k: v for k, v in contents(out).items() if "/" in k} == {
                k: v for k, v in earlier.items() if "/" in k
            }
        grade(out)
        assert contents(out) == clean, point
