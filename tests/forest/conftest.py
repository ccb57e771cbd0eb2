import json

import numpy as np
import pytest

from cervipath.domain.tissue import Tissue
from cervipath.forest.classifier import Classifier
from cervipath.forest.growing import ForestSettings, grow_forest
from cervipath.forest.recipes import load_recipe
from cervipath.forest.rtrees_json import model_header


@pytest.fixture(scope="session")
def toy_classifier():
    """The paper's features, under a forest of three classes grown on noise."""
    random = np.random.default_rng(0)
    features = random.normal(size=(20, 900)).astype(np.float32)
    labels = (features[0] > 0).astype(np.uint8) + (features[5] + random.normal(size=900) > 0)
    forest = grow_forest(features, labels, 3, ForestSettings(12, 25, 4, 10**6), seed=0)
    classes = {tissue.label: tissue for tissue in (Tissue.HSIL, Tissue.EXOCERVIX, Tissue.STROMA)}
    normaliser = {"offsets": [-128.0] + [0.0] * 19, "scales": [0.1] + [1.0] * 19, "missingValue": 0.0}
    return Classifier(load_recipe("paper").document(classes, normaliser, model_header(forest, 25, 4)), forest)


@pytest.fixture
def document(toy_classifier):
    return json.loads(toy_classifier.to_bytes())
