import os
import subprocess
import sys

import pytest

from cervipath import CervipathError, CervipathWarning, grade_cohort
from cervipath.support import machine_limits
from cervipath.workflows.running.local import worker_count
from cohort_support import blanks, contents, grades, is_alive, run_toy, slide, start_python, tries, wait_until

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="watches processes through /proc")


def test_a_slide_that_crashes_or_hangs_stops_no_other(tmp_path):
    slides = blanks(tmp_path / "in", "a", "segfault", "hang", "killed once", "bug", "growing", "z")
    found = run_toy(slides, tmp_path / "out", workers=2, timeout_s=2)
    assert "segfault.png died (Segmentation fault)" in found.pop("segfault")
    assert "hang.png was stopped after 2 seconds" in found.pop("hang")
    assert "IndexError('off the end')" in found.pop("bug")
    assert "changed while it was read" in found.pop("growing")
    assert [record["slide"] for record in found.values()] == ["a.png", "killed once.png", "z.png"]
    assert [len(tries(slides, name)) for name in ("a", "segfault", "hang")] == [1, 2, 1]
    assert not any(is_alive(pid) for log in slides.glob("*.log") for pid, _ in tries(slides, log.stem))


def test_workers_divide_the_cores_and_the_last_takes_them_all(tmp_path):
    found = run_toy(blanks(tmp_path / "in", "last of all", *"abc"), tmp_path / "out", workers=2)
    assert [record["cores"] for record in found.values()] == [1, 1, 1, 2]
    assert {record["blas"] for record in found.values()} == {"1"}
    assert len({tries(tmp_path / "in", name)[0] for name in found}) == 2


def test_a_lone_slide_runs_in_the_callers_process_on_every_core(tmp_path):
    assert (
        run_toy(blanks(tmp_path / "in", "a"), tmp_path / "out")["a"]["cores"] == machine_limits.given_cores()
    )
    assert tries(tmp_path / "in", "a")[0][0] == os.getpid()


@pytest.mark.parametrize("names", [["a"], ["hang", "a"]])
def test_raising_from_progress_cancels_the_run(tmp_path, names):
    def cancel(*_):
        if tries(tmp_path / "in", names[0]):
            raise LookupError

    with pytest.raises(LookupError):
        run_toy(blanks(tmp_path / "in", *names), tmp_path / "out", cancel)
    assert len(names) == 1 or not is_alive(tries(tmp_path / "in", "hang")[0][0])
    assert not (tmp_path / "out/.staging").exists()


def test_a_second_run_is_refused_until_the_first_is_killed_with_its_workers(tmp_path):
    slides, out = blanks(tmp_path / "in", "hang once", "a"), tmp_path / "out"
    with start_python(
        "import sys, cohort_support; cohort_support.run_toy(*sys.argv[1:])", slides, out
    ) as first:
        try:
            ((worker, _),) = wait_until(lambda: tries(slides, "hang once"))
            with pytest.raises(CervipathError, match="Another run is writing"):
                run_toy(slides, out)
        finally:
            first.kill()
    wait_until(lambda: not is_alive(worker))
    assert [record["slide"] for record in run_toy(slides, out).values()] == ["a.png", "hang once.png"]


def test_a_script_without_a_main_guard_gets_the_results_of_one_process(tmp_path):
    slides = [slide(tmp_path / "in/a.png", "HSIL"), slide(tmp_path / "in/deep/er/b é.png", "LSIL")]
    script = tmp_path / "script.py"
    script.write_text("import cervipath\nprint(len(cervipath.grade_cohort('in', None, 'out', workers=2)))")
    done = subprocess.run([sys.executable, script], cwd=tmp_path, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("2\n", "")
    for each in slides:
        grade_cohort(each, None, tmp_path / "serial")
    assert grades(tmp_path / "out") == {"a.png": "HSIL", "b é.png": "LSIL"}
    assert contents(tmp_path / "out") == contents(tmp_path / "serial")


def test_a_workers_warning_reaches_the_caller(tmp_path):
    outlines = slide(tmp_path / "a.png", "HSIL").with_suffix(".geojson")
    outlines.write_text(outlines.read_text().replace("HSIL", "Ink*"))
    with pytest.warns(CervipathWarning, match=r"In a\.png.*Ink"):
        grade_cohort(tmp_path / "a.png", None, tmp_path / "out", workers=1)


@pytest.mark.parametrize(
    ("groups", "files", "variables", "cores", "workers"),
    [
        ("0::/", {"cpu.max": "max 100000", "memory.max": "max"}, {}, 64, 64),
        ("0::/job/step", {"job/cpu.max": "250000 100000", "job/step/cpu.max": "max 100000"}, {}, 3, 3),
        ("0::/job", {"job/memory.max": "4500000000"}, {}, 64, 4),
        (
            "2:cpu,cpuacct:/x",
            {"cpu,cpuacct/cpu.cfs_quota_us": "8", "cpu,cpuacct/cpu.cfs_period_us": "2"},
            {},
            4,
            4,
        ),
        ("2:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, {}, 64, 64),
        ("4:memory:/x", {"memory/x/memory.limit_in_bytes": "500000000"}, {}, 64, 1),
        ("", {}, {"SLURM_CPUS_PER_TASK": "8", "SLURM_CPUS_ON_NODE": "32"}, 8, 8),
        ("", {}, {"SLURM_CPUS_ON_NODE": "16", "SLURM_MEM_PER_CPU": "500"}, 16, 8),
        ("", {}, {"SLURM_CPUS_PER_TASK": "128", "SLURM_MEM_PER_NODE": "0"}, 64, 64),
        ("", {}, {"SLURM_CPUS_PER_TASK": "", "SLURM_MEM_PER_NODE": "6000"}, 64, 6),
    ],
)
def test_a_run_keeps_within_what_it_was_given(
    tmp_path, monkeypatch, groups, files, variables, cores, workers
):
    for name, text in {"own": groups, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(machine_limits, "_OWN_GROUPS", tmp_path / "own")
    monkeypatch.setattr(machine_limits, "_GROUPS", tmp_path)
    monkeypatch.setattr(machine_limits, "_group_cores", machine_limits._group_cores.__wrapped__)
    monkeypatch.setattr(os, "environ", variables)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64))
    monkeypatch.setattr(os, "sysconf", lambda _: 10**6)
    assert (machine_limits.given_cores(), worker_count(machine_limits.given_cores(), 1000)) == (
        cores,
        workers,
    )


@pytest.mark.parametrize("options", [{"workers": 0}, {"timeout_s": 0}, {"workers": 2, "scheduler": "x"}])
def test_senseless_resources_are_refused(tmp_path, options):
    with pytest.raises(CervipathError, match="Give"):
        grade_cohort(tmp_path, None, tmp_path / "out", **options)
