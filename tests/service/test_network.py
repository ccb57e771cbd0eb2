import json

import numpy as np

import cervipath
from bridge_support import annotated, described, unzipped
from cervipath.phantom.biopsy import make_biopsy
from cervipath.tissue_maps.tiling import preview_region
from patch_support import needs_training


@needs_training
def test_a_network_is_trained_and_used_over_the_bridge(bridge, tmp_path):
    paths = [tmp_path / f"{number}.tif" for number in range(3)]
    for number, (path, grade) in enumerate(zip(paths, ("HSIL", "HSIL", "No SIL"), strict=True)):
        make_biopsy(cervipath.Grade(grade), number, length_um=800).save(path, 1.0, annotated=True)
    images = [
        *map(annotated, paths[:2]),
        {"image": described(paths[2]), "annotations": [], "diagnosis": "Normal"},
    ]
    (tmp_path / "n.onnx").write_bytes(
        bridge.run("train", {"images": images, "recipe": "network", "steps": 2}, *paths)
    )
    model, facts = (
        cervipath.load_classifier(tmp_path / "n.onnx"),
        bridge.upload((tmp_path / "n.onnx").read_bytes()),
    )
    assert (facts["training_slides"], facts["training_slide_count"], facts["needs_notes"]) == (None, 3, False)

    request, cells = (
        {"classifier": facts["sha256"], "image": described(paths[0])},
        cervipath.Region(9, 7, 50, 41),
    )
    overlay = bridge.run("classify", request | {"cells": cells._asdict()}, paths[0])
    with cervipath.open_slide(paths[0]) as slide:
        assert (
            np.frombuffer(overlay, np.uint8).tolist() == preview_region(slide, model, cells).ravel().tolist()
        )
        graded = json.loads(unzipped(bridge.run("grade", request, paths[0]))["result.json"])
        assert graded["score"] == cervipath.grade_slide(slide, model).score
