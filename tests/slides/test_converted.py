"""What converters and links leave behind."""

from functools import partial

import imagecodecs
import numpy as np
import pydicom
import pytest
import tifffile
from pydicom import uid
from pydicom.encaps import encapsulate

from cervipath import CervipathError, open_slide
from cervipath.domain.region import Region
from cervipath.slides.companions import slide_files, with_its_parts
from cervipath.slides.tiled import unreadable

TILE = 64
RGB = np.dstack([*np.indices((150, 200)), np.full((150, 200), 180)]).astype(np.uint8)
CODECS = {
    "HTJ2K": (uid.HTJ2KLossless, "RGB", lambda rgb: imagecodecs.htj2k_encode(rgb, reversible=True)),
    "JPEG XL": ("1.2.840.10008.1.2.4.110", "RGB", lambda rgb: imagecodecs.jpegxl_encode(rgb, lossless=True)),
    "JPEG-LS": (uid.JPEGLSLossless, "RGB", imagecodecs.jpegls_encode),
    "JPEG tagged RGB": (uid.JPEGBaseline8Bit, "RGB", lambda rgb: imagecodecs.jpeg8_encode(rgb, 98)),
    "JPEG 2000": (uid.JPEG2000Lossless, "YBR_RCT", partial(imagecodecs.jpeg2k_encode, codecformat="j2k")),
    "JPEG": (uid.JPEGBaseline8Bit, "YBR_FULL_422", lambda rgb: imagecodecs.jpeg8_encode(rgb, 98)),
}


def item(**fields):
    data = pydicom.Dataset()
    data.update(fields)
    return data


def write_level(path, step, codec, short_tiles=False, spoil=bytes):
    """With `short_tiles`, those at the edge stop there, as in the levels that wsidicomizer adds."""
    (syntax, colours, encode), rgb = CODECS[codec], RGB[::step, ::step]
    full = rgb if short_tiles else np.pad(rgb, ((0, TILE), (0, TILE), (0, 0)), "edge")
    tiles = [
        full[tile._replace(width=TILE, height=TILE).slices]
        for tile in Region(0, 0, *rgb.shape[1::-1]).tiles(TILE)
    ]
    measures = item(PixelSpacing=[step / 2000] * 2, SliceThickness=0.001)
    data = item(
        SOPClassUID=uid.VLWholeSlideMicroscopyImageStorage,
        SOPInstanceUID=uid.generate_uid(),
        StudyInstanceUID="1.2.3",
        SeriesInstanceUID="1.2.4",
        FrameOfReferenceUID="1.2.5",
        ImageType=["ORIGINAL", "PRIMARY", "VOLUME", "NONE" if step == 1 else "RESAMPLED"],
        DimensionOrganizationType="TILED_FULL",
        NumberOfFrames=len(tiles),
        Rows=TILE,
        Columns=TILE,
        TotalPixelMatrixRows=len(rgb),
        TotalPixelMatrixColumns=rgb.shape[1],
        ImagedVolumeWidth=0.1,
        ImagedVolumeHeight=0.075,
        ImagedVolumeDepth=1,
        SamplesPerPixel=3,
        PhotometricInterpretation=colours,
        PlanarConfiguration=0,
        BitsAllocated=8,
        BitsStored=8,
        HighBit=7,
        PixelRepresentation=0,
        OpticalPathSequence=[item(OpticalPathIdentifier="0")],
        SharedFunctionalGroupsSequence=[item(PixelMeasuresSequence=[measures])],
        PixelData=encapsulate([spoil(encode(np.ascontiguousarray(tile))) for tile in tiles]),
    )
    data["PixelData"].is_undefined_length, data["PixelData"].VR = True, "OB"
    data.file_meta = pydicom.dataset.FileMetaDataset(item(TransferSyntaxUID=syntax))
    data.save_as(path, implicit_vr=False, little_endian=True, enforce_file_format=True)


@pytest.mark.parametrize("codec", CODECS)
def test_dicom_in_any_codec_and_with_added_levels(tmp_path, codec):
    write_level(tmp_path / "a.dcm", 1, codec)
    write_level(tmp_path / "b.dcm", 2, codec, short_tiles=codec == "JPEG")
    with open_slide(tmp_path / "a.dcm") as slide:
        assert slide.pixel_size_um == 0.5
        for step in (1, 2):
            read = slide.read(slide.extent(step / 2), step / 2)
            assert np.abs(read - RGB[::step, ::step].astype(int)).max() <= 5 * (
                CODECS[codec][0] == uid.JPEGBaseline8Bit
            )


@pytest.mark.parametrize(
    "codec",
    [
        (uid.JPEGBaseline8Bit, "RGB", partial(imagecodecs.jpeg8_encode, subsampling="444")),
        (uid.JPEG2000, "YBR_ICT", partial(imagecodecs.jpeg2k_encode, codecformat="j2k", mct=False)),
    ],
)
def test_a_colour_space_in_doubt_is_refused(tmp_path, monkeypatch, codec):
    monkeypatch.setitem(CODECS, "doubtful", codec)
    write_level(tmp_path / "a.dcm", 1, "doubtful")
    with pytest.raises(CervipathError, match="its tiles say otherwise"):
        open_slide(tmp_path / "a.dcm")


def test_a_jpeg_2000_svs_with_focal_planes_is_refused(tmp_path):
    options = {"tile": (TILE, TILE), "compression": 33005, "metadata": None}
    with tifffile.TiffWriter(tmp_path / "a.svs") as file:
        for _ in range(3):
            file.write(RGB, description="Aperio Image|MPP = 0.5", **options)
    with pytest.raises(CervipathError, match="focal planes"):
        open_slide(tmp_path / "a.svs")


def test_a_whole_file_of_a_rare_variant_is_not_called_damaged():
    said = str(unreadable("a.bif", 'Bad direction attribute "LEFT"'))
    assert "Ventana BIF" in said and "damaged" not in said


def test_damage_in_such_a_file_is_never_read_as_glass(tmp_path):
    write_level(tmp_path / "a.dcm", 1, "JPEG", short_tiles=True, spoil=lambda data: data[:-150] + data[-2:])
    with pytest.raises(CervipathError, match="tile at"), open_slide(tmp_path / "a.dcm") as slide:
        slide.read(slide.extent(0.5), 0.5)


def test_a_link_to_a_mirax_index_finds_the_slides_folder(tmp_path):
    (tmp_path / "scans/a").mkdir(parents=True)
    for name in ("a.mrxs", "a/Slidedat.ini"):
        (tmp_path / "scans" / name).touch()
    (link := tmp_path / "case 7.mrxs").symlink_to(tmp_path / "scans/a.mrxs")
    assert with_its_parts(link) == (tmp_path / "scans/a.mrxs").resolve()
    assert [each.name for each in slide_files(link)] == ["case 7.mrxs", "Slidedat.ini"]
