import csv
import io
import json
from random import Random

import pytest

from bridge_support import described, unzipped, zipped
from cervipath import Grade
from cervipath.phantom.biopsy import make_biopsy

REVIEW = {
    "decisions": [
        {
            "grade": "LSIL",
            "automatic_grade": "HSIL",
            "reviewer": "Dr <i>Ünal</i>",
            "time": "2026-03-01T09:30:00+01:00",
            "comment": "Tangential",
        }
    ]
}


@pytest.fixture
def files(bridge, classifier, biopsy):
    request = {"classifier": classifier, "image": described(biopsy, name="../unseen.tif")}
    return unzipped(bridge.run("grade", request, biopsy))


def exchange(bridge, route, files, **query):
    return bridge.http.post(f"/results/{route}", content=zipped(files), params=query)


def test_a_review_reaches_the_report_and_the_table(bridge, files):
    reviewed = files | {"review.json": json.dumps(REVIEW)}
    folders = unzipped(exchange(bridge, "slide", reviewed, slide="../unseen.tif").content)
    (report,) = (content for name, content in folders.items() if name.endswith("report.html"))
    assert "Dr &lt;i&gt;Ünal" in report.decode()
    assert all(name.startswith("unseen_tif-") for name in folders)

    folders |= unzipped(exchange(bridge, "slide", {}, slide="lost.svs", error="It has moved.").content)
    table = unzipped(exchange(bridge, "summary", folders).content)["summary.csv"].decode()
    rows = {row["slide"]: row for row in csv.DictReader(io.StringIO(table))}
    assert (rows["../unseen.tif"]["grade"], rows["../unseen.tif"]["reviewed_grade"]) == ("HSIL", "LSIL")
    assert rows["lost.svs"]["error"] == "It has moved."


def test_evaluation_leaves_out_a_renamed_training_slide(bridge, classifier, files, tmp_path):
    make_biopsy(Grade.HSIL, 4, length_um=800).save(new := tmp_path / "new.tif", 1.0)
    graded = unzipped(bridge.run("grade", {"classifier": classifier, "image": described(new)}, new))
    folders = {
        f"{at}/{name}": content for at, each in enumerate((files, graded)) for name, content in each.items()
    }
    table = {"lab.csv": "slide,diagnosis\nunseen,CIN3\nnew,CIN3\n"}
    answer = unzipped(exchange(bridge, "evaluation", folders | table).content)
    assert set(answer) == {"evaluation.html", "evaluation.json"}
    assert json.loads(answer["evaluation.json"])["left_out"] == {"Training slides": ["../unseen.tif"]}
    answer = exchange(bridge, "evaluation", folders | {"lab.csv": "a,b\n1,2\n"})
    assert answer.json()["detail"].startswith("lab.csv has no header row")


def test_a_name_in_a_zip_cannot_leave_the_scratch_folder(bridge, tmp_path):
    target = tmp_path / "escaped"
    exchange(bridge, "summary", {str(target): "x", "../" * 12 + str(target)[1:]: "x"}).raise_for_status()
    assert not target.exists()
    assert "Send a plain zip" in bridge.http.post("/results/summary", content=b"not a zip").text


@pytest.mark.parametrize("route", ["slide", "summary", "evaluation"])
def test_a_damaged_zip_is_refused_or_read(bridge, route):
    whole, random = zipped({"a/result.json": b"{}" * 99, "a": b"x", "b/review.json": b"[]"}), Random(0)
    for _ in range(60):
        damaged = bytearray(whole)
        damaged[random.randrange(len(whole))] = random.randrange(256)
        answer = bridge.http.post(f"/results/{route}", content=bytes(damaged), params={"slide": "a"})
        assert answer.status_code in (200, 422), damaged


def test_namesakes_keep_their_own_cases_and_bad_input_is_refused(bridge, files):
    images = [{"name": "HE.svs", "path": f"/{case}/HE.svs", "metadata": {"case": case}} for case in "AB"]
    assert bridge.http.post("/results/cases", json={"images": images}).json() == ["A", "B"]
    assert (
        bridge.http.post("/results/cases", json={"images": images, "pattern": "a{99999999999}"}).status_code
        == 422
    )
    spoilt = zipped(files | {"objects.geojson": "[]"})
    assert bridge.http.post("/results/slide", params={"slide": "a"}, content=spoilt).status_code == 422
