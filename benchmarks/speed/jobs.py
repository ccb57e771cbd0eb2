"""Each feature, as every interface and its peer would do it."""

import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from samples import TILE_UM, Sample
from timing import HERE, OUT, Bench, Times

import cervipath
from bridge_support import Client, annotated, described
from cervipath.cytology.runs import MODEL_FILE, ULTRALYTICS_FILE
from cervipath.support.resources import MODELS
from qupath_support import SCRIPTS

Timer = Callable[[], Times] | None


@dataclass(frozen=True)
class Row:
    job: str
    sample: Sample
    cli: Timer = None
    python: Timer = None
    http: Timer = None
    qupath: Timer = None
    peer: Timer = None


def _posting(kind: str, route: str, model: Path, sample: Sample) -> Callable[[Client], None]:
    def job(client: Client) -> None:
        sha256 = client.upload(model.read_bytes(), model.name, route)["sha256"]
        for path in sample.images:
            request = {"image": described(path, sample.pixel_size_um)}
            request["classifier" if kind == "grade" else "model"] = sha256
            client.run(kind, request, path, pixel_size_um=sample.pixel_size_um)

    return job


def _training(sample: Sample, client: Client) -> None:
    images = [annotated(path, pixel_size_um=TILE_UM) for path in sample.images]
    client.run("train", {"images": images}, *sample.images, pixel_size_um=TILE_UM)


def pixel_rows(
    bench: Bench, samples: dict[str, list[Sample]], ours: Path, network: Path | None
) -> Iterator[Row]:
    def forest_of(sample: Sample, recipe: str) -> Path:
        return sample.folder.with_name(f"{recipe}.json")

    @cache
    def peer_training(index: int, recipe: str = "paper") -> Times:
        sample, file = samples["painted"][index], MODELS / f"recipes/{recipe}.json"
        return bench.script(
            HERE / "peer_train.groovy", sample.folder, TILE_UM, file, forest_of(sample, recipe)
        )

    def theirs() -> Path:
        peer_training(1)
        return forest_of(samples["painted"][1], "paper")

    @cache
    def peer_mapping(index: int) -> Times:
        sample = samples["slides"][index]
        files = sample.images[0], theirs(), sample.tissue_tiles(), f"{OUT}/map.png"
        return bench.script(HERE / "peer_classify.groovy", *files)

    def grading(job: str, sample: Sample, peer: Timer, ours: Path = ours) -> Row:
        options = {"pixel_size_um": sample.pixel_size_um}
        return Row(
            job,
            sample,
            partial(bench.cli, "grade", *sample.arguments, "--classifier", ours, "--out", OUT),
            partial(bench.python, "grade_cohort", sample.folder, ours, OUT, **options),
            partial(bench.http, _posting("grade", "/classifiers", ours, sample)),
            partial(bench.extension, sample.project, "grade", ours),
            peer,
        )

    for index, sample in enumerate(samples["painted"]):
        peer = partial(peer_training, index)
        command = partial(bench.cli, "train", *sample.arguments, "--out", f"{OUT}/c.json")
        yield Row(
            "Train",
            sample,
            command,
            partial(bench.python, "train_classifier", sample.folder, pixel_size_um=TILE_UM),
            partial(bench.http, partial(_training, sample)),
            partial(bench.extension, sample.project, "train"),
            peer,
        )
        yield Row("Train, first run ever", sample, partial(command, NUMBA_CACHE_DIR=OUT), peer=peer)
        script = partial(bench.script, SCRIPTS / "train_classifier.groovy", sample.project, 8)
        yield Row("Train `paper` by Groovy", sample, qupath=partial(script, "paper", "timed"), peer=peer)
        if not index:
            peer = partial(peer_training, index, "texture")
            yield Row(
                "Train `texture` by Groovy", sample, qupath=partial(script, "texture", "timed"), peer=peer
            )

    if network:
        sample = samples["painted"][1]
        yield Row(
            "Train a network",
            sample,
            partial(bench.cli, "train", *sample.arguments, "--out", f"{OUT}/n.onnx"),
        )

    for index, sample in enumerate(samples["slides"]):
        slide, out, peer = sample.images[0], f"{OUT}/map.tif", partial(peer_mapping, index)
        yield Row(
            "Segment",
            sample,
            lambda slide=slide, out=out: bench.cli("segment", slide, "--classifier", theirs(), "--out", out),
            lambda slide=slide, out=out: bench.python("segment_slide", slide, theirs(), out),
            peer=peer,
        )
        yield grading("Grade", sample, peer)
        if network:
            loop = (
                sys.executable,
                HERE / "peer_torch.py",
                slide,
                network,
                sample.tissue_tiles(),
                f"{OUT}/map.png",
            )
            row = grading("Grade by the network", sample, peer, network)
            yield row
            yield Row(
                "Grade by the network, beside PyTorch", sample, row.cli, peer=partial(bench.process, *loop)
            )
        overlay, view = partial(bench.extension, sample.project), (ours, *sample.fullest_screen())
        yield Row(
            "A screenful of overlay",
            sample,
            qupath=partial(overlay, "overlay", *view),
            peer=partial(overlay, "stock overlay", *view),
        )
    for sample in samples["cohorts"]:
        yield grading("Grade a cohort", sample, None)


def analysis_rows(bench: Bench, samples: dict[str, list[Sample]], ours: Path, truth: Path) -> Iterator[Row]:
    @cache
    def results(index: int) -> Path:
        sample = samples["cohorts"][index]
        cervipath.grade_cohort(sample.folder, ours, sample.folder.with_name("results"), pixel_size_um=TILE_UM)
        return sample.folder.with_name("results")

    for index, sample in enumerate(samples["cohorts"]):
        yield Row(
            "Evaluate",
            sample,
            lambda index=index: bench.cli("evaluate", results(index), "--truth", truth),
            lambda index=index: bench.python("evaluate", results(index), truth),
            qupath=partial(
                bench.extension, sample.project, "evaluate", truth, sample.folder.with_name("export")
            ),
        )
    for sample in samples["painted"]:
        yield Row(
            "List annotations",
            sample,
            partial(bench.cli, "annotations", sample.project, "--out", f"{OUT}/a.csv"),
        )
        folds = "--truth", truth, "--folds", 2, "--by", "slide", "--out", OUT
        yield Row(
            "Cross-validate, two folds",
            sample,
            partial(bench.cli, "cross-validate", *sample.arguments, *folds),
        )
        labels = "--positive", "HSIL", "--negative", "Exocervical mucosa", "--out", OUT
        yield Row(
            "Extract patches", sample, partial(bench.cli, "patches", "extract", *sample.arguments, *labels)
        )


def patch_rows(
    bench: Bench, slides: list[Sample], run: Path, model: Path, peer_python: Path
) -> Iterator[Row]:
    bench.process(peer_python, HERE / "peer_models.py", run, bench.scratch)
    for sample in slides:
        peer = partial(
            bench.process, peer_python, HERE / "peer_wsinfer.py", bench.scratch, *sample.images, OUT
        )
        command = partial(bench.cli, "patches", "predict", sample.folder, "--model", model, "--out", OUT)
        call = partial(bench.python, "predict_patch_cohort", sample.folder, model, OUT)
        yield Row(
            "Score patches",
            sample,
            command,
            call,
            partial(bench.http, _posting("patches", "/patch-models", model, sample)),
            partial(bench.extension, sample.project, "patches", model),
            partial(peer, "default"),
        )
        yield Row("Score patches, beside `--speedup`", sample, command, call, peer=partial(peer, "speedup"))


def cell_rows(bench: Bench, smears: list[Sample], run: Path) -> Iterator[Row]:
    model = run / MODEL_FILE
    notes = cervipath.load_detector(model).notes
    for sample in smears:
        with cervipath.open_slide(sample.images[0], sample.pixel_size_um) as first:
            width = 32 * round(first.extent(notes.pixel_size_um).width / 32)
        least = min(notes.thresholds.cell, notes.thresholds.abnormal)
        peer = HERE / "peer_ultralytics.py", run / ULTRALYTICS_FILE, sample.folder, OUT, width, least
        options = {"pixel_size_um": sample.pixel_size_um}
        yield Row(
            "Detect cells",
            sample,
            partial(bench.cli, "cytology", "detect", *sample.arguments, "--model", model, "--out", OUT),
            partial(bench.python, "detect_cell_cohort", sample.folder, model, OUT, **options),
            partial(bench.http, _posting("cells", "/cell-detectors", model, sample)),
            partial(bench.extension, sample.project, "cells", model),
            partial(bench.process, sys.executable, *peer, YOLO_OFFLINE="1", YOLO_CONFIG_DIR=OUT),
        )
