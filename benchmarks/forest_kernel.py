"""Time one forest in Cervipath, OpenCV, scikit-learn and ONNX Runtime, each on one thread.

python benchmarks/forest_kernel.py CLASSIFIER.json SLIDE

Needs opencv-contrib-python-headless, scikit-learn, skl2onnx and onnxruntime.
"""

import json
import sys
import tempfile
import time
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np
import onnxruntime
from numpy.typing import NDArray
from skl2onnx import to_onnx
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree._tree import NODE_DTYPE, Tree

from cervipath import load_classifier, open_slide
from cervipath.forest.classifier import Classifier
from cervipath.forest.document import split_at_decision
from cervipath.forest.trees import LEAF, Forest
from cervipath.slides.tissue_mask import find_tissue

Predict = Callable[[NDArray], NDArray]


def in_opencv(classifier: Classifier) -> Predict:
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "forest.json")
        file.write_text(
            json.dumps(
                split_at_decision(json.loads(classifier.to_bytes()))[1]["model"]["statmodel"], indent=0
            )
        )
        model = cv2.ml.RTrees_load(str(file))
    cv2.setNumThreads(1)
    return lambda rows: model.predict(rows)[1][:, 0]


def in_scikit_learn(forest: Forest) -> RandomForestClassifier:
    """A token fit, whose trees are then replaced."""
    classes = np.arange(forest.class_count)
    model = RandomForestClassifier(forest.tree_count).fit(
        np.zeros((len(classes), forest.feature_count)), classes
    )
    for estimator, (start, end) in zip(model.estimators_, pairwise(forest.tree_starts), strict=True):
        nodes = np.zeros(end - start, NODE_DTYPE)
        nodes["feature"], nodes["threshold"] = forest.feature[start:end], forest.threshold[start:end]
        nodes["left_child"] = nodes["right_child"] = -1
        awaiting_right = []
        for index, feature in enumerate(nodes["feature"].tolist()):
            if feature != LEAF:
                nodes["left_child"][index] = index + 1
                awaiting_right.append(index)
            elif awaiting_right:
                nodes["right_child"][awaiting_right.pop()] = index + 1
        values = np.eye(len(classes))[forest.label[start:end], None]
        estimator.tree_ = Tree(forest.feature_count, np.array([len(classes)]), 1)
        estimator.tree_.__setstate__(
            {"max_depth": 25, "node_count": len(nodes), "nodes": nodes, "values": values}
        )
    return model


def in_onnx_runtime(model: RandomForestClassifier, rows: NDArray) -> Predict:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    graph = to_onnx(model, rows[:1], options={"zipmap": False})
    session = onnxruntime.InferenceSession(graph.SerializeToString(), options)
    return lambda rows: session.run(["label"], {"X": rows})[0]


def tissue_features(classifier: Classifier, slide_path: str) -> NDArray:
    """Of four squares spread through the tissue."""
    with open_slide(slide_path) as slide:
        mask, size_um = find_tissue(slide), classifier.pixel_size_um
        full = [tile for tile in slide.extent(size_um).tiles(192) if mask.sample(tile, size_um).all()]
        features, tiles = classifier.features, full[len(full) // 8 :: len(full) // 4]
        planes = [features.of_pixels(features.pixels_for(slide, tile, 1), 1) for tile in tiles]
    return np.concatenate([each.reshape(len(each), -1) for each in planes], axis=1)


def main(classifier_path: str, slide_path: str) -> None:
    load_classifier(classifier_path)
    start = time.perf_counter()
    classifier = load_classifier(classifier_path)
    print(f"{classifier.forest.node_count:,} nodes, loaded again in {time.perf_counter() - start:.2f} s")
    columns = tissue_features(classifier, slide_path)
    rows, scikit = np.ascontiguousarray(columns.T), in_scikit_learn(classifier.forest)
    engines = {
        "Cervipath": (classifier.forest.predict, columns),
        "OpenCV": (in_opencv(classifier), rows),
        "scikit-learn": (scikit.predict, rows),
        "ONNX Runtime": (in_onnx_runtime(scikit, rows), rows),
    }
    ours, seconds = classifier.forest.predict(columns), {}
    print("| Engine | Per pixel | Cervipath is faster by | Same labels |\n| --- | --- | --- | --- |")
    for name, (predict, features) in engines.items():
        runs = []
        for _ in range(3):
            start = time.process_time()
            labels = predict(features)
            runs.append(time.process_time() - start)
        seconds[name] = min(runs)
        per_pixel, factor = seconds[name] / len(rows) * 1e6, seconds[name] / seconds["Cervipath"]
        print(f"| {name} | {per_pixel:.2f} µs | {factor:.1f}x | {np.mean(labels == ours):.2%} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) == 3 else sys.exit(__doc__)
