import base64
import io
import json

import pytest
from PIL import Image

import cervipath
from bridge_support import JobFailedError, described, unzipped
from patch_support import brightness_model, save, strip


@pytest.fixture
def job(bridge, tmp_path):
    slide, model = save(tmp_path / "a.png", strip()), brightness_model(tmp_path / "m.onnx")
    facts = bridge.http.post("/patch-models", params={"name": model.name}, content=model.read_bytes()).json()
    return lambda kind, **more: bridge.run(
        kind, {"model": facts["sha256"], "image": described(slide), **more}, slide
    )


def test_the_bridge_gives_the_command_lines_tiles(job, tmp_path):
    cervipath.predict_patches(tmp_path / "a.png", tmp_path / "m.onnx", out=tmp_path / "direct")
    files = unzipped(job("patches"))
    for name in ("tiles.geojson", "scores.json"):
        assert files[name] == (tmp_path / "direct" / name).read_bytes()


def test_an_activation_map_covers_the_patch_at_the_point(job):
    answer = json.loads(job("activation", x=70, y=5))
    assert [answer[key] for key in ("x", "y", "width", "height")] == [64, 0, 64, 64]
    assert Image.open(io.BytesIO(base64.b64decode(answer["png"]))).size == (256, 256)
    with pytest.raises(JobFailedError, match="is outside"):
        job("activation", x=-1, y=5)


def test_a_file_that_is_no_model_is_refused(bridge):
    answer = bridge.http.post("/patch-models", params={"name": "notes.txt"}, content=b"hello")
    assert (answer.status_code, answer.json()["detail"][:30]) == (422, "notes.txt is not a usable ONNX")
