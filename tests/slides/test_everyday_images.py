"""Images as cameras, editors and converters save them."""

import os
import warnings

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image

from cervipath import CervipathError, Region, open_slide
from cervipath.slides.openslide_reader import OpenSlideSlide
from cervipath.slides.tissue_mask import find_tissue

RGB = np.random.default_rng(0).integers(0, 250, (64, 96, 3), np.uint8)
WIDE = RGB.astype(np.uint16)
OPAQUE = np.full((64, 96, 1), 65535, np.uint16)
PINK, WHITE = (220, 150, 200), (255, 255, 255)


def pixels(path, pixel_size_um=1):
    with open_slide(path, 1) as slide:
        return slide.read(slide.extent(pixel_size_um), pixel_size_um)


def save(path, samples, **options):
    if path.suffix == ".png":
        path.write_bytes(imagecodecs.png_encode(samples))
    else:
        tifffile.imwrite(path, samples, **options)
    return path


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
@pytest.mark.parametrize("factor", [1, 4, 16, 64, 257])
def test_any_depth_stored_in_16_bits(tmp_path, name, factor):
    samples, expected = WIDE * factor, RGB.copy()
    samples[0], expected[0] = 65535, 255  # a scale bar
    assert np.array_equal(pixels(save(tmp_path / name, samples)), expected)
    assert np.array_equal(pixels(save(tmp_path / name, np.dstack([samples, OPAQUE]))), expected)
    assert np.array_equal(pixels(save(tmp_path / name, samples[..., 1].copy())), expected[..., [1, 1, 1]])


def test_a_dark_image_is_not_brightened(tmp_path):
    assert np.array_equal(pixels(save(tmp_path / "a.tif", WIDE // 2 * 257)), RGB // 2)


@pytest.mark.parametrize(("kind", "stored"), [("unassalpha", 100), ("assocalpha", 20)])
def test_partly_transparent_pixels_lie_on_white(tmp_path, kind, stored):
    samples = np.full((4, 4, 4), (stored, stored, stored, 51), np.uint8)
    assert (pixels(save(tmp_path / "a.tif", samples, photometric="rgb", extrasamples=[kind])) == 224).all()


@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.BMP"])
def test_a_palette_gives_its_colours(tmp_path, name):
    indexed = Image.fromarray(RGB).quantize(200)
    indexed.save(tmp_path / name)
    assert np.array_equal(pixels(tmp_path / name), indexed.convert("RGB"))


@pytest.mark.parametrize(
    ("name", "mode"), [("a.jpg", "CMYK"), ("a.tif", "CMYK"), ("a.tif", "LAB"), ("a.tif", "1")]
)
def test_other_colour_spaces_are_refused(tmp_path, name, mode):
    Image.new(mode, (8, 8)).save(tmp_path / name)
    with pytest.raises(CervipathError, match="Export it as 8-bit RGB"):
        open_slide(tmp_path / name, 1)


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.tif"])
def test_exif_rotation_moves_no_annotation(tmp_path, name):
    exif = Image.Exif()
    exif[274] = 6
    Image.fromarray(RGB).save(tmp_path / f"turned {name}", exif=exif)
    Image.fromarray(RGB).save(tmp_path / name)
    assert np.array_equal(pixels(tmp_path / f"turned {name}"), pixels(tmp_path / name))


def test_pixels_that_are_not_square_are_read_square(tmp_path):
    size = {"resolution": (20_000, 10_000), "resolutionunit": "CENTIMETER"}
    assert np.array_equal(pixels(save(tmp_path / "a.tif", RGB.repeat(2, axis=1), **size)), RGB)


@pytest.mark.parametrize("name", ["col é 子.TIF", "a.b [1] %20 #.png", os.fsdecode(b"latin \xe9.tif")])
def test_any_file_name(tmp_path, name):
    assert np.array_equal(pixels(save(tmp_path / name, RGB)), RGB)


def write_scenes(path, **scenes):
    with tifffile.TiffWriter(path) as file:
        for name, rgb in scenes.items():
            file.write(rgb, metadata={"Name": name})
    return path


@pytest.mark.parametrize("scan", ["biopsy", "unlabelled", "overview of case 4"])
def test_the_macro_image_is_never_taken_for_the_scan(tmp_path, scan):
    path = write_scenes(
        tmp_path / "a.ome.tif", **{scan: RGB, "macro image": np.zeros((300, 900, 3), np.uint8)}
    )
    assert np.array_equal(pixels(path), RGB)


@pytest.mark.parametrize("name", ["a.ome.tif", "a.tif"])
def test_a_second_scene_is_never_dropped_in_silence(tmp_path, name):
    with pytest.raises(CervipathError, match="several scenes"):
        open_slide(write_scenes(tmp_path / name, first=RGB, second=RGB[:, :50]), 1)
    with pytest.raises(CervipathError, match="several scenes"):
        open_slide(write_scenes(tmp_path / name, first=RGB, second=RGB[:20, :20]), 1).close()
    with warnings.catch_warnings(action="error"):
        open_slide(write_scenes(tmp_path / name, first=RGB, smaller=RGB[::5, ::5]), 1).close()


def write_sparse(path, missing, levels=2, **options):
    """Tissue fills the left half. `missing` holds the level, column and row of each tile left out."""
    with tifffile.TiffWriter(path) as file:
        for level in range(levels):
            count = 8 >> level
            tiles = (
                None
                if (level, x, y) in missing
                else np.full((16, 16, 3), PINK if x < count / 2 else WHITE, np.uint8)
                for y in range(count)
                for x in range(count)
            )
            layout = {"shape": (16 * count, 16 * count, 3), "dtype": np.uint8, "tile": (16, 16)}
            file.write(tiles, **layout, compression="zlib", subfiletype=level, metadata=None, **options)
    return path


def test_tiles_left_out_of_the_glass_are_glass(tmp_path):
    glass = {(0, x, y) for x in range(4, 8) for y in range(8)} | {(1, x, y) for x in (2, 3) for y in range(4)}
    whole, sparse = write_sparse(tmp_path / "a.tif", set()), write_sparse(tmp_path / "b.tif", glass)
    for size_um in (1, 2):
        assert np.array_equal(pixels(sparse, size_um), pixels(whole, size_um))


def test_a_missing_coarse_tile_hides_no_tissue(tmp_path):
    with open_slide(write_sparse(tmp_path / "a.tif", {(1, 1, 1), (1, 0, 3)}), 1) as slide:
        assert (slide.read(Region(0, 0, 32, 64), 2) == PINK).all()


@pytest.mark.parametrize(
    ("missing", "levels"),
    [
        ({(0, x, y) for x in range(8) for y in range(1, 8)}, 2),
        ({(0, 2, 2)}, 1),
        ({(0, x, y) for x in (1, 2) for y in range(2, 6)}, 1),
    ],
)
def test_a_tile_missing_from_tissue_fails_the_slide(tmp_path, missing, levels):
    with pytest.raises(CervipathError, match="missing, and there is tissue"):
        pixels(write_sparse(tmp_path / "a.tif", missing, levels))


def test_openslide_too_tells_a_tile_lost_from_tissue_from_one_lost_from_glass(tmp_path):
    def read(column):
        path = write_sparse(tmp_path / f"{column}.svs", {(0, column, 2)}, 1, description="Aperio Image")
        with OpenSlideSlide(path, 1) as slide:
            return slide.read(slide.extent(1), 1)

    assert (read(6)[:, 64:] == WHITE).all()
    with pytest.raises(CervipathError, match="missing, and there is tissue"):
        read(2)


@pytest.mark.parametrize("width", [1_000_001, 70_000])
def test_an_image_past_the_limits_is_refused_before_any_pixel_is_read(tmp_path, width):
    side = 4096
    tiles = iter([b"not an image"] * (-(-width // side) * 16))
    layout = {"shape": (16 * side, width), "dtype": np.uint8, "tile": (side, side), "compression": "zlib"}
    slide = open_slide(save(tmp_path / "a.tif", tiles, **layout), 1 if width < 10**6 else 0.05)
    with slide, pytest.raises(CervipathError, match="limits are 1,000,000 px a side and 4,000 mm²"):
        find_tissue(slide)
