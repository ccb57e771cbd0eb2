import json

import shapely

from bridge_support import described, unzipped
from qupath_support import annotation


def test_a_slide_is_measured_with_no_model_and_graded_by_its_outlines(bridge, biopsy):
    request = {"image": described(biopsy)}
    files = unzipped(bridge.run("measure", request, biopsy))
    assert set(files) == {"result.json", "report.html", "pictures.zip", "objects.geojson", "labels.tif"}
    assert json.loads(files["result.json"])["grade"] is None
    request["annotations"] = [annotation(shapely.box(0, 0, 900, 900), "HSIL")]
    files = unzipped(bridge.run("measure", request, biopsy))
    assert json.loads(files["result.json"])["grade"] in ("HSIL", "Review")


def test_a_malformed_annotation_is_refused(bridge, biopsy):
    request = {"image": described(biopsy), "annotations": [{"geometry": {"type": "Blob"}}]}
    assert bridge.http.post("/jobs/measure", json=request).status_code == 422
