"""OpenCV's RTrees model as QuPath stores it."""

import mmap
import re
from itertools import pairwise
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray

from cervipath.forest.op_graph import MOST_FEATURES
from cervipath.forest.refusal import cannot_run
from cervipath.forest.trees import LEAF, Forest

Tree = tuple[NDArray, NDArray, NDArray]

_MOST_TREES = 30_000
# Neither can occur inside a JSON string or a node: quotes are escaped, and a tree ends with a leaf.
_NODES_KEY = re.compile(rb'"nodes"\s*:')
_END_OF_TREES = re.compile(rb"\]\s*\}\s*\]")
_LEAF_SPLITS = ({"var": LEAF, "le": 0.0},)


def split_off_trees(content: bytes | mmap.mmap) -> tuple[Any, list[Tree]]:
    """The document without its trees, and the trees. Parsing one tree at a time keeps memory small."""
    keys = list(_NODES_KEY.finditer(content))
    end = _END_OF_TREES.search(content, keys[-1].end()) if keys else None
    if end is None:
        return orjson.loads(content[:]), []
    trees = []
    for key, limit in zip(keys, [*(key.start() for key in keys[1:]), end.start() + 1], strict=True):
        trees.append(_tree(orjson.loads(content[key.end() : content.rfind(b"]", key.end(), limit) + 1])))
    return orjson.loads(content[: content.rfind(b"{", 0, keys[0].start())] + content[end.end() - 1 :]), trees


def _tree(nodes: list[dict[str, Any]]) -> Tree:
    splits = [node.get("splits", _LEAF_SPLITS)[0] for node in nodes]
    try:
        threshold = np.array([split["le"] for split in splits], np.float32)
    except KeyError:
        raise cannot_run("a forest with categorical or inverted splits") from None
    if np.isnan(threshold).any():
        raise ValueError("a split has no threshold")
    feature = np.array([split["var"] for split in splits], np.int32)
    open_branches = 1 + np.cumsum(np.where(feature == LEAF, -1, 1))
    if open_branches[-1] or not open_branches[:-1].all():
        raise ValueError("a tree is incomplete")
    return feature, threshold, np.array([node.get("norm_class_idx", 0) for node in nodes], np.uint8)


def read_forest(model: dict[str, Any], trees: list[Tree], class_count: int) -> Forest:
    if model["class"] != "RTrees":
        raise cannot_run(f"the model {model['class']}")
    header = model["statmodel"]["opencv_ml_rtrees"]
    features, labels = header["var_count"], np.array(header["class_labels"])
    if len(trees) > _MOST_TREES:
        raise cannot_run(f"more than {_MOST_TREES} trees")
    if not 0 < features <= MOST_FEATURES:
        raise ValueError(f"its forest takes {features} features")
    if header.get("var_idx", []) not in ([], list(range(features))):
        raise cannot_run("a forest trained on a subset of its features")
    if not trees or len(trees) != header["ntrees"]:
        raise ValueError("trees are missing")
    if not 0 <= labels.min() <= labels.max() < class_count:
        raise ValueError("the forest has a class that is not named")
    forest = Forest.of_trees([(f, t, labels[index]) for f, t, index in trees], class_count, features)
    if not LEAF <= forest.feature.min() <= forest.feature.max() < features:
        raise ValueError("a tree uses a feature that does not exist")
    return forest


def model_header(forest: Forest, max_depth: int, min_sample_count: int) -> dict[str, Any]:
    features = forest.feature_count
    training = {"use_surrogates": 0, "max_categories": 10, "regression_accuracy": 0.0, "nactive_vars": 0}
    training |= {"max_depth": max_depth, "min_sample_count": min_sample_count, "cross_validation_folds": 0}
    header = {
        "format": 3,
        "is_classifier": 1,
        "var_all": features + 1,
        "var_count": features,
        "ord_var_count": features,
        "cat_var_count": 1,
        "training_params": training,
        "global_var_idx": 1,
        "var_idx": list(range(features)),
        "var_type": [0] * features + [1],
        "cat_ofs": [0] * (2 * features),
        "class_labels": list(range(forest.class_count)),
        "missing_subst": [0.0] * (features + 1),
        "oob_error": 0.0,
        "ntrees": forest.tree_count,
        "trees": [],
    }
    return {"class": "RTrees", "statmodel": {"opencv_ml_rtrees": header}}


def trees_json(forest: Forest, class_labels: list[int]) -> orjson.Fragment:
    """Only the fields that prediction reads, in a tenth of the room that QuPath takes."""
    leaves = {c: f'{{"value":{c},"norm_class_idx":{index}}}' for index, c in enumerate(class_labels)}
    # Nine digits single out a float32 even when it is read by way of a double.
    nodes = [
        leaves[label] if feature == LEAF else f'{{"splits":[{{"var":{feature},"le":{threshold:.8e}}}]}}'
        for feature, threshold, label in zip(
            forest.feature.tolist(), forest.threshold.tolist(), forest.label.tolist(), strict=True
        )
    ]
    trees = (f'{{"nodes":[{",".join(nodes[start:end])}]}}' for start, end in pairwise(forest.tree_starts))
    return orjson.Fragment(f"[{','.join(trees)}]")
