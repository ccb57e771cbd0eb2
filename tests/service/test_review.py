"""A client marks, holds, previews, signs and lists, with no rule of its own."""

import json

import pytest

from bridge_support import described, unzipped, zipped
from cervipath.cli.main import main

SCAN = {"sample": "1:2 "}
BY = {"author": "Dr <i>Ünal</i>", "time": "2026-03-01T09:30:00.125+01:00"}
DRAFT = BY | {"id": "d", "form": {"parts": [{"diagnoses": ["HSIL (CIN2)"]}], "comment": "<b>"}}
OLD = {"decisions": [{"grade": "LSIL", "reviewer": "B", "time": "2026-02-01T09:30Z", "comment": ""}]}


@pytest.fixture
def case(bridge, classifier, biopsy):
    files = unzipped(bridge.run("grade", {"classifier": classifier, "image": described(biopsy)}, biopsy))
    files |= {"scan.json": json.dumps(SCAN), "case.txt": "C1"}
    return {f"7/{name}": content for name, content in files.items() if name != "report.html"}


def post(bridge, route, **body):
    return bridge.http.post(f"/review/{route}", json=body)


def send(bridge, route, files, **draft):
    return bridge.http.post(route, content=zipped(files | {"draft.json": json.dumps(DRAFT | draft)}))


def state(bridge, review, scan=SCAN):
    slide = {"name": "a", "review": review, "scan": scan, "automatic": {"grade": "HSIL"}}
    return post(bridge, "states", cases=[{"name": "C1", "slides": [slide]}]).json()[0]


def test_from_a_hold_to_the_report(bridge, case):
    hold = BY | {"kind": "hold", "id": "h", "image": SCAN["sample"], "note": "Private question"}
    log = post(bridge, "record", scan=SCAN, events=[hold]).json()
    assert state(bridge, log)["is_held"]
    case["7/review.json"] = json.dumps(log)
    shown = send(bridge, "/review/preview", case).json()
    assert "not the one that was shown" in send(bridge, "/review/sign", case).json()["detail"]
    answered = [each["text"] for each in shown["questions"]]
    signed = send(bridge, "/review/sign", case, shown=shown["text"], answered=answered).json()
    log["events"].append(signed["events"]["7"])
    assert state(bridge, log)["state"] == "signed out"
    assert state(bridge, log, SCAN | {"now": "3:4 "})["diagnosis"] is None

    case["7/review.json"] = json.dumps(log)
    detail = send(bridge, "/review/case", case).json()
    assert detail["text"] == signed["text"] and detail["notes"][0]["note"] == "Private question"
    exported = unzipped(send(bridge, "/results/case", case).content)
    exported |= unzipped(send(bridge, "/results/summary", exported).content)
    pages = [content.decode() for name, content in exported.items() if name.endswith((".html", ".csv"))]
    assert len(pages) == 5 and all("HSIL (CIN2)" in each and "Private" not in each for each in pages)
    assert not any("<i>Ünal" in each for each in pages if each.startswith("<!doctype"))


def test_a_merge_binds_an_old_review_to_the_image_that_was_graded(bridge):
    changed = SCAN | {"now": "3:4 "}
    log = post(bridge, "merge", reviews=[{"review": OLD, "scan": each} for each in (changed, SCAN)]).json()
    assert [each["image"] for each in log["events"]] == [SCAN["sample"]]
    assert state(bridge, log, {"sample": "3:4 "})["review_again"] == ["a: its review was of an earlier scan."]


def test_a_damaged_review_or_form_is_said(bridge, case):
    assert "damaged" in state(bridge, {"events": [{}]})["review_again"][0]
    assert post(bridge, "merge", reviews=[{"review": {"format_version": 9}}]).status_code == 422
    form = {"parts": [{"diagnoses": ["Negative", "AIS"]}]}
    assert "cannot be diagnosed together" in send(bridge, "/review/preview", case, form=form).json()["detail"]


def test_a_sign_out_is_audited_by_the_bridge_and_the_command(bridge, case, classifier, tmp_path, capsys):
    shown = send(bridge, "/review/preview", case).json()
    answered = [each["text"] for each in shown["questions"]]
    signed = send(bridge, "/review/sign", case, shown=shown["text"], answered=answered).json()
    log = {"format_version": 3, "events": [signed["events"]["7"]]}
    cases = [
        {"name": "C1", "slides": [{"name": "a", "review": log, "scan": SCAN, "automatic": {"grade": "HSIL"}}]}
    ]
    audit = post(bridge, "audit", cases=cases).json()
    assert "1 of 1" in audit["text"] and "Missed: none" in audit["text"] and not audit["can_calibrate"]
    assert "takes 19" in post(bridge, "calibrate", cases=cases, classifier=classifier).json()["detail"]

    (tmp_path / "7").mkdir()
    for name, content in (case | {"7/review.json": json.dumps(log)}).items():
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    with pytest.raises(SystemExit, match=r"^0$"):
        main(["audit", str(tmp_path), "--table", str(tmp_path / "audit.csv")])
    assert audit["text"] in capsys.readouterr().out
    assert "HSIL (CIN2)" in (tmp_path / "audit.csv").read_text()
