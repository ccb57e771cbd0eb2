import json
import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cervipath.forest.document import split_at_decision
from cervipath.forest.growing import ForestSettings, grow_forest
from cervipath.forest.trees import LEAF, Forest

AWKWARD = np.array([0, -0.0, 1, -1, np.inf, -np.inf, np.nan, -np.nan, 1e-45, -1e-45], np.float32)
ORACLE = """
import sys, cv2, numpy as np
if not hasattr(cv2, "ml"): sys.exit(77)
np.save(sys.argv[3], cv2.ml.RTrees_load(sys.argv[1]).predict(np.load(sys.argv[2]))[1][:, 0])
"""


def random_tree(random, features, classes, depth):
    if depth == 0 or random.random() < 0.2:
        return [(LEAF, 0, random.integers(classes))]
    split = random.integers(features), random.choice([0, -0.0, 1, -1, random.normal()]), 0
    return [split, *(node for _ in "lr" for node in random_tree(random, features, classes, depth - 1))]


def walk(tree, sample):
    index = 0
    while tree[index][0] != LEAF:
        unfinished = 0 if sample[tree[index][0]] <= np.float32(tree[index][1]) else 1
        index += 1
        while unfinished:
            unfinished += -1 if tree[index][0] == LEAF else 1
            index += 1
    return tree[index][2]


@given(st.integers(0, 10**6), st.integers(1, 30), st.integers(2, 40), st.integers(0, 70))
def test_votes_are_those_of_a_plain_walk(seed, tree_count, classes, count):
    random = np.random.default_rng(seed)
    trees = [random_tree(random, 3, classes, 6) for _ in range(tree_count)]
    forest = Forest.of_trees([tuple(map(np.array, zip(*tree, strict=True))) for tree in trees], classes, 3)
    samples = random.choice(np.r_[AWKWARD, random.normal(size=20)], (3, count)).astype(np.float32)
    expected = [np.bincount([walk(tree, x) for tree in trees], minlength=classes) for x in samples.T]
    expected = np.reshape(expected, (count, classes))
    assert np.array_equal(forest.votes(samples), expected)
    chosen = random.permutation(count)[: count // 2]
    assert np.array_equal(forest.predict(samples, chosen), expected.argmax(axis=1)[chosen])


def test_trees_too_large_for_short_indices_and_early_stopping_agree_with_a_full_count():
    random = np.random.default_rng(1)
    features, labels = random.random((2, 90_000), np.float32), random.integers(5, size=90_000, dtype=np.uint8)
    forest = grow_forest(features, labels, 5, ForestSettings(5, 60, 1, 10**7), seed=0)
    assert np.diff(forest.tree_starts).min() > 2**16
    assert np.array_equal(forest.predict(features), forest.votes(features).argmax(axis=1))
    assert np.mean(forest.predict(features) == labels) > 0.5


def test_labels_are_exactly_those_of_opencv(toy_classifier, document, tmp_path):
    random = np.random.default_rng(2)
    pool = np.r_[AWKWARD, np.finfo(np.float32).max, toy_classifier.forest.threshold]
    samples = random.choice(pool, (20_000, 20)).astype(np.float32)
    samples[random.random(samples.shape) < 0.02] = np.finfo(np.float32).max
    files = [tmp_path / name for name in ("forest.json", "samples.npy", "labels.npy")]
    files[0].write_text(json.dumps(split_at_decision(document)[1]["model"]["statmodel"], indent=0))
    np.save(files[1], samples)
    variables = os.environ | {"PYTHONPATH": os.environ.get("CERVIPATH_TEST_OPENCV", "")}
    if subprocess.run([sys.executable, "-c", ORACLE, *files], env=variables).returncode == 77:
        pytest.skip("cv2.ml is absent; `run.py test` installs it")
    assert np.array_equal(toy_classifier.forest.predict(samples.T), np.load(files[2]))


def test_growing_learns_a_rule_and_keeps_to_its_limits():
    random = np.random.default_rng(3)
    features = random.normal(size=(6, 8000)).astype(np.float32)
    features[5] = 1
    labels = ((features[0] > 0) ^ (features[1] > 0.5)).astype(np.uint8)
    for most_nodes in (10**6, 1500):
        forest = grow_forest(features[:, :6000], labels[:6000], 2, ForestSettings(15, 25, 10, most_nodes), 0)
        assert forest.node_count <= most_nodes
        assert np.mean(forest.predict(features[:, 6000:]) == labels[6000:]) > 0.95
    assert grow_forest(features, labels, 2, ForestSettings(4, 1, 10, 10**6), 0).node_count == 4 * 3
