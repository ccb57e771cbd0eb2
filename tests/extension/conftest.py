import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import cervipath
from cervipath.phantom.biopsy import make_biopsy
from qupath_support import installed_qupath

ROOT = Path(__file__).parents[2]

_PREAMBLE = """
import qupath.ext.cervipath.Cervipath
import qupath.ext.cervipath.bridge.*
import qupath.ext.cervipath.core.cases.*
import qupath.ext.cervipath.core.engine.*
import qupath.ext.cervipath.core.exchange.*
import qupath.ext.cervipath.core.images.*
import qupath.ext.cervipath.core.results.*
import qupath.ext.cervipath.core.review.*
import qupath.ext.cervipath.core.teaching.*

def cervipath = Cervipath.open(args[0])
def project = cervipath.images().project()
def refusal = { action -> try { action(); 'none' } catch (RuntimeException error) { error.message } }
"""


@pytest.fixture(scope="session")
def jar(qupath):
    """Built afresh, unless CERVIPATH_TEST_JAR names one."""
    if given := os.environ.get("CERVIPATH_TEST_JAR"):
        return Path(given).absolute()
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    subprocess.run([ROOT / ".ci" / "java", "jar"], env=os.environ | {"PATH": path}, check=True)
    return ROOT / "build" / "libs" / f"qupath-extension-cervipath-{cervipath.__version__}.jar"


@pytest.fixture(scope="session")
def extended(jar, tmp_path_factory):
    """QuPath with the extension, whose preference points to this Python."""
    qupath = installed_qupath(tmp_path_factory.mktemp("extended"))
    qupath.set_preferences(**{"cervipath.python": sys.executable})
    shutil.copy(jar, qupath.extensions)
    return qupath


@pytest.fixture(scope="session")
def slides(tmp_path_factory):
    folder = tmp_path_factory.mktemp("slides")
    for seed, (name, grade) in enumerate({"high": "HSIL", "low": "LSIL", "benign": "No SIL"}.items()):
        make_biopsy(cervipath.Grade(grade), seed).save(folder / f"{name}.tif", 1.0, annotated=True)
    return folder


@pytest.fixture(scope="session")
def ungraded_project(extended, slides, tmp_path_factory):
    images = [slides / "benign.tif", slides / "high.tif", {"path": slides / "low.tif", "name": "=low é.tif"}]
    return extended.make_project(tmp_path_factory.mktemp("ungraded") / "a project", images)


@pytest.fixture(scope="session")
def graded_project(extended, ungraded_project, tmp_path_factory):
    """Its classifier is called `it's $mine`."""
    folder = shutil.copytree(ungraded_project.parent, tmp_path_factory.mktemp("graded") / "a project")
    script = "cervipath.train(args[1], 8, 'texture'); cervipath.gradeProject(args[1]).check()"
    extended.groovy(_PREAMBLE + script, folder, "it's $mine")
    return folder / ungraded_project.name


@pytest.fixture
def project(graded_project, tmp_path):
    return shutil.copytree(graded_project.parent, tmp_path / "a project") / graded_project.name


@pytest.fixture
def in_qupath(extended):
    """Runs Groovy that has `cervipath`, `project` and `refusal`."""

    def run(project, source, *arguments, **options):
        return extended.groovy(_PREAMBLE + source, project, *arguments, **options)

    return run


@pytest.fixture
def on_project(in_qupath, project):
    """The same on the graded project, whose classifier is `mine`."""

    def run(source, *arguments):
        return in_qupath(project, "def mine = 'it\\'s $mine'\n" + source, *arguments)

    return run
