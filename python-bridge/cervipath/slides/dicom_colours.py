"""DICOM files whose tiles are not in the colour space that their header names."""

from pathlib import Path

import pydicom
import simplejpeg
from pydicom.encaps import generate_frames
from pydicom.uid import JPEG2000, JPEG2000Lossless, JPEGBaseline8Bit

from cervipath.support.errors import CervipathError

_CODING_STYLE, _TO_ITS_COLOUR_TRANSFORM = b"\xff\x52", 8
_PIXEL_DATA_HEADER_BYTES = 12


def is_jfif(jpeg: bytes) -> bool:
    """Returns whether it has the JFIF marker, by which its colours are YCbCr."""
    return jpeg[6:10] == b"JFIF"


def hides_ycbcr(path: Path) -> bool:
    """Returns whether its header says RGB over JPEG tiles that are surely YCbCr.

    Raises where header and tiles disagree and either could be right.
    """
    with path.open("rb") as file:
        header = pydicom.dcmread(file, stop_before_pixels=True)
        stated, syntax = header.get("PhotometricInterpretation"), header.file_meta.get("TransferSyntaxUID")
        is_jpeg = syntax == JPEGBaseline8Bit and stated == "RGB"
        is_jpeg2000 = syntax in (JPEG2000, JPEG2000Lossless) and stated in ("YBR_ICT", "YBR_RCT")
        if "VOLUME" not in header.get("ImageType", ()) or not (is_jpeg or is_jpeg2000):
            return False
        file.seek(_PIXEL_DATA_HEADER_BYTES, 1)
        tile = next(generate_frames(file, number_of_frames=int(header.get("NumberOfFrames", 1))))
    if is_jpeg:
        if not is_jfif(tile):
            return False
        if simplejpeg.decode_jpeg_header(tile)[3] != "444":
            return True  # only colour differences are ever stored coarser
    elif tile[tile.index(_CODING_STYLE) + _TO_ITS_COLOUR_TRANSFORM]:
        return False
    raise CervipathError(
        f"{path.name} says that its colours are {stated}, but its tiles say otherwise, so they may be false. "
        "Convert the slide again, or give the scanner's own file."
    )
