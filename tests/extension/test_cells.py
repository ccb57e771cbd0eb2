"""The Pap-cell detector in a real QuPath."""

from cytology_support import spot_detector, spots
from patch_support import save

_LOOK = """
import qupath.ext.cervipath.Cervipath
import qupath.ext.cervipath.core.cells.*

def cervipath = Cervipath.open(args[0])
def data = cervipath.entry('a.png').readImageData()
def cells = data.hierarchy.detectionObjects.sort(false) { it.ROI.centroidX }
assert cells.collect { [it.ROI.centroidX, it.ROI.centroidY]*.round() } == [[20, 40], [200, 20], [896, 60]]
assert cells*.pathClass*.name == ['Negative cell', 'Positive cell', 'Positive cell']
assert PapCells.abnormal(data).collect(PapCells.&kind) == ['Positive', 'Positive']
assert CellResult.of(data).get().counts() == [Negative: 1, Positive: 2]

cells[1].pathClass = getPathClass('Mine')
cervipath.cells(args[1]).detect(data)
assert PapCells.all(data).size() == 2 && data.hierarchy.detectionObjects.size() == 3
assert data.historyWorkflow.lastStep.script.contains('.detect(getCurrentImageData())')
try { cervipath.cells(''); assert false }
catch (RuntimeException error) { assert error.message =~ 'cytology prepare' }
"""


def test_the_script_saves_classified_detections_and_a_rerun_keeps_the_users_own(extended, tmp_path):
    slide = save(tmp_path / "a.png", spots((1000, 100), [(20, 40), (200, 20), (896, 60)], [160, 0, 0]))
    model = spot_detector(tmp_path / "it's é.onnx")
    project = extended.make_project(tmp_path / "project", [slide], 1.0)
    assert "2 of 3 cells abnormal" in extended.script("detect_cells.groovy", project, model).stdout
    extended.groovy(_LOOK, project, model)
