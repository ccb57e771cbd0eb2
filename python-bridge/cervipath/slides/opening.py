"""Finding slides, and choosing the reader for each."""

import os
import warnings
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

from cervipath.domain.names import IMAGE_SUFFIXES, SLIDE_SUFFIXES
from cervipath.domain.region import Region
from cervipath.slides.companions import (
    dicom_series,
    first_bytes,
    is_mirax_folder,
    slide_files,
    with_its_parts,
)
from cervipath.slides.folder_search import slides_under
from cervipath.slides.pixel_size import AssumedPixelSize
from cervipath.slides.slide import Rgb, Slide
from cervipath.slides.tiled import several_scenes, unreadable
from cervipath.support.errors import CervipathError, CervipathWarning

PathLike = str | os.PathLike[str]


def open_slide(
    path: PathLike, pixel_size_um: float | None = None, *, icc: bool = False, crop: bool = True
) -> Slide:
    """Open a slide or a plain image. `pixel_size_um` is used if the file states no plausible one.

    With `icc`, colours pass through the slide's ICC profile, if it has one. Without `crop`, the slide keeps
    the blank field that a scanner records round the scanned area.
    """
    path = Path(path)
    if not os.path.isfile(path):  # noqa: PTH113, which raises where access is denied
        raise CervipathError(f"There is no file at {path}. Check the path, and that you may read it.")
    try:
        slide = _reader_for(path, crop)(path, pixel_size_um)
        for message in slide.warnings:
            warnings.warn(message, CervipathWarning, stacklevel=2)
        if icc:
            from cervipath.slides.icc import through_profile

            return through_profile(slide, path)
        return slide
    except CervipathError:
        raise
    except Exception as error:  # each library has its own kinds for a damaged file
        raise unreadable(path.name, error) from error


def stored_pixels(path: Path) -> Rgb:
    """A small image as it is stored, whether or not it states a pixel size."""
    with open_slide(path, AssumedPixelSize(1)) as image:
        return image.read_level(0, Region(0, 0, image.width, image.height))


def _reader_for(path: Path, crop: bool) -> Callable[[Path, float | None], Slide]:
    if path.suffix.lower() == ".vsi":
        raise ValueError("a VSI file opens as TIFF, but holds only previews of its scans")
    # Each reader is imported when needed, since their libraries are slow to load.
    if path.suffix.lower() == ".mrxs" and not is_mirax_folder(with_its_parts(path).with_suffix("")):
        raise CervipathError(
            f"{path.name} is only the index of a MIRAX slide. Copy the folder {path.stem}, with its "
            "Slidedat.ini, to lie beside it."
        )
    is_tiff = first_bytes(path)[:2] in (b"II", b"MM")
    if not (is_tiff or path.suffix.lower() in SLIDE_SUFFIXES - IMAGE_SUFFIXES or dicom_series(path)):
        from cervipath.slides.image_reader import ImageSlide

        return ImageSlide
    from cervipath.slides.openslide_reader import OpenSlideSlide, opens_in_openslide, vendor_of
    from cervipath.slides.tiff_reader import TiffSlide, has_focal_planes, holds_aperio_jpeg2000

    vendor = vendor_of(path)
    if vendor == "dicom":
        from cervipath.slides.dicom_colours import hides_ycbcr

        if sum(map(hides_ycbcr, slide_files(path))) or not opens_in_openslide(path):
            from cervipath.slides.dicom_reader import DicomSlide

            return DicomSlide
    if vendor in (None, "generic-tiff") or (vendor == "aperio" and not holds_aperio_jpeg2000(path)):
        return TiffSlide
    if is_tiff and vendor in ("aperio", "hamamatsu") and has_focal_planes(path):
        raise several_scenes(path.name)
    return partial(OpenSlideSlide, crop=crop)


def as_paths(given: PathLike | Iterable[PathLike]) -> list[Path]:
    return list(map(Path, [given] if isinstance(given, str | os.PathLike) else given))


def find_slides(inputs: PathLike | Iterable[PathLike]) -> list[Path]:
    """The files named, and the slides at any depth in the folders named, each once and in a fixed order.

    A slide of several files is given by its index file or, in DICOM, its largest.
    """
    found: dict[tuple[Path, str | None], Path] = {}
    for path in as_paths(inputs):
        if not os.path.exists(path):  # noqa: PTH110
            raise CervipathError(f"There is no file or folder at {path}. Check the path.")
        slides = slides_under(path) if path.is_dir() else [path]
        if not slides:
            raise CervipathError(
                f"{path} holds no slides. Name a folder with files in {', '.join(sorted(SLIDE_SUFFIXES))}."
            )
        for slide in slides:
            series = dicom_series(slide)
            place = Path(os.path.realpath(slide.parent if series else slide)), series
            if place not in found:
                found[place] = max(sorted(slide_files(slide)), key=os.path.getsize) if series else slide
    return list(found.values())
