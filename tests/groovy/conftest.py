import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest

from qupath_support import SCRIPTS


@pytest.fixture(scope="session")
def small(tmp_path_factory):
    """The scripts beside a copy of models/ that asks for few samples, since OpenCV grows trees slowly."""
    folder = tmp_path_factory.mktemp("checkout")
    shutil.copytree(SCRIPTS, folder / "groovy-scripts")
    shutil.copytree(SCRIPTS.parent / "models", folder / "models")
    limits = {"samples": 4000, "most_nodes": 10_000}
    for file in (folder / "models" / "recipes").glob("*.json"):
        file.write_text(json.dumps(json.loads(file.read_bytes()) | limits))
    return SimpleNamespace(folder=folder, train=folder / "groovy-scripts/train_classifier.groovy", **limits)


@pytest.fixture(scope="session")
def run_many(tmp_path_factory):
    """Named runs in one launch. Each has a `script` and `args`, and gives an `output` and an `error`."""

    def run(qupath, runs):
        folder = tmp_path_factory.mktemp("runs")
        plans = [each | {"args": list(map(str, each.get("args", [])))} for each in runs.values()]
        (folder / "runs.json").write_text(json.dumps(plans, default=str))
        qupath.script(Path(__file__).with_name("run_many.groovy"), folder / "runs.json", folder / "out.json")
        reports = json.loads((folder / "out.json").read_bytes())
        return {name: SimpleNamespace(**report) for name, report in zip(runs, reports, strict=True)}

    return run
