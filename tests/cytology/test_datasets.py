import json
import shutil
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from cervipath import CervipathError, CervipathWarning, prepare_cytology
from cervipath.cli.main import main
from cervipath.cytology.augmentation import Crops
from cervipath.cytology.dataset import SHARES, load_dataset
from cervipath.cytology.splitting import balanced_parts
from cytology_support import BRIEF, CRIC_FIELD_UM, write_cric
from synthetic_smear import make_smear


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    return write_cric(tmp_path_factory.mktemp("published") / "cric", 12)


@pytest.fixture
def cric(published, tmp_path):
    return shutil.copytree(published, tmp_path / "cric")


@pytest.fixture
def apacc(tmp_path):
    """Six smears of two tiles. Each tile has one box of each class, in an order that is not the paper's."""
    for smear in range(6):
        for tile in range(2):
            for kind in ("images", "labels"):
                (tmp_path / "apacc" / kind / "train").mkdir(parents=True, exist_ok=True)
            Image.new("RGB", (100, 50), (smear, tile, 0)).save(
                tmp_path / f"apacc/images/train/s{smear}_{tile}.png"
            )
            labels = "\ufeff" + "".join(f"{kind} 0.{kind + 1} 0.5 0.1 0.4\r\n" for kind in range(4))
            (tmp_path / f"apacc/labels/train/s{smear}_{tile}.txt").write_bytes(labels.encode())
    (tmp_path / "apacc/data.yaml").write_text("names: {2: healthy, 0: Rubbish, 1: bothcells, 3: unhealthy}")
    return tmp_path / "apacc"


def prepared(source, name="out", **options):
    return next(iter(prepare_cytology(source, source.with_name(name), **options).values()))


def test_each_point_becomes_a_box_of_the_stated_size_on_its_nucleus(cric):
    for image in prepared(cric, box_um=20).images:
        smear = make_smear(int(image.path.stem), CRIC_FIELD_UM + 0.01)
        assert image.cells.boxes[:, :2] == pytest.approx(smear.nuclei_um, abs=0.5)
        assert image.cells.boxes[:, 2:] == pytest.approx(20, abs=0.001)
        assert image.cells.classes.tolist() == [kind != "Negative" for kind in smear.kinds]


def test_the_bethesda_classes_can_be_kept(cric):
    dataset = prepared(cric, bethesda=True)
    kinds = [dataset.classes[number] for number in dataset.images[0].cells.classes]
    assert kinds == make_smear(0, CRIC_FIELD_UM + 0.01).kinds


def test_json_and_a_table_saved_by_a_spreadsheet_give_the_same_dataset(cric):
    clean, table = prepared(cric).fingerprint(), pd.read_csv(cric / "classifications.csv")
    table.to_csv(cric / "classifications.csv", sep=";", encoding="utf-8-sig", index=False)
    assert prepared(cric, "semicolons").fingerprint() == clean
    (cric / "classifications.csv").unlink()
    images = [
        {"image_name": name, "classifications": cells.to_dict("records")}
        for name, cells in table.groupby("image_filename")
    ]
    (cric / "classifications.json").write_text(json.dumps(images))
    assert prepared(cric, "json").fingerprint() == clean


def test_apaccs_classes_are_mapped_by_name_and_no_smear_is_split(apacc):
    dataset = prepared(apacc, pixel_size_um=0.5)
    assert len(dataset.images) == 12
    assert len({(image.path.stem[:2], image.entry.split) for image in dataset.images}) == 6
    cells = dataset.images[0].cells
    assert cells.classes.tolist() == [1, 0, 1]
    assert cells.boxes == pytest.approx(np.array([[x, 12.5, 5, 10] for x in (10, 15, 20)]))


def test_a_folder_for_each_smear_names_it(apacc):
    for file in list(apacc.glob("*/train/s*")):
        (file.parent / f"smear_{file.name[1]}").mkdir(exist_ok=True)
        file.rename(file.parent / f"smear_{file.name[1]}" / file.name[3:])
    smears = Counter(image.entry.smear for image in prepared(apacc, pixel_size_um=0.5).images)
    assert smears == {f"smear-{number}": 2 for number in range(6)}


def test_a_table_can_name_the_smears(cric):
    (cric / "smears.csv").write_text("image,smear\n" + "".join(f"{n},P{n % 4}\n" for n in range(12)))
    dataset = prepared(cric, smears=cric / "smears.csv")
    assert len({(int(image.path.stem) % 4, image.entry.split) for image in dataset.images}) == 4


def test_halves_share_no_image_and_keep_the_wholes_splits(cric, tmp_path, capsys):
    whole = {image.path.name: image.entry.split for image in prepared(cric).images}
    with pytest.raises(SystemExit, match="0"):
        main(["cytology", "prepare", str(cric), "--out", str(tmp_path / "halves"), "--parts", "2"])
    halves = [image for part in "ab" for image in load_dataset(tmp_path / "halves" / part).images]
    assert sorted((image.path.name, image.entry.split) for image in halves) == sorted(whole.items())
    assert "box of 24 µm" in capsys.readouterr().out


def test_a_copy_of_an_image_cannot_land_in_another_split(apacc):
    shutil.copy(apacc / "images/train/s0_0.png", apacc / "images/train/s9_0.png")
    (apacc / "labels/train/s9_0.txt").touch()
    with pytest.warns(CervipathWarning, match="s9_0.png"):
        assert len(prepared(apacc, pixel_size_um=0.5).images) == 12


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (("LSIL", "Koilocyte"), {}, "--map 'Koilocyte=CLASS'"),
        (("3.png", "lost.png"), {}, "'lost.png', which is missing"),
        (("LSIL,", "LSIL,99"), {}, "outside"),
        (("LSIL,", "LSIL,x"), {}, "no number"),
        (("", ""), {"parts": 5}, "too few"),
        (("", ""), {"box_um": 100}, "4 to 60"),
        (("", ""), {"smear_pattern": "("}, "regular expression"),
    ],
)
def test_a_fault_is_named_before_anything_is_written(cric, change, options, message):
    table = cric / "classifications.csv"
    table.write_text(table.read_text().replace(*change))
    with pytest.raises(CervipathError, match=message):
        prepared(cric, **options)
    assert not list(cric.with_name("out").glob("*"))


def test_yolo_sets_need_a_pixel_size_bethesda_classes_and_fractions(apacc):
    with pytest.raises(CervipathError, match="--pixel-size"):
        prepared(apacc)
    with pytest.raises(CervipathError, match="without a Bethesda class"):
        prepared(apacc, pixel_size_um=0.5, bethesda=True)
    (apacc / "labels/train/s0_0.txt").write_text("\n2 50 25 10 10")
    with pytest.raises(CervipathError, match=r"Line 2 of .*s0_0"):
        prepared(apacc, pixel_size_um=0.5)


def test_an_earlier_dataset_is_never_written_over(cric):
    prepared(cric)
    with pytest.raises(CervipathError, match="not empty"):
        prepared(cric, seed=1)


@given(st.integers(0, 999), st.integers(3, 200))
def test_every_part_gets_a_row_and_about_its_share(seed, rows):
    rng = np.random.default_rng(seed)
    counts = np.column_stack([np.ones(rows), rng.poisson(rng.gamma(1, (15, 3), (rows, 2)))])
    parts = balanced_parts(counts, list(SHARES.values()), seed)
    for part, share in enumerate(SHARES.values()):
        assert (parts == part).any()
        assert (np.abs(counts[parts == part].sum(0) - share * counts.sum(0)) <= 1.5 * counts.max(0)).all()


@pytest.mark.parametrize("mosaic", [False, True])
def test_boxes_follow_their_nuclei_through_augmentation(cric, mosaic):
    recipe = BRIEF.but(pixel_size_um=1, crop_px=128, batch_size=32, mosaic=mosaic, zoom=0.3, brightness=0)
    crops = Crops(prepared(cric).split("train"), recipe).batch(0)
    greens = [rgb[int(y), int(x), 1] for rgb, cells in crops for x, y, *_ in cells.boxes]
    assert len(greens) > 32
    assert max(greens) < 150
    assert all(np.allclose(cells.boxes[:, 2], cells.boxes[:, 3], atol=0.01) for _, cells in crops)


def test_real_cric_is_split_evenly(shared_data, tmp_path):
    (dataset,) = prepare_cytology(shared_data / "cytology" / "cric", tmp_path, bethesda=True).values()
    everything = Counter(number for image in dataset.images for number in image.cells.classes)
    test = Counter(number for image in dataset.split("test") for number in image.cells.classes)
    assert everything.total() == 3583  # the table has two rows twice
    assert [test[each] / everything[each] for each in (0, 2, 4)] == pytest.approx([0.2] * 3, abs=0.05)
