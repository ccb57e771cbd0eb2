import cv2
import numpy as np
import openslide
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from cervipath import CervipathError, Region, open_slide
from cervipath.slides.openslide_reader import OpenSlideSlide
from cervipath.slides.slide import ArraySlide

RGB = np.random.default_rng(0).integers(0, 256, (200, 300, 3), np.uint8)
PLANES = np.moveaxis(RGB, 2, 0)
WHOLE = Region(0, 0, 300, 200)
HALF_MICRON = {"resolution": (20_000, 20_000), "resolutionunit": "CENTIMETER"}
OME = {"PhysicalSizeX": 500, "PhysicalSizeXUnit": "nm", "PhysicalSizeY": 0.5}


def tiff(data, **options):
    return lambda path: tifffile.imwrite(path, data, **options)


def write_pyramid(path, sub_images=False, **options):
    """The coarse level is inverted, to show which level was read."""
    with tifffile.TiffWriter(path) as file:
        file.write(RGB, tile=(64, 64), subifds=int(sub_images) or None, **HALF_MICRON, **options)
        file.write(255 - RGB[::4, ::4], tile=(64, 64), subfiletype=1, metadata=None)


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("strips.TIF", tiff(RGB, rowsperstrip=7, compression="lzw", **HALF_MICRON)),
        ("tiles.tiff", tiff(RGB, tile=(48, 64), bigtiff=True, **HALF_MICRON)),
        (
            "planar.tif",
            tiff(PLANES, photometric="rgb", planarconfig="separate", tile=(64, 64), **HALF_MICRON),
        ),
        ("16 bits.tif", tiff(RGB.astype(np.uint16) * 257, **HALF_MICRON)),
        ("12 bits.tif", tiff(RGB.astype(np.uint16) * 16, **HALF_MICRON)),
        ("alpha.tif", tiff(np.dstack([RGB, np.full((200, 300), 255, np.uint8)]), **HALF_MICRON)),
        ("imagej.tif", tiff(RGB, imagej=True, resolution=(2, 2), metadata={"unit": "micron"})),
        ("rgb.ome.tif", tiff(RGB, metadata=OME)),
        ("channels.ome.tif", tiff(PLANES, photometric="minisblack", metadata=OME | {"axes": "CYX"})),
        (
            "aperio.svs",
            tiff(RGB, tile=(64, 64), description="Aperio Image Library\n|MPP = 0.5", metadata=None),
        ),
        ("pyramid.tif", lambda path: write_pyramid(path, metadata=None)),
        ("biopsie é.PNG", lambda path: Image.fromarray(RGB).save(path, dpi=(50_800, 50_800))),
    ],
)
def test_every_layout_gives_the_same_pixels_and_size(tmp_path, name, write):
    write(tmp_path / name)
    with open_slide(tmp_path / name, pixel_size_um=2) as slide:
        assert slide.pixel_size_um == pytest.approx(0.5)
        assert np.array_equal(slide.read(WHOLE, 0.5), RGB)


@pytest.mark.parametrize(
    ("name", "options"), [("p.tif", {"metadata": None}), ("p.ome.tif", {"sub_images": True})]
)
def test_the_nearest_finer_level_is_read(tmp_path, name, options):
    write_pyramid(tmp_path / name, **options)
    with open_slide(tmp_path / name) as slide:
        assert np.array_equal(slide.read(slide.extent(2), 2), 255 - RGB[::4, ::4])
        assert np.array_equal(slide.read(slide.extent(1.5), 1.5), RGB[1::3, 1::3][:66])


@given(st.floats(0.3, 5), st.integers(-20, 60), st.integers(-20, 40))
def test_resampling_is_bilinear_and_repeats_the_edge(size_um, x, y):
    ours = ArraySlide("a", RGB, 0.8, 1.1).read(Region(x, y, 50, 40), size_um)
    columns, rows = np.meshgrid(np.arange(x, x + 50) + 0.5, np.arange(y, y + 40) + 0.5)
    places = [
        (columns * size_um / 0.8 - 0.5).astype(np.float32),
        (rows * size_um / 1.1 - 0.5).astype(np.float32),
    ]
    theirs = cv2.remap(RGB, *places, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    assert np.abs(ours.astype(int) - theirs).mean() < 1.5


def test_transparency_is_glass_and_grey_is_rgb(tmp_path):
    Image.new("RGBA", (4, 4), (0, 0, 0, 0)).save(tmp_path / "clear.png")
    Image.fromarray(np.full((4, 4), 200 * 257, np.uint16)).save(tmp_path / "grey.png")
    for name, level in (("clear.png", 255), ("grey.png", 200)):
        assert open_slide(tmp_path / name, 1).read(Region(0, 0, 1, 1), 1).tolist() == [[[level] * 3]]


def test_scanner_formats_are_cropped_to_their_bounds(tmp_path, monkeypatch):
    write_pyramid(tmp_path / "p.tif", metadata=None)
    bounds = {
        f"openslide.bounds-{key}": str(value) for key, value in Region(40, 20, 100, 80)._asdict().items()
    }
    monkeypatch.setattr(openslide.OpenSlide, "properties", bounds)
    with OpenSlideSlide(tmp_path / "p.tif", 0.5) as slide:
        assert np.array_equal(slide.read(slide.extent(0.5), 0.5), RGB[20:100, 40:140])
        assert np.array_equal(slide.read(slide.extent(2), 2), 255 - RGB[20:100:4, 40:140:4])
    with OpenSlideSlide(tmp_path / "p.tif", 0.5, crop=False) as slide:
        assert np.array_equal(slide.read(slide.extent(0.5), 0.5), RGB)


@pytest.mark.parametrize(("options", "cause"), [({}, "no pixel size"), ({"dpi": (72, 72)}, "implausible")])
@pytest.mark.parametrize("name", ["a.jpg", "a.tif"])
def test_a_missing_or_implausible_pixel_size_must_be_supplied(tmp_path, name, options, cause):
    Image.fromarray(RGB).save(tmp_path / name, **options)
    with pytest.raises(CervipathError, match=f"{cause}.*--pixel-size"):
        open_slide(tmp_path / name)
    assert open_slide(tmp_path / name, 0.4).pixel_size_um == 0.4
    for size in (0, -1, 250, float("nan")):
        with pytest.raises(CervipathError, match="implausible"):
            open_slide(tmp_path / name, size)


@pytest.mark.parametrize("name", ["a.png", "a.jpg", "a.tif", "a.svs", "a.ndpi"])
@pytest.mark.parametrize("kept", [0, 0.6])
def test_a_file_cut_short_is_never_read_as_glass(tmp_path, name, kept):
    path = tmp_path / name
    Image.fromarray(RGB).save(path, format=None if name in ("a.png", "a.jpg") else "TIFF")
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(CervipathError, match=f"Cannot read {name}"):
        open_slide(path, 1).read(WHOLE, 1)


@pytest.mark.parametrize(
    "write",
    [
        tiff(RGB, compression="jpeg", tile=(128, 128)),
        tiff(RGB, compression="jpeg", rowsperstrip=128, compressionargs={"outcolorspace": "rgb"}),
        tiff(RGB[..., 1], compression="jpeg", tile=(128, 128)),
        lambda path: Image.fromarray(RGB).save(path, format="JPEG"),
    ],
)
def test_damage_inside_jpeg_data_is_never_read_as_glass(tmp_path, write):
    write(path := tmp_path / "a.tif")
    with Image.open(path) as image:
        expected, suffix = np.asarray(image.convert("RGB")), {"JPEG": ".jpg", "TIFF": ".tif"}[image.format]
    path = path.rename(path.with_suffix(suffix))
    with open_slide(path, 1) as slide:
        assert np.array_equal(slide.read(WHOLE, 1), expected)
    content = path.read_bytes()
    path.write_bytes(content[:3000] + bytes(3000) + content[6000:])
    with pytest.raises(CervipathError, match="Cannot read a"):
        open_slide(path, 1).read(WHOLE, 1)


@pytest.mark.parametrize(
    ("data", "cause"), [(np.stack([RGB] * 2), "several"), (RGB.astype(np.float32), "not a brightfield")]
)
def test_stacks_and_floating_point_are_refused(tmp_path, data, cause):
    tifffile.imwrite(tmp_path / "a.tif", data, photometric="rgb")
    with pytest.raises(CervipathError, match=cause):
        open_slide(tmp_path / "a.tif", 1)


@pytest.mark.parametrize("name", ["skin.svs", "oesophagus-papillae.tif", "no-pixel-size.svs"])
def test_real_slides_read_as_in_openslide(shared_data, name):
    path = shared_data / "slides" / name
    theirs = openslide.OpenSlide(path).read_region((1100, 1900), 0, (600, 500)).convert("RGB")
    with open_slide(path, 0.25) as slide:
        assert np.array_equal(slide.read(Region(1100, 1900, 600, 500), slide.pixel_size_um), theirs)
