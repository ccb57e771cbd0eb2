from functools import partial

import cv2
import numpy as np
import pandas as pd
import pytest
import shapely

import cervipath
from cervipath import CervipathError
from cervipath.cli.main import main
from cervipath.patches.grid import Grid
from cervipath.patches.labelling import Fate, Labeller, LabelRule
from cervipath.patches.patients import find_patients
from cervipath.patches.quality import otsu_tissue, sharpness
from cervipath.patches.table import read_patch_table
from cervipath.slides.annotations import Annotation
from cervipath.slides.inputs import find_inputs
from cervipath.slides.slide import ArraySlide
from patch_support import FINE_TUNING, save, tissue
from qupath_support import annotation, write_geojson

STRICT = {"coverage": 0.5, "least_tissue": 0.75}


def columns(first, last):
    return shapely.box(256 * first, 0, 256 * last, 256)


@pytest.fixture
def slide(tmp_path):
    """Lesion, a quarter lesion, normal, blurred normal, unannotated, and half glass."""
    rgb = np.full((512, 6 * 256, 3), 240, np.uint8)
    rgb[:256, : 5 * 256 + 128] = np.hstack([tissue(n, n == 0, 256) for n in range(6)])[:, : 5 * 256 + 128]
    rgb[:256, 768:1024] = cv2.GaussianBlur(rgb[:256, 768:1024], (0, 0), 3)
    path = save(tmp_path / "slides" / "a é.png", rgb, 0.5)
    drawn = [annotation(columns(0, 1.25), "HSIL"), annotation(columns(1.25, 4), "Stroma")]
    write_geojson(path.with_suffix(".geojson"), drawn)
    (tmp_path / "whose.csv").write_text("\ufeffSlide;Patient ID\r\nA é;007\r\n", encoding="utf-8")
    return path


def extract(slide, *classes, **options):
    root, options = slide.parents[1], STRICT | options
    return cervipath.extract_patches(
        slide.parent, root / "out", *classes, patients=root / "whose.csv", **options
    )


def test_by_default_a_thin_lesion_and_the_edge_of_a_biopsy_are_kept(slide, tmp_path):
    with pytest.warns(cervipath.CervipathWarning, match="No patient ids"):
        (done,) = cervipath.extract_patches(slide, tmp_path / "out", "HSIL", "Stroma").slides
    assert (done.counts[Fate.POSITIVE], done.counts[Fate.MIXED]) == (2, 0)


def test_each_filter_reports_what_it_dropped(slide):
    done = extract(slide, "hsil", "STROMA")
    # The tissue's edge just enters the six patches of glass below it.
    assert done.slides[0].counts == dict.fromkeys(Fate, 1) | {Fate.LITTLE_TISSUE: 7}
    table = pd.read_csv(done.table, dtype={"patient": str})
    assert table[["label", "patient", "x", "width"]].values.tolist() == [
        [1, "007", 0, 256],
        [0, "007", 512, 256],
    ]
    assert table.stains.nunique() == 1


def test_unannotated_tissue_is_negative_only_when_the_user_says(slide):
    counts = extract(slide, "HSIL", unannotated_negative=True).slides[0].counts
    # Stroma is annotated but not named, so it stays unlabelled.
    assert (counts[Fate.NEGATIVE], counts[Fate.UNLABELLED], counts[Fate.MIXED]) == (1, 2, 1)
    with pytest.raises(CervipathError, match="--unannotated-negative"):
        extract(slide, "HSIL")


def test_training_reads_the_pixels_and_stains_that_prediction_would(slide):
    table = read_patch_table(extract(slide, "HSIL", "Stroma", **STRICT).table)
    preprocessing = table.preprocessing(FINE_TUNING)
    assert (preprocessing.pixel_size_um, preprocessing.patch_px) == (0.5, 256)
    with cervipath.open_slide(slide) as opened:
        grid = Grid(opened, 0.5, 256)
        served = preprocessing.prepare(grid.read(grid.tile_at(0, 0)), grid.stains)
    assert np.abs(table.samples(preprocessing).load(0).astype(int) - served).max() <= 1


def test_a_misspelt_class_lists_the_real_ones(slide):
    with pytest.raises(CervipathError, match=r"class HISL\. Found: HSIL, Stroma"):
        extract(slide, "HISL", "Stroma")


def test_a_slide_without_a_patient_is_refused(slide):
    save(slide.with_name("b.png"), tissue(0, False, 256), 0.5)
    with pytest.raises(CervipathError, match=r"no patient \(b.png\)"):
        extract(slide, "HSIL", "Stroma")


def test_any_column_of_a_manifest_may_name_the_patients(slide, tmp_path):
    (tmp_path / "list.csv").write_text(f"path,Hospital no\n{slide},H7")
    done = partial(cervipath.extract_patches, **STRICT)(
        tmp_path / "list.csv", tmp_path / "out", "HSIL", "Stroma", patient_key="hospital no"
    )
    assert pd.read_csv(done.table).patient.tolist() == ["H7", "H7"]


def test_a_bad_slide_stops_no_other(slide, tmp_path, capsys):
    slide.with_name("broken.tif").write_bytes(b"II*\0 not a slide")
    out = tmp_path / "out"
    with pytest.raises(SystemExit, match="1"):
        main(
            ["patches", "extract", str(slide.parent), f"--out={out}", "--positive=HSIL", "--negative=Stroma"]
        )
    complaints = capsys.readouterr().err
    assert "Not used: Cannot read broken.tif" in complaints
    assert "No patient ids" in complaints
    assert len(pd.read_csv(out / "patches.csv")) == 3


def test_a_project_gives_annotations_and_patients(qupath, slide, tmp_path, monkeypatch):
    project = qupath.make_project(
        tmp_path / "project", [{"path": slide, "metadata": {"Patient ID": "P9"}}], 0.5
    )
    for name, value in qupath.paquo_variables.items():
        monkeypatch.setenv(name, value)
    table = pd.read_csv(cervipath.extract_patches(project, tmp_path / "out", "HSIL", "Stroma").table)
    assert table[["label", "patient"]].values.tolist() == [[1, "P9"], [1, "P9"], [0, "P9"]]


@pytest.mark.parametrize(
    ("lesion", "coverage", "fate"),
    [
        (0.5, 0.5, Fate.POSITIVE),
        (0.49, 0.5, Fate.MIXED),
        (0.01, 0.5, Fate.MIXED),
        (0, 0.5, Fate.NEGATIVE),
        (1, 1, Fate.POSITIVE),
    ],
)
def test_a_patch_takes_its_label_by_coverage(lesion, coverage, fate):
    # Drawn twice, since overlapping annotations must not count twice.
    drawn = [Annotation(columns(-1, lesion), "HSIL")] * 2 + [Annotation(columns(0, 1), "Normal")]
    assert Labeller(LabelRule(["HSIL"], ["Normal"], coverage), drawn)(columns(0, 1)) == fate


def test_otsu_does_not_halve_an_image_of_one_kind():
    assert otsu_tissue(ArraySlide("", tissue(0, True, 256), 1)).tissue.all()
    glass = np.random.default_rng(0).integers(236, 244, (256, 256, 3), np.uint8)
    assert not otsu_tissue(ArraySlide("", glass, 4)).tissue.any()


def test_sharpness_is_the_variance_of_the_laplacian():
    rgb = tissue(0, True)
    assert sharpness(rgb) == pytest.approx(
        cv2.Laplacian(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), cv2.CV_64F).var()
    )


@pytest.mark.parametrize("written", ["a", "a.tif", "A.ome.tif", "scans/a.ome.tiff"])
def test_a_table_names_a_slide_as_every_other_table_does(tmp_path, written):
    (tmp_path / "a.ome.tif").touch()
    (tmp_path / "p.csv").write_text(f"slide,patient\n{written},7")
    assert find_patients(find_inputs(tmp_path / "a.ome.tif"), tmp_path / "p.csv", None) == {"a.ome.tif": "7"}
