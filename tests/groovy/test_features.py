import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from cervipath.forest.restaining import restain
from qupath_support import SCRIPTS

RECIPES = sorted((SCRIPTS.parent / "models" / "recipes").glob("*.json"))
RGB = np.random.default_rng(0).integers(0, 256, (130, 150, 3), np.uint8)
RGB[:16, :16] = 190, 90, 150


@pytest.fixture(scope="module")
def report(qupath, tmp_path_factory):
    folder = tmp_path_factory.mktemp("features")
    Image.fromarray(RGB).save(folder / "a.png")
    arguments = SCRIPTS / "train_classifier.groovy", folder / "a.png", folder / "out.json", *RECIPES
    qupath.script(Path(__file__).with_name("compare_features.groovy"), *arguments)
    return json.loads((folder / "out.json").read_bytes())


def test_computing_shared_steps_once_gives_qupaths_own_features(report):
    assert report["differences"] == pytest.approx([0] * len(RECIPES), abs=1e-6)


def test_restaining_varies_colours_as_it_does_in_python(report):
    random = np.random.default_rng(0)
    python = np.array([restain(RGB[:16, :16], random)[8, 8] for _ in range(2000)])
    assert np.mean(report["colours"], axis=0) == pytest.approx(python.mean(axis=0), abs=5)
    assert np.std(report["colours"], axis=0) == pytest.approx(python.std(axis=0), rel=0.15)
