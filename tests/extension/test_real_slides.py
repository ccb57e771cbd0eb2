"""From a QuPath with empty preferences to grades read back through paquo, on real tissue."""

import json
import os
import shutil
import sys
from pathlib import Path

import pandas as pd
import pytest

import cervipath
from qupath_support import SCRIPTS, installed_qupath

_GROOVY_TRAINED = {"groovy-8": (8, "texture"), "groovy-3": (3, "paper")}
_BRIDGE_TRAINED = {"bridge-8": (8, "paper"), "bridge-3": (3, "texture")}


def with_no_preferences(jar, sandbox):
    qupath = installed_qupath(sandbox)
    shutil.rmtree(sandbox / "preferences")
    qupath.script("install_extension.groovy", jar)
    return qupath


@pytest.fixture(scope="module")
def fresh(jar, tmp_path_factory):
    return with_no_preferences(jar, tmp_path_factory.mktemp("fresh"))


@pytest.fixture(scope="module")
def real_project(fresh, shared_data, tmp_path_factory):
    strokes = sorted(shared_data.glob("cervix-tiles/images/*.geojson"))[::8]
    images = [{"path": each.with_suffix(".jpeg"), "pixel_size_um": 1.172} for each in strokes]
    images += [shared_data / "slides" / name for name in ("skin.svs", "oesophagus-papillae.tif")]
    return fresh.make_project(tmp_path_factory.mktemp("real") / "project", images)


@pytest.fixture(scope="module")
def quick_trainer(tmp_path_factory):
    """The Groovy trainer, beside recipes that ask for few samples."""
    folder = tmp_path_factory.mktemp("checkout")
    shutil.copytree(SCRIPTS, folder / "groovy-scripts")
    for file in shutil.copytree(SCRIPTS.parent / "models", folder / "models").glob("recipes/*.json"):
        file.write_text(json.dumps(json.loads(file.read_bytes()) | {"samples": 6000}))
    return folder / "groovy-scripts" / "train_classifier.groovy"


@pytest.mark.parametrize("name", _GROOVY_TRAINED | _BRIDGE_TRAINED)
def test_the_extension_and_the_command_line_give_the_same_grades(
    fresh, real_project, quick_trainer, name, tmp_path, monkeypatch
):
    monkeypatch.setenv("CERVIPATH_PYTHON", sys.executable)
    for variable, value in fresh.paquo_variables.items():
        monkeypatch.setenv(variable, value)
    if name in _GROOVY_TRAINED:
        fresh.script(quick_trainer, real_project, *_GROOVY_TRAINED[name], name)
    else:
        script = "qupath.ext.cervipath.Cervipath.open(args[0]).train(args[1], args[2] as int, args[3])"
        fresh.groovy(script, real_project, name, *_BRIDGE_TRAINED[name])
    fresh.script("grade_project.groovy", real_project, name, tmp_path / "extension")
    classifier = real_project.parent / "classifiers" / "pixel_classifiers" / f"{name}.json"
    assert cervipath.load_classifier(classifier).notes["appearance"]
    cervipath.grade_cohort(real_project, classifier, tmp_path / "cli")

    extension, cli = (
        cervipath.load_results(tmp_path / side).slides.set_index("slide").sort_index()
        for side in ("extension", "cli")
    )
    assert extension["grade"].notna().all() and extension["grade"].nunique() > 1
    pd.testing.assert_series_equal(extension["grade"], cli["grade"])
    pd.testing.assert_series_equal(extension["involvement"], cli["involvement"], atol=0.02)

    project = cervipath.open_project(real_project)
    assert {each.name: each.metadata["Cervipath grade"] for each in project.images} == cli["grade"].to_dict()
    for image in project.images:
        findings = [each for each in image.objects if each.metadata.get("cervipath") == "finding"]
        assert len(findings) == extension["findings"][image.name]


def test_the_icc_setting_is_never_mixed(extended, project, on_project, shared_data):
    if not list(extended.folder.glob("lib/app/qupath-core-0.[7-9]*")):
        pytest.skip("QuPath applies ICC profiles from version 0.7")
    on_project(
        """
        import qupath.lib.images.servers.*
        def server = ImageServers.buildServer(new File(args[1]).toURI(), '--icc-profile')
        server.metadata = new ImageServerMetadata.Builder(server.metadata).pixelSizeMicrons(0.5, 0.5).build()
        assert refusal { cervipath.grade(new ImageData(server), mine) }.contains('trained without ICC')
        """,
        shared_data / "slides" / "no-pixel-size.svs",
    )


def test_first_use_sets_up_python_from_the_wheel_in_the_jar(jar, project, tmp_path):
    uv = shutil.which("uv", path=Path(sys.executable).parent) or shutil.which("uv")
    if not uv:
        pytest.skip("uv is absent, and tests do not fetch it")
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin" / "uv").symlink_to(uv)
    folders = [each for each in os.get_exec_path() if not shutil.which("cervipath", path=each)]
    environment = {
        "PATH": os.pathsep.join([str(tmp_path / "bin"), *folders]),
        "UV_PYTHON_DOWNLOADS": "never",
        "CERVIPATH_PYTHON": "",
        "CERVIPATH_HOME": str(tmp_path / "my engine"),
    }
    qupath = with_no_preferences(jar, tmp_path / "qupath")
    grade = ("grade_image.groovy", project, "it's $mine", "high.tif")

    assert "engine is not set up" in qupath.script(*grade, check=False, environment=environment).stdout
    qupath.script("set_up_python.groovy", environment=environment)
    assert "high.tif: HSIL" in qupath.script(*grade, environment=environment).stdout
    shutil.rmtree(tmp_path / "my engine")
