"""The patch model in a real QuPath."""

import pytest

import cervipath
from patch_support import brightness_model, save, strip

_LOOK = """
import qupath.ext.cervipath.Cervipath
import qupath.ext.cervipath.core.patches.*
import qupath.lib.objects.PathObjects
import qupath.lib.roi.ROIs

def cervipath = Cervipath.open(args[0])
def data = cervipath.entry('a.png').readImageData()
def saved = PatchTiles.all(data).size()
def top = PatchTiles.probability(PatchTiles.top(data)[0])
println "top=$top score=${PatchResult.of(data).get().scores().top10()}"

data.hierarchy.addObject(PathObjects.createTileObject(ROIs.createRectangleROI(0, 0, 9, 9)))
def model = cervipath.patches(args[1])
model.score(data)
assert saved > 0 && data.hierarchy.tileObjects.size() == saved + 1
assert data.historyWorkflow.lastStep.script.contains('.score(getCurrentImageData())')
assert model.activation(data, 70, 5).bounds() == new java.awt.Rectangle(64, 0, 64, 64)
try { cervipath.patches(''); assert false }
catch (RuntimeException error) { assert error.message =~ 'patches extract' }
"""


def test_the_script_saves_tiles_and_a_rerun_keeps_the_users_own(extended, tmp_path):
    slide, model = save(tmp_path / "a.png", strip()), brightness_model(tmp_path / "it's é.onnx")
    project = extended.make_project(tmp_path / "project", [slide], 1.0)
    assert "a.png: Top 10:" in extended.script("score_patches.groovy", project, model).stdout
    (line,) = (each for each in extended.groovy(_LOOK, project, model).stdout.splitlines() if "top=" in each)
    expected = cervipath.predict_patches(slide, model)
    shown = [float(word.partition("=")[2]) for word in line.split()[-2:]]
    assert shown == pytest.approx([expected.top[0].probability, expected.scores.top10], abs=1e-5)
