import json
import shutil
import zipfile

import numpy as np
import pytest
import shapely
import tifffile
from PIL import Image, ImageCms

from cervipath import load_classifier, segment_slide
from cervipath.domain.names import fingerprint
from qupath_support import SCRIPTS, QuPath, annotation, snapshot, write_geojson

RED, BLUE, BROWN, WHITE = (200, 60, 90), (70, 60, 190), (170, 120, 40), (240, 240, 240)
UM = 1.172


def stripes(path, colours, annotations, scale=1):
    """Upright stripes, each 60 px wide at the recipes' resolution."""
    rgb = np.repeat(np.array([colours], float), 60 * scale, axis=1).repeat(120 * scale, axis=0)
    rgb += np.random.default_rng(0).normal(0, 4, rgb.shape)
    Image.fromarray(rgb.clip(0, 255).astype(np.uint8)).save(path)
    write_geojson(path.with_suffix(".geojson"), annotations)
    return {"path": path, "pixel_size_um": UM / scale}


def stripe(number, scale=1):
    return shapely.box(*np.array([60 * number + 12, 10, 60 * number + 48, 110]) * scale)


def saved(project, name):
    return project.parent / "classifiers" / "pixel_classifiers" / f"{name}.json"


@pytest.fixture(scope="module")
def projects(qupath, tmp_path_factory):
    root = tmp_path_factory.mktemp("größe & 'quotes'")
    first = stripes(
        root / "first.png",
        [RED, BLUE, BROWN, WHITE],
        [
            annotation(shapely.box(12, 10, 168, 110), "stroma"),
            annotation(stripe(0).buffer(11, join_style="mitre"), "cin 2/3", isLocked=True),
            annotation(stripe(1).buffer(11, join_style="mitre"), "Normal"),
            annotation(shapely.LineString([(200, 10), (220, 110)]), "Background"),
            annotation(shapely.box(500, 500, 600, 600), "Blood"),
            annotation(stripe(3), "Tumor"),
            annotation(stripe(3), None),
            annotation(stripe(3), "Cervipath: HSIL"),
            annotation(stripe(3), "LSIL", metadata={"cervipath": "finding"}),
            annotation(stripe(3), "LSIL", objectType="detection"),
        ],
    )
    second = stripes(root / "second.png", [WHITE, RED], [annotation(stripe(1, 2), "HSIL")], scale=2)
    bare = stripes(root / "bare.png", [WHITE], [])
    gone = stripes(root / "gone.png", [RED], [annotation(stripe(0), "HSIL")])
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    tifffile.imwrite(
        root / "first.tif", np.asarray(Image.open(first["path"])), tile=(64, 64), iccprofile=profile
    )
    reader = ["--classname", "OpenslideServerBuilder", "--icc-profile"]
    with_icc = first | {"path": root / "first.tif", "arguments": reader}
    images = {
        "icc": [with_icc],
        "mixed": [with_icc, second],
        "good": [first | {"name": '"trees":[] $first'}, second, bare | {"pixel_size_um": None}],
        "one class": [second],
        "no size": [first | {"pixel_size_um": None}],
        "moved": [first, gone],
        "damaged": [first, second],
        "lost": [first, second],
    }
    files = dict(zip(images, qupath.make_projects({root / k: v for k, v in images.items()}), strict=True))
    gone["path"].unlink()
    (root / "lost/data/2/data.qpdata").unlink()
    data = root / "damaged/data/2/data.qpdata"
    data.write_bytes(data.read_bytes()[: data.stat().st_size // 2])
    return files


@pytest.fixture(scope="module")
def runs(qupath, small, run_many, projects):
    good = projects["good"]
    arguments = {
        "eight": [good, 8, "paper", "eight"],
        "again": [good.parent, 8, "paper", "again.json"],
        "seeded": [good, 8, "paper", "seeded", 7],
        "three": [good, 3, "paper", "three"],
        "icc": [projects["icc"], 8, "paper", "icc"],
        "mixed": [projects["mixed"], 8, "paper", "mixed"],
        "five": [good, 5, "paper", "x"],
        "recipe": [good, 8, "fancy", "x"],
        "name": [good, 8, "paper", "../x"],
        "seed": [good, 8, "paper", "x", -1],
        "too few": [good],
        "none open": [],
        "nowhere": [good.with_name("other.qpproj"), 8, "paper", "x"],
    } | {
        name: [file, 8, "paper", "x"]
        for name, file in projects.items()
        if name not in ("good", "icc", "mixed")
    }
    plans = {name: {"script": small.train, "args": args} for name, args in arguments.items()}
    plans["editor"] = {"script": small.train, "open": good, "unclassify": "Background"}
    plans["no models"] = {"script": small.train, "open": good, "unsaved": True}
    before = snapshot(good.parent / "data"), good.read_bytes()
    reports = run_many(qupath, plans)
    assert (snapshot(good.parent / "data"), good.read_bytes()) == before
    return reports


def test_it_learns_the_users_annotations_and_lists_the_rest(runs, projects):
    classifier = load_classifier(saved(projects["good"], "eight"))
    assert classifier.class_names == ("HSIL", "Exocervical mucosa", "Stroma", "Ignore*")
    assert classifier.notes == {
        "format_version": 3,
        "recipe": "paper",
        "seed": 0,
        "icc": False,
        "training_prints": [fingerprint('"trees":[] $first'), fingerprint("second.png")],
        "unused_annotations": {"Tumor": 1, "(no class)": 1},
        "classes": {n: {"slides": 1 + (n == "HSIL"), "samples": 1000} for n in classifier.class_names},
    }
    assert "Tumor (1)" in runs["eight"].output
    assert "Erythrocytes lie outside the image" in runs["eight"].output


def test_the_smaller_annotation_wins_and_each_image_is_read_at_its_own_scale(runs, projects, tmp_path):
    image, classifier = projects["good"].parents[1] / "first.png", saved(projects["good"], "eight")
    segment_slide(image, classifier, tmp_path / "map.tif", pixel_size_um=UM)
    labels = tifffile.imread(tmp_path / "map.tif")
    for number in range(3):
        assert np.mean(labels[:, 60 * number + 10 : 60 * number + 50] == number) > 0.99
    assert not np.isin(labels[:, 190:], [0, 1, 2]).any()


def test_three_classes_learn_other_tissue_as_ignored(runs, projects):
    names = load_classifier(saved(projects["good"], "three")).class_names
    assert names == ("HSIL", "Normal", "Other tissue*", "Ignore*")


def test_it_notes_the_icc_setting_and_refuses_a_mixture(qupath, runs, projects):
    qupath.skip_without_icc()
    assert "first.tif is read with an ICC colour profile and second.png without" in runs["mixed"].error
    assert load_classifier(saved(projects["icc"], "icc")).notes["icc"] is True


def test_the_seed_alone_decides_the_file(runs, projects):
    eight, again, seeded = (saved(projects["good"], name) for name in ("eight", "again", "seeded"))
    assert eight.read_bytes() == again.read_bytes()
    forest = load_classifier(eight).forest
    assert not np.array_equal(forest.threshold, load_classifier(seeded).forest.threshold)
    assert len(set(forest.threshold[forest.tree_starts[:-1]])) > 10


def test_in_the_editor_it_takes_the_open_project_with_its_unsaved_changes(runs, projects):
    assert runs["editor"].error == ""
    classifier = load_classifier(saved(projects["good"], "cervipath-8-texture"))
    assert classifier.class_names == ("HSIL", "Exocervical mucosa", "Stroma")


@pytest.mark.parametrize(
    ("run", "message"),
    [
        ("five", "Choose 3 or 8"),
        ("recipe", "texture and paper"),
        ("name", "cannot be a file's name"),
        ("seed", "whole number"),
        ("too few", "--args NAME"),
        ("none open", "No project is open"),
        ("nowhere", "There is no project"),
        ("no models", "install the extension"),
        ("one class", "at least two classes, and found HSIL"),
        ("no size", "first.png has no plausible pixel size"),
        ("moved", "Cannot open gone.png"),
        ("damaged", "annotations of second.png cannot be read"),
        ("lost", "second.png had annotations, but its data file is missing"),
    ],
)
def test_bad_input_is_named_and_saves_nothing(runs, projects, run, message):
    assert message in runs[run].error
    assert not [path for project in projects.values() for path in project.parent.rglob("x.json")]


def test_a_failure_gives_a_failing_exit_code(qupath, projects):
    done = qupath.script("train_classifier.groovy", projects["damaged"], 8, "paper", "x", check=False)
    assert done.returncode == 1
    assert "second.png cannot be read" in done.stdout


def test_with_the_extension_it_reads_models_from_the_jar_and_any_cores_give_the_same_file(
    qupath, small, projects, runs, tmp_path
):
    own = QuPath(qupath.folder, tmp_path / "qupath")
    own.java_options.append("-XX:ActiveProcessorCount=3")
    with zipfile.ZipFile(own.extensions / "models.jar", "w") as jar:
        for file in (small.folder / "models").rglob("*.json"):
            jar.write(file, "cervipath" / file.relative_to(small.folder))
    own.script(shutil.copy(small.train, tmp_path), projects["good"], 8, "paper", "jar")
    assert saved(projects["good"], "jar").read_bytes() == saved(projects["good"], "eight").read_bytes()


def test_setting_up_classes_adds_the_missing_ones_and_keeps_the_users(qupath, run_many, projects):
    project = projects["one class"]
    file = project.parent / "classifiers" / "classes.json"
    own = [{"name": "Tumor", "color": -16776961}, {"name": "LSIL", "color": -16711936}]
    file.write_text(json.dumps({"pathClasses": own}))
    script = SCRIPTS / "set_up_classes.groovy"
    plans = {"first": {"args": [project]}, "second": {"open": project}, "none": {}}
    runs = run_many(qupath, {name: plan | {"script": script} for name, plan in plans.items()})

    classes = json.loads(file.read_bytes())["pathClasses"]
    assert classes[:2] == own
    assert classes[2] == {"name": "HSIL", "color": -8388576}
    assert len({each["name"] for each in classes}) == len(classes) == 9
    assert "already" in runs["second"].output
    assert "No project is open" in runs["none"].error
