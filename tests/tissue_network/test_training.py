import csv
import json
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import cervipath
from cervipath import CervipathError, CervipathWarning, Grade
from cervipath.domain.diagnosis import Diagnosis
from cervipath.domain.names import fingerprint
from cervipath.evaluation.metrics import auc
from cervipath.phantom.biopsy import make_biopsy
from cervipath.slides.slide import ArraySlide
from cervipath.tissue_maps.painted import TrainingImage, paint
from cervipath.tissue_network import search
from cervipath.tissue_network.examples import Examples
from cervipath.tissue_network.fitting import fit_head, scores, thinned
from cervipath.tissue_network.layout import ANATOMY, FEATURE_COUNT, Head
from cervipath.tissue_network.model import anatomy_model
from cervipath.tissue_network.stored import heads_of
from patch_support import needs_training


def train(lab, out, numbers=range(9), **options):
    options = {"preset": lab / "brief.json"} | options
    return cervipath.train_classifier(
        [lab / f"slides/{number}.tif" for number in numbers], out=out, **options
    )


@pytest.fixture(scope="module")
def archive(lab, tmp_path_factory):
    """The lab's slides with their diagnoses and no strokes."""
    folder = tmp_path_factory.mktemp("archive")
    shutil.copytree(lab / "slides", folder / "slides", ignore=shutil.ignore_patterns("*.geojson"))
    shutil.copy(lab / "brief.json", folder)
    return folder


def test_unpainted_slides_count_and_every_patient_is_held_out_in_turn(network):
    notes = cervipath.load_classifier(network).notes
    assert notes["training_prints"] == [fingerprint(f"{number}.tif") for number in range(9)]
    assert b".tif" not in json.dumps(notes).encode()
    assert [each["is_whole"] for each in notes["held_out"]] == [True] * 9
    assert notes["classes"]["Stroma"]["held_out_accuracy"] > 0.8
    assert not list(network.parent.glob("*.unfinished"))


def test_diagnoses_alone_teach_the_grade_and_leave_the_anatomy(lab, archive):
    model, built_in = train(archive, archive / "a.onnx", truth=lab / "truth.csv"), anatomy_model()
    high, benign = (
        [
            cervipath.grade_slide(
                ArraySlide("new", make_biopsy(grade, seed, length_um=900).render(1.0), 1.0), model
            )
            for seed in (50, 51, 52)
        ]
        for grade in (Grade.HSIL, Grade.NO_SIL)
    )
    assert all(each.findings[0].is_flagged for each in high)
    assert min(each.score for each in high) > np.median([each.score for each in benign])
    rgb = np.ascontiguousarray(make_biopsy(Grade.HSIL, 1).render(1.172)[None, :320, :320])
    assert np.array_equal(*(each.network(rgb, [ANATOMY])[0] for each in (model, built_in)))
    assert not heads_of(model)[len(Head) :].any()


def test_real_diagnoses_alone_rank_another_labs_hsil_first(lab, shared_data, tmp_path):
    table, images = shared_data / "cervix-tiles/labels.csv", shared_data / "cervix-tiles/images"
    rows = [
        row
        for row in csv.DictReader(table.read_text().splitlines())
        if row["diagnosis"] in ("HSIL", "normal")
    ]
    (tmp_path / "slides").mkdir()
    for row in rows:
        if row["centre"] in ("C01", "C13"):
            shutil.copy(images / row["image"], tmp_path / "slides")
    with pytest.warns(CervipathWarning, match="name no image"):
        options = {"truth": table, "pixel_size_um": 1.172, "preset": lab / "brief.json"}
        model = cervipath.train_classifier(tmp_path / "slides", features="network", **options)
    unseen = [row for row in rows if row["centre"] == "C11"]
    found = [cervipath.grade_slide(images / row["image"], model, pixel_size_um=1.172).score for row in unseen]
    assert auc([row["diagnosis"] == "HSIL" for row in unseen], found) > 0.8


def test_an_interrupted_run_searches_no_slide_again_and_ends_as_an_unbroken_one(lab, archive, monkeypatch):
    def stop(stage, *_):
        if stage == "Studying places":
            raise KeyboardInterrupt

    options = {"numbers": (0, 2, 3, 5), "truth": lab / "truth.csv"}
    with pytest.warns(CervipathWarning, match="name no image"):
        whole = train(archive, archive / "whole.onnx", **options)
        with pytest.raises(KeyboardInterrupt):
            train(archive, archive / "broken.onnx", progress=stop, **options)
        monkeypatch.delattr(search, "_sums")
        assert train(archive, archive / "broken.onnx", **options).to_bytes() == whole.to_bytes()


@pytest.mark.parametrize(
    ("numbers", "cause"), [([1, 2], "needs HSIL on 2 more images"), ([0, 2], "needs HSIL on 1 more image\\.")]
)
def test_what_cannot_be_learnt_from_says_what_to_add(lab, tmp_path, numbers, cause):
    with pytest.raises(CervipathError, match=cause):
        train(lab, tmp_path / "b.onnx", numbers)
    assert list(tmp_path.iterdir()) == []


def test_options_for_the_other_kind_of_model_are_refused(lab, network, tmp_path):
    with pytest.raises(CervipathError, match="are for a network"):
        train(lab, tmp_path / "b.json", steps=4)
    with pytest.raises(CervipathError, match="is for the other kind"):
        train(lab, tmp_path / "b.onnx", features="paper")
    with pytest.raises(CervipathError, match="is an input"):
        train(lab, network, start=network)


def test_only_the_lesion_of_an_hsil_slide_is_taught_as_hsil():
    random, lesion = np.random.default_rng(0), np.zeros(FEATURE_COUNT)
    lesion[:20] = 1.5
    slides = []
    for number in range(1, 41):
        features = random.normal(size=(30, FEATURE_COUNT))
        features[0] += lesion * (number % 2)
        slides.append(Examples.of(features, number % 2, 1, number, bag=number))
    guess = np.append(lesion / 20 + random.normal(0, 0.02, FEATURE_COUNT), 0).astype(np.float32)
    line, rested_on = fit_head(Examples.joined(slides), guess, 5, 6)
    assert rested_on.weights[::60].mean() > 0.7
    unseen = Examples.of(
        random.normal(size=(200, FEATURE_COUNT)) + lesion * (np.arange(200) < 100)[:, None], 0, 1, 1
    )
    assert np.quantile(scores(unseen, line)[:100], 0.05) > np.quantile(scores(unseen, line)[100:], 0.95)


@given(seed=st.integers(0, 999), most=st.integers(300, 900))
def test_a_thinned_memory_weighs_about_as_much_as_the_whole(seed, most):
    weights = np.random.default_rng(seed).pareto(1.5, 2000)
    kept = thinned(Examples.of(np.zeros((2000, 1)), 0, weights, 1), most)
    assert len(kept) == most and kept.weights.sum() == pytest.approx(weights.sum(), rel=0.15)


def test_strokes_overrule_a_milder_diagnosis(lab):
    (slide,) = cervipath.find_inputs(lab / "slides/0.tif")
    with pytest.warns(CervipathWarning, match="is diagnosed Normal, but has HSIL painted"):
        (image,), _ = paint(
            [TrainingImage(slide.name, slide.open, slide.annotations, Diagnosis.NORMAL)], 1.172
        )
    assert image.diagnosis is None


@needs_training
@pytest.mark.parametrize("native", [True, False])
def test_bfloat16_only_where_the_processor_has_it(native, monkeypatch):
    import torch

    from cervipath.networks import device

    monkeypatch.setattr(device, "device", lambda: torch.device("cpu"))
    monkeypatch.setattr(device, "get_host_cpu_features", lambda: {"avx512f": True, "avx512bf16": native})
    assert device.has_bfloat16.__wrapped__() is native


def test_cross_validation_takes_a_network(lab, network, tmp_path):
    slides = sorted(lab.glob("slides/*.tif"))[:6] + [tmp_path / f"more {n}.tif" for n in (0, 3)]
    for number in (0, 3):
        make_biopsy(Grade.HSIL, 40 + number, length_um=800).save(slides[6 + number // 3], 1.0, annotated=True)
    (tmp_path / "t.csv").write_text((lab / "truth.csv").read_text() + "\nmore 0,HSIL\nmore 3,HSIL")
    done = cervipath.cross_validate(
        slides, tmp_path / "t.csv", tmp_path / "out", folds=2, features=["network"], steps=1
    )
    assert len(done["network-8"].pairs) == 8
