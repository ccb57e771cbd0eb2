"""Two pathologists do anything, in any order, to their own copies of one case."""

import json
from dataclasses import replace
from random import Random

import pytest

from cervipath.review.events import Automatic, Hold, SignOut
from cervipath.review.log import parse_review, union
from review_support import Bench, section

DIAGNOSES = "Negative", "LSIL (CIN1)", "HSIL (CIN3)", "AIS", "Insufficient"
ACTS = "mark", "diagnose", "sign", "hold", "regrade", "rescan", "duplicate", "import"


def exported(review):
    return parse_review(json.loads(json.dumps(review.document())), review.image)


def act(random, bench, other):
    """Returns the kind of act, and any sign-out."""
    kind, name = random.choice(ACTS), random.choice(sorted(bench.slides))
    if kind == "sign":
        draft = bench.draft(diagnosis := random.choice(DIAGNOSES))
        return kind, bench.sign(diagnosis, reason="Again", confirmed=bench.preview(draft).offered)
    if kind == "mark":
        bench.mark(name, random.choice(["seen", "accepted", "dismissed"]))
    elif kind == "diagnose":
        bench.diagnose(name, random.choice(DIAGNOSES))
    elif kind == "hold":
        bench.do(Hold, note="Private")
    elif kind == "regrade":
        bench.change(name, automatic=Automatic(grade=random.choice(["HSIL", "Review", "No SIL"])))
    elif kind == "rescan":
        bench.rescan(name, f"scan {random.randrange(2)} of {name}")
    elif kind == "duplicate":
        bench.slides["copy"] = bench.slides.get("copy") or replace(bench.slides[name], name="copy")
    else:
        for each in sorted(bench.slides.keys() & other.slides.keys() - {"copy"}):
            bench.add(each, *exported(other.slides[each].review).events)
    return kind, None


def answers(case):
    slides = {each.name: (each.standing, each.stale) for each in case.slides}
    return case.state, case.diagnosis, case.stale, case.text, case.margins.of_case, slides


@pytest.mark.parametrize("seed", range(40))
def test_nothing_signed_is_lost_or_altered_and_no_diagnosis_passes_to_another_image(seed):
    random, texts = Random(seed), {}
    benches = [Bench(section("a", cut=900, HSIL=900), section("b", cut=900, Review=300)) for _ in range(2)]
    for _ in range(25):
        bench, other = random.sample(benches, 2)
        before, known = bench.case, {name: each.review.events for name, each in bench.slides.items()}
        kind, signed = act(random, bench, other)
        texts |= {signed.id: signed.text} if signed else {}
        case = bench.case
        assert all(each in bench.slides[name].review.events for name in known for each in known[name])
        assert all(each.text == texts[each.id] for each in case.history) and "Private" not in case.text
        assert not case.signed or case.text == texts[case.signed.id]
        if signed:
            assert (case.text, case.hold, case.rivals) == (signed.text, None, [])
        elif before.signed and kind not in ("rescan", "import"):
            assert case.text == before.text
        for slide, taught in zip(case.slides, bench.taught, strict=True):
            assert all(each.image == slide.facts.review.image for each in slide.standing[:3] if each)
            assert slide.standing.decision or not taught
            if case.state == "signed out":
                assert case.signed.id in [each.id for each in slide.facts.review.current(SignOut)]

    merged = []
    for order in (1, -1):
        slides = []
        for name in "ab"[::order]:
            logs = [exported(each.slides[name].review).events for each in benches[::order]]
            shuffled = random.sample(events := [*logs[0], *logs[1], *logs[0]], len(events))
            slide = benches[0].slides[name]
            slides.append(replace(slide, review=replace(slide.review, events=union(shuffled))))
        merged.append(Bench(*slides).case)
    assert answers(merged[0]) == answers(merged[1])
    assert {each.id: each.text for each in merged[0].history} == texts
