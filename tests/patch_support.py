"""A tiny network, and patches that it can learn in a second."""

from importlib.util import find_spec

import cv2
import numpy as np
import pytest
from PIL import Image

from cervipath.patches.recipe import PatchRecipe
from cervipath.patches.stain import REFERENCE

needs_training = pytest.mark.skipif(
    not all(map(find_spec, ("torch", "timm", "onnx", "sklearn", "xgboost"))), reason="needs the train extra"
)

FINE_TUNING = PatchRecipe(
    backbone="test_resnet",
    layers=("layer1", "layer2"),
    head="linear",
    imagenet=False,
    input_px=32,
    macenko=True,
    fine_tuning=True,
    epochs=8,
    batch_size=16,
    learning_rate=0.005,
)
AS_PAPER = FINE_TUNING.but(head="paper", fine_tuning=False, epochs=3, learning_rate=0.003)


def tissue(seed, lesion, side=64, vectors=REFERENCE.vectors):
    """Nuclei on cytoplasm. A lesion has six times as many."""
    rng = np.random.default_rng(seed)
    nuclei = np.zeros((side, side), np.float32)
    for centre in rng.integers(side, size=(side**2 // (120 if lesion else 720), 2)).tolist():
        cv2.circle(nuclei, centre, 3, 1, -1)
    amounts = np.dstack([1.5 * nuclei, 0.7 * (1 - nuclei)]) * rng.uniform(0.7, 1.3, (side, side, 1))
    return np.clip(240 * np.exp(-amounts @ vectors.T), 0, 255).astype(np.uint8)


def save(path, rgb, pixel_size_um=1.0):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(rgb).save(path, **({"dpi": (25400 / pixel_size_um,) * 2} if pixel_size_um else {}))
    return path


def write_patches(folder, labels_by_patient):
    lines = ["image,label,patient"]
    for patient, labels in labels_by_patient.items():
        for label in labels:
            save(folder / f"{len(lines)}.png", tissue(len(lines), label))
            lines.append(f"{len(lines)}.png,{label},{patient}")
    (folder / "table.csv").write_text("\n".join(lines))
    return folder / "table.csv"


def brightness_model(path, patch_px=64, **changes):
    """A real patch model file whose logit is the patch's darkness, made without torch."""
    onnx = pytest.importorskip("onnx", reason="needs the train extra")
    from cervipath.patches.model import ModelNotes
    from cervipath.patches.preprocessing import Preprocessing

    model = onnx.parser.parse_model("""
        <ir_version: 9, opset_import: ["" : 13]>
        darkness (uint8[batch, 32, 32, 3] rgb) => (float[batch] logit, float[batch, 32, 32] activation)
        <float middle = {128.0}, float scale = {5.0}> {
            real = Cast<to = 1>(rgb)
            grey = ReduceMean<axes = [3], keepdims = 0>(real)
            dark = Sub(middle, grey)
            activation = Div(dark, scale)
            logit = ReduceMean<axes = [1, 2], keepdims = 0>(activation)
        }""")
    preprocessing = Preprocessing(pixel_size_um=1, patch_px=patch_px, input_px=32, stain_target=None)
    notes = ModelNotes(**{"preprocessing": preprocessing, "threshold": 0.5} | changes)
    onnx.helper.set_model_props(model, {"cervipath": notes.model_dump_json()})
    onnx.save(model, path)
    return path


def strip(side=64):
    """Patches in a row: lesion, normal, a thin rim of tissue, then glass. Glass lies below."""
    rgb = np.full((2 * side, 5 * side, 3), 240, np.uint8)
    rgb[:side, :side], rgb[:side, side : 2 * side] = tissue(1, True, side), tissue(2, False, side)
    rgb[:side, 2 * side : 2 * side + side // 4] = tissue(3, False, side)[:, : side // 4]
    return rgb
