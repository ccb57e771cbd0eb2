import json

import numpy as np
import pytest

import cervipath
from bridge_support import JobFailedError, annotated, described, unzipped
from cervipath.service.jobs import MOST_JOBS
from cervipath.tissue_maps.tiling import preview_region


def test_trains_the_forest_that_the_library_trains(classifier_file, biopsy):
    served, direct = classifier_file.read_bytes(), cervipath.train_classifier(biopsy).to_bytes()
    is_same = json.loads(served)["op"] == json.loads(direct)["op"]
    assert is_same


def test_grades_as_the_library_does(bridge, classifier, classifier_file, biopsy, tmp_path):
    files = unzipped(bridge.run("grade", {"classifier": classifier, "image": described(biopsy)}, biopsy))
    assert cervipath.grade_slide(biopsy, classifier_file, out=tmp_path).grade == "HSIL"
    assert files == {path.name: path.read_bytes() for path in tmp_path.iterdir()}


def test_classifies_a_region(bridge, classifier, classifier_file, biopsy):
    cells = cervipath.Region(90, 20, 70, 50)
    request = {"classifier": classifier, "image": described(biopsy), "cells": cells._asdict()}
    model = cervipath.load_classifier(classifier_file)
    with cervipath.open_slide(biopsy) as slide:
        expected = preview_region(slide, model, cells)
    assert len(np.unique(expected)) > 2
    assert bridge.run("classify", request, biopsy) == expected.tobytes()


def test_training_reports_progress_and_unused_classes_and_keeps_the_icc_setting(bridge, biopsy):
    image = annotated(biopsy, icc_applied=True)
    stray = image["annotations"][0] | {"properties": {"classification": {"name": "Tumor"}}}
    image["annotations"].append(stray)
    content = bridge.run("train", {"images": [image], "classes": 3}, biopsy)
    assert any("Tumor (1)" in warning for warning in bridge.warnings)
    assert bridge.stages - {""}

    request = {"classifier": bridge.upload(content)["sha256"], "image": described(biopsy)}
    with pytest.raises(JobFailedError, match="trained with ICC"):
        bridge.run("grade", request, biopsy)
    request["image"]["icc_applied"] = True
    assert json.loads(unzipped(bridge.run("grade", request, biopsy))["result.json"])["grade"] == "HSIL"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"icc_applied": True}, "trained without ICC"),
        ({"pixel_width_um": 353}, "implausible pixel size"),
        ({"pixel_width_um": 0}, "implausible pixel size"),
        ({"levels": [{"width": 900_000, "height": 9, "downsample": 1}]}, "implausible pixel size"),
    ],
)
def test_an_unfit_image_fails_its_job(bridge, classifier, biopsy, change, message):
    with pytest.raises(JobFailedError, match=message):
        bridge.run("grade", {"classifier": classifier, "image": described(biopsy, **change)}, biopsy)


def test_a_classifier_from_qupath_gains_the_notes_that_training_writes(bridge, classifier_file, biopsy):
    document = json.loads(classifier_file.read_bytes())
    notes = document.pop("cervipath")
    facts = bridge.upload(json.dumps(document).encode())
    assert facts["needs_notes"] and facts["training_slides"] is None

    request = {"classifier": facts["sha256"], "images": [annotated(biopsy, icc_applied=True)]}
    content = bridge.run("notes", request, biopsy)
    added = json.loads(content)["cervipath"]
    assert added["appearance"] == notes["appearance"] and added["icc"]
    assert not bridge.upload(content)["needs_notes"]


def test_training_refuses_mixed_icc_settings(bridge, biopsy):
    images = [annotated(biopsy), annotated(biopsy, name="converted.svs", icc_applied=True)]
    answer = bridge.http.post("/jobs/train", json={"images": images})
    assert answer.status_code == 422
    assert "converted.svs is read with an ICC" in answer.json()["detail"]


def test_pixels_must_fit_their_region_and_a_deleted_job_is_gone(bridge, classifier, biopsy):
    job = bridge.start("grade", {"classifier": classifier, "image": described(biopsy)})
    wanted = bridge.http.get(job, params={"wait": 30}).json()["wanted"][0]
    assert "bytes of RGB, not 3" in bridge.http.put(f"{job}/regions/{wanted['id']}", content=b"rgb").text
    assert bridge.http.put(f"{job}/regions/999", content=b"rgb").status_code == 404
    assert bridge.http.get(f"{job}/result").status_code == 409
    assert bridge.http.delete(job).status_code == 204
    assert bridge.http.get(job).status_code == 404


def test_only_so_many_jobs_are_open_at_once(bridge, classifier, biopsy):
    request = {"classifier": classifier, "image": described(biopsy)}
    jobs = [bridge.start("grade", request) for _ in range(MOST_JOBS)]
    assert bridge.http.post("/jobs/grade", json=request).status_code == 429
    bridge.http.delete(jobs.pop())
    for job in [*jobs, bridge.start("grade", request)]:
        assert bridge.http.delete(job).status_code == 204


def test_a_classifier_is_known_by_content_and_never_by_path(bridge, classifier_file, biopsy):
    def status(classifier):
        return bridge.http.post("/jobs/grade", json={"classifier": classifier, "image": described(biopsy)})

    assert status(str(classifier_file)).status_code == 422
    assert status("0" * 64).status_code == 410
    answer = bridge.http.post("/classifiers", params={"name": str(classifier_file)}, content=b"{}")
    assert "not a whole QuPath pixel classifier" in answer.json()["detail"]
