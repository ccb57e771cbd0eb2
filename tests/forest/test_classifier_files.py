import hashlib
import json

import numpy as np
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st

from cervipath import CervipathError, Region, load_classifier, segment_slide
from cervipath.forest import loading
from cervipath.forest.document import split_at_decision
from cervipath.slides.slide import ArraySlide
from cervipath.workflows.tissue_models import parse_classifier

SLIDE = ArraySlide("noise", np.random.default_rng(0).integers(0, 256, (40, 40, 3), np.uint8), 1.172)


def labels(classifier):
    return classifier.classify_region(SLIDE, Region(0, 0, 40, 40))


@pytest.mark.parametrize(
    "save",
    [
        json.dumps,
        lambda document: json.dumps(document, indent=2, sort_keys=True),
        lambda document: (
            "\ufeff" + json.dumps(document, indent="\t", ensure_ascii=False).replace("\n", "\r\n")
        ),
    ],
)
def test_layout_of_the_file_does_not_matter(toy_classifier, document, save):
    document["cervipath"] = {"training_slides": ['a "nodes": [ ] } ] b']}
    loaded = parse_classifier(save(document).encode(), "c.json")
    assert loaded.notes == document["cervipath"]
    assert len(np.unique(labels(loaded))) > 1
    assert np.array_equal(labels(loaded), labels(toy_classifier))


def test_a_cached_file_is_the_same_and_never_stale(toy_classifier, tmp_path, monkeypatch):
    monkeypatch.setattr(loading, "_SMALLEST_CACHED_MB", 0)
    monkeypatch.setenv("CERVIPATH_CACHE", str(tmp_path))
    path = tmp_path / "c.json"
    for seed in (1, 2):
        toy_classifier.with_notes(seed=seed).save(path)
        for _ in ("parsed", "cached"):
            loaded = load_classifier(path)
            assert loaded.notes["seed"] == seed
            assert loaded.to_bytes() == path.read_bytes()
            assert loaded.sha256 == hashlib.sha256(path.read_bytes()).hexdigest()
    entries = list(loading.cache_folder("classifiers").iterdir())
    assert len(entries) == 2
    for entry in entries:
        entry.write_bytes(entry.read_bytes()[:-200])
    assert load_classifier(path).to_bytes() == path.read_bytes()


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ("op.filters.multiscale", "op.filters.median", "op.filters.median"),
        ('"GAUSSIAN"', '"HESSIAN_EIGENVALUE_MIDDLE"', "HESSIAN_EIGENVALUE_MIDDLE"),
        ('"channelName":"Red"', '"channelName":"DAPI"', "DAPI"),
        ('"class":"RTrees"', '"class":"KNearest"', "KNearest"),
        ('"inputLength"', '"pca":{"mean":1},"inputLength"', "PCA"),
        ('"sigmaX":2.0', '"sigmaX":1e9', "sigma"),
        ('"unit":"µm"', '"unit":"px"', "no pixel size"),
        ('"ntrees":12', '"ntrees":13', "trees are missing"),
        ('{"var":5,', '{"var":20,', "does not exist"),
        ('"metadata"', '"cervipath":{"format_version":4},"metadata"', "later Cervipath"),
    ],
)
def test_what_cannot_be_run_is_refused_by_name(toy_classifier, old, new, named):
    with pytest.raises(CervipathError, match=named):
        parse_classifier(toy_classifier.to_bytes().replace(old.encode(), new.encode()), "c.json")


@pytest.mark.parametrize("content", [b"", b"[]", b"{}", b"\x89PNG", b"[" * 5000])
def test_other_files_are_refused(tmp_path, content):
    (tmp_path / "c.json").write_bytes(content)
    with pytest.raises(CervipathError, match="not a whole QuPath pixel classifier"):
        load_classifier(tmp_path / "c.json")


@settings(max_examples=300)
@given(st.randoms(use_true_random=False), st.sampled_from([None, -1, 0, 1e30, 300, "x", [], {}, [[1]]]))
def test_any_damaged_value_is_refused_or_runs(toy_classifier, random, junk):
    document = json.loads(toy_classifier.to_bytes())
    holder = random.choice(
        [document, document["metadata"], document["op"]["op"], split_at_decision(document)[1]["model"]]
    )
    while True:
        key = random.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
        if not (holder[key] and isinstance(holder[key], dict | list)) or random.random() < 0.1:
            break
        holder = holder[key]
    holder[key] = junk
    try:
        classifier = parse_classifier(json.dumps(document).encode(), "c.json")
    except CervipathError as error:
        assert str(error).endswith(".")
    else:
        assert labels(classifier).max() < len(classifier.class_colors)


def test_users_own_classifiers(shared_data):
    folder = shared_data / "qupath-files/classifiers"
    for name, classes in {
        "deconvolved": "DAB Ignore*",
        "rgb-three-scales": "Follicle Ignore* RedPulp",
    }.items():
        classifier = load_classifier(folder / f"rtrees-{name}.json")
        assert classifier.class_names == tuple(classes.split())
        assert np.array_equal(labels(parse_classifier(classifier.to_bytes(), name)), labels(classifier))
    with pytest.raises(CervipathError, match="DAPI"):
        load_classifier(folder / "rtrees-fluorescence.json")


@pytest.mark.parametrize("name", ["ann-rgb", "thresholder"])
def test_users_own_perceptrons_and_thresholders_segment(shared_data, tmp_path, name):
    classifier = load_classifier(shared_data / f"qupath-files/classifiers/{name}.json")
    segment_slide(shared_data / "slides/skin.svs", classifier, tmp_path / "map.tif")
    found = np.unique(tifffile.imread(tmp_path / "map.tif"))
    assert len(found) > 1 and found.max() < len(classifier.class_names)


@pytest.mark.parametrize("name", ["old-names", "one-label"])
def test_older_op_names_and_a_lone_label_segment(shared_data, tmp_path, name):
    classifier = load_classifier(shared_data / f"faults-0.3/{name}.json")
    segment_slide(shared_data / "slides/skin.svs", classifier, tmp_path / "map.tif")
    assert np.unique(tifffile.imread(tmp_path / "map.tif")).tolist() == [0, 1]
