import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cervipath import CervipathError
from cervipath.patches.augmentation import paper_augmentation
from cervipath.patches.baselines import describe
from cervipath.patches.cells import read_cells
from cervipath.patches.recipe import load_recipe
from cervipath.patches.samples import Samples
from cervipath.patches.table import read_patch_table
from patch_support import FINE_TUNING, save, tissue, write_patches

cohorts = st.lists(st.tuples(st.booleans(), st.sampled_from("abcdefgh")), min_size=1, max_size=40)


def samples_of(rows):
    labels, patients = map(np.array, zip(*rows, strict=True))
    return Samples([""] * len(rows), labels, patients, None)


@given(cohorts, st.integers(2, 9), st.integers(0, 9))
def test_no_split_parts_a_patient(rows, count, seed):
    samples = samples_of(rows)
    for parts in (samples.folds(samples.everything, count, seed), samples.hold_out(samples.everything, seed)):
        assert sorted(np.concatenate(parts)) == list(samples.everything)
        assert sum(len(set(samples.patients[part])) for part in parts) == len(set(samples.patients))


def test_rare_positive_patients_reach_every_fold():
    samples = samples_of([(patient < 5, str(patient)) for patient in range(40)])
    assert [samples.labels[fold].sum() for fold in samples.folds(samples.everything, 5, 0)] == [1] * 5


def test_sampling_weights_balance_classes():
    samples = samples_of([(True, "a"), (False, "a"), (False, "a"), (False, "a"), (False, "b")])
    assert samples.weights(samples.everything) == pytest.approx([1 / 2, 1 / 8, 1 / 8, 1 / 8, 1 / 8])


def test_a_table_as_excel_saves_it(tmp_path):
    write_patches(tmp_path / "a b", {"x": [0, 1]})
    text = "\ufeffMy patches\r\n\r\nPatient;Label;Image\r\np01;0;a b\\1.png\r\n;;\r\nP01;TRUE;a b/2.png\r\n"
    (tmp_path / "t.csv").write_text(text, encoding="utf-8", newline="")
    table = read_patch_table(tmp_path / "t.csv")
    samples = table.samples(table.preprocessing(FINE_TUNING))
    assert (samples.labels.tolist(), samples.patients.tolist()) == ([False, True], ["p01", "p01"])


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("1.png,0,y", "Line 4 .* repeats the image on line 2"),
        ("large.png,HSIL,y", "Line 4 .* label 'HSIL'"),
        ("large.png,1,", "no patient"),
        ("gone.png,1,y", "gone.png, which is not a file"),
        ("large.png,1,y", "large.png covers 128 by 128 µm"),
        ("bare.png,1,y", "--pixel-size"),
    ],
)
def test_a_bad_row_is_named(tmp_path, line, message):
    table = write_patches(tmp_path, {"x": [0, 1]})
    save(tmp_path / "large.png", tissue(0, True, 128))
    save(tmp_path / "bare.png", tissue(0, True), None)
    table.write_text(f"{table.read_text()}\n{line}")
    with pytest.raises(CervipathError, match=message):
        read_patch_table(table)


def test_the_paper_preset_is_the_papers_table_6():
    recipe = load_recipe("paper")
    assert (recipe.backbone.split(".")[0], recipe.input_px, recipe.batch_size, recipe.epochs) == (
        "resnet50",
        224,
        32,
        50,
    )
    assert (recipe.learning_rate, recipe.weight_decay, recipe.focal_alpha, recipe.focal_gamma) == (
        1e-4,
        0.01,
        0.75,
        2,
    )
    assert recipe.but(**recipe.pretraining).learning_rate == 1e-3


def test_a_misspelt_setting_is_refused(tmp_path):
    (tmp_path / "mine.json").write_text(FINE_TUNING.model_dump_json().replace("batch_size", "batchsize"))
    with pytest.raises(CervipathError, match="batchsize"):
        load_recipe(tmp_path / "mine.json")


@given(st.integers(0, 99))
def test_augmentation_is_mild(seed):
    rgb = tissue(seed, True)
    changed = paper_augmentation(rgb, np.random.default_rng(seed))
    assert changed.shape == rgb.shape
    assert 0.7 < changed.mean() / rgb.mean() < 1.3


@pytest.mark.parametrize("rgb", [tissue(0, True), np.zeros((32, 32, 3), np.uint8)])
def test_the_baselines_have_70_features(rgb):
    assert np.isfinite(describe(rgb)).tolist() == [True] * 70


def test_sipakmed_is_grouped_by_source_image_within_each_class(tmp_path):
    for name in (
        "im_Koilocytotic/im_Koilocytotic/CROPPED/001_01",
        "im_Parabasal/CROPPED/001_01",
        "im_Parabasal/CROPPED/001_02",
        "im_Parabasal/001",
    ):
        save(tmp_path / f"{name}.bmp", tissue(0, True)[:40], None)
    cells = read_cells(tmp_path, 32)
    assert (cells.labels.tolist(), len(set(cells.patients))) == ([True, False, False], 2)
    assert cells.load(0).shape == (32, 32, 3)


def test_the_real_sipakmed_sample(shared_data):
    cells = read_cells(shared_data / "cytology" / "sipakmed-sample", 32)
    assert (len(cells.labels), cells.labels.sum()) == (25, 5)


def test_cric_crops_are_centred_on_the_nucleus(tmp_path):
    rgb = np.full((200, 330, 3), 255, np.uint8)
    rgb[48:53, 98:103] = 0
    save(tmp_path / "a.png", rgb, None)
    (tmp_path / "classifications.csv").write_text(
        "image_filename,bethesda_system,nucleus_x,nucleus_y\na.png,LSIL,101,51\na.png,HSIL,1,1\n"
    )
    cells = read_cells(tmp_path, 33)
    assert cells.labels.tolist() == [True, False]
    assert np.argwhere(cells.load(0)[..., 0] == 0).mean(axis=0).tolist() == [16, 16]
