"""Signing out, by script and in QuPath's window. Each Groovy file has many checks for one start."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import cervipath
from qupath_support import installed_qupath

_HERE = Path(__file__).parent


def checks_in(script):
    """The names of a Groovy file's checks."""
    return re.findall(r"^\s*check\('(.+?)'\)", (_HERE / script).read_text(encoding="utf-8"), re.MULTILINE)


def source_of(script):
    """The file after what all such files share, with the imports of both first."""
    lines = "".join((_HERE / name).read_text(encoding="utf-8") for name in ("checks.groovy", script)).split(
        "\n"
    )
    return "\n".join(sorted(lines, key=lambda line: not line.startswith("import ")))


def outcomes_in(folder):
    """Each check's failure, which is empty if it passed."""
    return json.loads((folder / "outcomes.json").read_bytes())


@pytest.fixture(scope="module")
def model(graded_project, tmp_path_factory):
    (file,) = graded_project.parent.glob("classifiers/pixel_classifiers/*.json")
    return shutil.copy(file, tmp_path_factory.mktemp("model") / "our lab.json")


def variables(slides, model, work):
    return {"CHECKS_SLIDES": str(slides), "CHECKS_MODEL": str(model), "CHECKS_WORK": str(work)}


@pytest.fixture(scope="module")
def scripted(extended, slides, model, tmp_path_factory):
    work = tmp_path_factory.mktemp("scripted")
    shutil.copy(slides / "high.tif", work / "receipt.tif")
    cervipath.grade_cohort([work / "receipt.tif"], model, work / "command-line")
    extended.groovy(source_of("sign_out.groovy"), environment=variables(slides, model, work))
    return outcomes_in(work)


@pytest.fixture(scope="module")
def display():
    if not shutil.which("Xvfb"):
        pytest.skip("QuPath's window needs Xvfb")
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1440x900x24", "-nolisten", "tcp"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        yield f":{server.stdout.readline().strip()}"
        server.terminate()


@pytest.fixture(scope="module")
def windowed(jar, display, slides, model, tmp_path_factory):
    work = tmp_path_factory.mktemp("windowed")
    (work / "window.groovy").write_text(source_of("window.groovy"), encoding="utf-8")
    qupath = installed_qupath(work / "sandbox")
    preferences = {"cervipath.python": sys.executable, "cervipath.reviewer": "Dr A. Name"}
    qupath.set_preferences(**preferences, startupScriptPath=work / "window.groovy")
    shutil.copy(jar, qupath.extensions)
    environment = qupath.environment | variables(slides, model, work) | {"DISPLAY": display}
    environment.pop("WAYLAND_DISPLAY", None)
    with (work / "qupath.log").open("wb") as log:
        subprocess.run(
            [qupath.launcher, "-q"], env=environment, stdout=log, stderr=log, timeout=900, check=True
        )
    return outcomes_in(work)


@pytest.mark.parametrize("check", checks_in("sign_out.groovy"))
def test_by_script(scripted, check):
    assert not scripted[check], scripted[check]


@pytest.mark.parametrize("check", checks_in("window.groovy"))
def test_in_the_window(windowed, check):
    assert not windowed[check], windowed[check]
