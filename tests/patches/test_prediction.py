import json
import pickle
import subprocess
import sys

import cv2
import numpy as np
import pandas as pd
import pytest

import cervipath
from cervipath import CervipathError
from cervipath.cli.main import main
from cervipath.patches.prediction import aggregate, explain
from cervipath.slides.slide import ArraySlide
from patch_support import brightness_model, save, strip, tissue


@pytest.fixture
def model(tmp_path):
    return brightness_model(tmp_path / "model.onnx")


def test_a_thin_rim_is_scored_and_a_speck_is_shown_as_skipped(tmp_path):
    rgb = strip(256)
    rgb[100:124, 900:924] = tissue(0, True, 24)
    patches = cervipath.predict_patches(
        ArraySlide("", rgb, 1), brightness_model(tmp_path / "m.onnx", 256)
    ).patches
    by_place = {patch.region[:2]: patch for patch in patches}
    lesion, normal, rim, speck = (by_place[256 * column, 0] for column in range(4))
    assert lesion.probability > normal.probability > rim.probability
    assert (rim.status, speck.status) == ("scored", "skipped")
    assert rim.tissue == pytest.approx(0.25, abs=0.03)
    assert (1024, 0) not in by_place


def test_a_blurred_patch_is_flagged_but_scored(model):
    (patch,) = cervipath.predict_patches(ArraySlide("", cv2.blur(tissue(0, True), (9, 9)), 1), model).patches
    assert (patch.status, patch.probability is None) == ("blurred", False)


def test_a_finer_scan_is_read_at_the_models_pixel_size(model):
    fine = np.repeat(np.repeat(strip(), 4, axis=0), 2, axis=1)
    first, second = (
        cervipath.predict_patches(slide, model).top[0]
        for slide in (ArraySlide("", strip(), 1), ArraySlide("", fine, 0.5, 0.25))
    )
    assert (first.region, second.region) == ((0, 0, 64, 64), (0, 0, 128, 256))
    assert first.probability == pytest.approx(second.probability, abs=0.01)


@pytest.mark.parametrize(("height", "width"), [(20, 20), (64, 100), (130, 40)])
def test_any_size_of_image_is_covered_once(model, tmp_path, height, width):
    slide = ArraySlide("", tissue(0, True, 130)[:height, :width], 1)
    patches = cervipath.predict_patches(slide, model, out=tmp_path / "out").patches
    assert sum(patch.region.width * patch.region.height for patch in patches) == height * width


def test_the_activation_map_points_at_what_raised_the_score(model):
    rgb = strip()
    rgb[:16, 112:128] = 20
    patch = explain(ArraySlide("", rgb, 1), cervipath.load_patch_model(model), 100, 30)
    row, column = np.unravel_index(patch.activation.argmax(), patch.activation.shape)
    assert (patch.region, row < 8, column >= 24) == ((64, 0, 64, 64), True, True)


def test_the_three_scores():
    assert aggregate(np.arange(101) / 100) == pytest.approx((0.955, 0.5, 0.95))
    assert aggregate([0.2, 0.4]).top10 == pytest.approx(0.3)


def test_a_cohort_with_a_blank_and_a_broken_slide(model, tmp_path, capsys):
    save(tmp_path / "in" / "=high.png", tissue(0, True))
    save(tmp_path / "in" / "low & é.png", tissue(0, False, 128))
    save(tmp_path / "in" / "blank.png", np.full((64, 64, 3), 240, np.uint8))
    (tmp_path / "in" / "broken.png").write_text("not a picture")
    whose = tmp_path / "whose.csv"
    whose.write_text("slide,patient\n=high,<b>\nlow & é.png,<b>\nblank,2\nbroken,2", encoding="utf-8")
    out = tmp_path / "out"
    with pytest.raises(SystemExit, match="1"):
        main(
            [
                "patches",
                "predict",
                str(tmp_path / "in"),
                f"--model={model}",
                f"--out={out}",
                f"--patients={whose}",
            ]
        )
    assert "no tissue was found in blank.png" in capsys.readouterr().err

    summary = pd.read_csv(out / "summary.csv")
    assert list(summary.columns[:2]) == ["slide", "score"]
    assert summary.slide.tolist() == ["blank.png", "broken.png", "'=high.png", "low & é.png"]
    assert summary.score.isna().tolist() == [True, True, False, False]
    patients = pd.read_csv(out / "patients.csv").set_index("patient")
    assert patients.loc["<b>", "mean"] == pytest.approx(
        (summary["mean"][2] + 4 * summary["mean"][3]) / 5, abs=1e-5
    )
    assert patients.failed["2"] == 1
    assert "&lt;b&gt;" in (out / "index.html").read_text(encoding="utf-8")
    (tile,) = json.loads((out / summary.folder[2] / "tiles.geojson").read_bytes())["features"]
    assert tile["properties"]["measurements"]["Lesion probability"] == summary.score[2]


def test_serving_imports_no_torch(model, tmp_path):
    code = (
        "import sys, cervipath, cervipath.service.app, cervipath.workflows.patches.extracting;"
        "from cervipath import *; predict_patch_cohort(*sys.argv[1:]);"
        "assert not {'torch', 'timm', 'onnx', 'sklearn'} & set(sys.modules)"
    )
    slide = save(tmp_path / "a.png", strip())
    subprocess.run([sys.executable, "-c", code, slide, model, tmp_path / "out"], check=True)


def test_without_the_extra_training_says_what_to_install(tmp_path):
    code = "import sys; sys.modules['torch'] = None; from cervipath.cli.main import main; main()"
    command = [sys.executable, "-c", code, "patches", "train", "t.csv", "--out", tmp_path]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (done.returncode, "pip install 'cervipath[train]'" in done.stderr) == (1, True)


def test_without_a_model_it_says_how_to_train_one(tmp_path, capsys):
    with pytest.raises(SystemExit, match="1"):
        main(["patches", "predict", str(tmp_path), f"--out={tmp_path}"])
    assert "cervipath patches train" in capsys.readouterr().err


def test_a_pickle_is_not_a_model(tmp_path):
    (tmp_path / "model.onnx").write_bytes(pickle.dumps({"weights": [1]}))
    with pytest.raises(CervipathError, match="not a usable ONNX model"):
        cervipath.load_patch_model(tmp_path / "model.onnx")


def test_an_onnx_file_without_its_preprocessing_is_refused(model):
    model.write_bytes(model.read_bytes().replace(b"cervipath", b"something"))
    with pytest.raises(CervipathError, match="not a patch model"):
        cervipath.load_patch_model(model)
