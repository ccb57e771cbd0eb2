"""How a project says that an image is to be read: QuPath's server builder."""

from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from cervipath.domain.names import SLIDE_SUFFIXES
from cervipath.slides.moved_images import ImageFinder
from cervipath.slides.opening import open_slide
from cervipath.slides.pixel_size import (
    LARGEST_UM,
    SMALLEST_UM,
    AssumedPixelSize,
    PixelSize,
    choose_pixel_size,
    disagreement,
)
from cervipath.slides.slide import Slide
from cervipath.support.errors import CervipathError

_ICC = "--icc-profile"
_NO_CROP = "--no-crop"
_HARMLESS_ARGUMENTS = {_ICC, _NO_CROP, "--series", "0"}
_SHARED_READERS = ("OpenslideServerBuilder", "ImageJServerBuilder")


class ImageSource:
    def __init__(self, builder: dict[str, Any], pixel_size_um: float | None) -> None:
        self._supplied_um = pixel_size_um
        # A pyramid made on the fly changes no coordinate.
        self._builder = builder["builder"] if builder.get("builderType") == "pyramidize" else builder
        self._metadata = builder.get("metadata") or self._builder.get("metadata") or {}
        self._arguments = list(map(str, self._builder.get("args") or []))
        self._stated = _stated_pixel_size(self._metadata)
        self.uri = str(self._builder.get("uri", ""))
        self.icc = _ICC in self._arguments

    @property
    def pixel_size(self) -> PixelSize | None:
        """The project's, or else the one supplied."""
        if self._stated is None and self._supplied_um is None:
            return None
        return choose_pixel_size(self.uri, self._stated, self._supplied_um)

    def locate(self, name: str, finder: ImageFinder) -> Path:
        if obstacle := self._obstacle():
            raise _only_in_qupath(name, obstacle)
        return finder.find(name, self.uri)

    def open(self, name: str, path: Path, icc: bool) -> Slide:
        pixel_size = self.pixel_size
        try:
            size_um = AssumedPixelSize(self._stated[0]) if self._stated else self._supplied_um
            slide = open_slide(path, size_um, icc=icc, crop=_NO_CROP not in self._arguments)
            # Bio-Formats never crops, and no argument says so.
            if self._metadata.get("width", 0) > slide.width or self._metadata.get("height", 0) > slide.height:
                slide.close()
                slide = open_slide(path, size_um, icc=icc, crop=False)
        except CervipathError as error:
            is_shared = str(self._builder.get("providerClassName")).endswith(_SHARED_READERS)
            if is_shared or (path.suffix.lower() in SLIDE_SUFFIXES and not error.__cause__):
                raise
            raise _only_in_qupath(name, f"Python's readers cannot open {path.name}") from error
        width, height = self._metadata.get("width", slide.width), self._metadata.get("height", slide.height)
        if (width, height) != (slide.width, slide.height):
            slide.close()
            raise CervipathError(
                f"{name} is {width} x {height} px in the project, but {path} reads as {slide.width} x "
                f"{slide.height}. If that is the right file, use the Cervipath extension in QuPath."
            )
        slide.name = name
        if self._stated and pixel_size:
            slide.pixel_width_um, slide.pixel_height_um = pixel_size
            for message in disagreement(name, self._stated, self._supplied_um):
                slide.warn(message)
        return slide

    def _obstacle(self) -> str | None:
        kind = self._builder.get("builderType")
        if kind != "uri":
            return f"the project holds it as a view of kind '{kind}', not as a plain file"
        if not self.uri.startswith("file:"):
            return f"it is on the server {urlsplit(self.uri).hostname}"
        if not _HARMLESS_ARGUMENTS.issuperset(self._arguments):
            return f"it is opened with {' '.join(self._arguments)}"
        return None


def _stated_pixel_size(metadata: dict[str, Any]) -> PixelSize | None:
    calibration = metadata.get("pixelCalibration") or {}
    sides = [calibration.get(side) or {} for side in ("pixelWidth", "pixelHeight")]
    if all(side.get("unit") == "µm" and SMALLEST_UM <= side["value"] <= LARGEST_UM for side in sides):
        return sides[0]["value"], sides[1]["value"]
    return None


def _only_in_qupath(name: str, cause: str) -> CervipathError:
    return CervipathError(
        f"Only QuPath can read {name}: {cause}. Use the Cervipath extension in QuPath, "
        "or without a window: QuPath script grade_project.groovy --args PROJECT. To train there, use "
        "train_network.groovy or train_classifier.groovy."
    )
