import json
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cervipath import CervipathError
from cervipath.slides.slide import ArraySlide
from cervipath.workflows.grading import grade_slide
from cervipath.workflows.tissue_models import parse_classifier
from json_damage import damaged

SLIDE = ArraySlide("a", np.random.default_rng(0).integers(60, 250, (96, 96, 3), np.uint8), 1.172)
NOTES = {
    "icc": False,
    "synthetic": True,
    "recipe": "paper",
    "operating_point": 0.5,
    "training_slides": ["a.svs"],
    "appearance": {"grain": [0.0, 1.0]},
    "classes": {"HSIL": {"held_out_accuracy": 0.9}},
}


def parsed(document):
    return parse_classifier(json.dumps(document).encode(), "c.json")


@pytest.fixture(scope="module")
def noted(toy_classifier):
    document = json.loads(toy_classifier.with_notes(**NOTES).to_bytes())
    assert grade_slide(SLIDE, parsed(document)).provenance.synthetic
    return document, damaged(document)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@settings(max_examples=400)
@given(st.data())
def test_a_damaged_classifier_grades_or_is_refused(noted, data):
    with suppress(CervipathError):
        assert 0 <= grade_slide(SLIDE, parsed(data.draw(noted[1]))).score <= 1


@settings(max_examples=100)
@given(st.floats(0, 1, exclude_max=True), st.integers(1, 2000))
def test_a_classifier_with_bytes_missing_is_refused_or_has_every_tree(noted, place, count):
    content = json.dumps(noted[0]).encode()
    start = int(place * len(content))
    with pytest.raises(CervipathError, match="not a whole"):
        parse_classifier(content[:start], "c.json")
    with suppress(CervipathError):
        assert parse_classifier(content[:start] + content[start + count :], "c.json").forest.tree_count == 12


@pytest.mark.parametrize(
    ("notes", "cause"),
    [
        ({"operating_point": 50}, "operating_point .* less than 1"),
        ({"operating_point": 1}, "operating_point .* less than 1"),
        ({"icc": "false"}, "icc .* boolean"),
        ({"remark": json.loads("[" * 99 + "]" * 99)}, "nested more than 100"),
    ],
)
def test_notes_edited_by_hand(document, notes, cause):
    with pytest.raises(CervipathError, match=cause):
        parsed(document | {"cervipath": notes})


BLUR = {"type": "op.filters.gaussian", "sigmaX": 100, "sigmaY": 100}
FAN_OUT = {"type": "op.core.split-merge", "ops": [{"type": "op.core.identity"}] * 1000}


@pytest.mark.parametrize(("op", "cause"), [(BLUR, "further than 1000"), (FAN_OUT, "more than 2000 features")])
def test_a_graph_that_would_fill_the_memory_is_refused(document, op, cause):
    document["op"]["op"]["ops"][:0] = [op] * 3
    with pytest.raises(CervipathError, match=cause):
        parsed(document)
