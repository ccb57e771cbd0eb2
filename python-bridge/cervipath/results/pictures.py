"""Parts of a slide and of its label map as embedded images. Pages lay them out in micrometres."""

import base64
import io
import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated

import cv2
import numpy as np
import PIL.Image
import shapely
from numpy.typing import NDArray
from pydantic import AfterValidator, PlainSerializer, SerializationInfo, ValidationInfo

from cervipath.domain.assessment import Polyline
from cervipath.domain.region import Region
from cervipath.domain.result import SlideResult
from cervipath.results.colors import MAP_PALETTE
from cervipath.results.windows import Window
from cervipath.slides.slide import Slide
from cervipath.slides.tissue_mask import OVERVIEW_UM

FINEST_UM = 0.5
_WIDEST_READ_UM = 1800
"""Wider windows come from the overview, which is already in memory."""


def _into_file(uri: str, storing: SerializationInfo) -> str:
    """Moves the image into the context's files, and returns its name there."""
    kind, _, content = uri.removeprefix("data:image/").partition(";base64,")
    files: dict[str, bytes] = storing.context  # type: ignore[assignment]
    files[name := f"{len(files) + 1}.{kind}"] = base64.b64decode(content)
    return name


def _from_file(name: str, reading: ValidationInfo) -> str:
    return _uri("png" if name.endswith("png") else "jpeg", reading.context[name]) if reading.context else name


@dataclass(frozen=True)
class Picture:
    window: Window
    uri: Annotated[str, AfterValidator(_from_file), PlainSerializer(_into_file)]
    pixel_um: float


def detail_um(slide: Slide) -> float:
    """The scan's own pixels, or those of the level next to `FINEST_UM`, which need no resampling."""
    sizes = (slide.pixel_size_um * level.downsample for level in slide.levels)
    fine = max((size for size in sizes if size <= 1.05 * FINEST_UM), default=slide.pixel_size_um)
    return fine if fine >= 0.8 * FINEST_UM else FINEST_UM


def slide_picture(slide: Slide, window: Window, most_pixels: int) -> Picture:
    """At the finest resolution that keeps its longer side within about `most_pixels`."""
    span_um = max(window.width, window.height)
    is_wide = span_um > max(_WIDEST_READ_UM, most_pixels * detail_um(slide))
    stored_um = OVERVIEW_UM if is_wide else detail_um(slide)
    # Averaging by a whole factor is many times faster than by any other.
    factor = max(1, math.ceil(span_um / stored_um / most_pixels - 0.01))
    pixel_um = factor * stored_um
    region = _region(window, pixel_um)
    if is_wide:
        part = slide.overview(OVERVIEW_UM)[region.scaled(factor).slices]
        rgb = np.asarray(cv2.resize(part, region[2:], interpolation=cv2.INTER_AREA))
    else:
        rgb = slide.averaged(region, pixel_um)
    return Picture(_covered(region, pixel_um), data_uri(rgb, "jpeg", cv2.IMWRITE_JPEG_QUALITY, 82), pixel_um)


def map_picture(result: SlideResult, window: Window, most_pixels: int) -> Picture:
    step = math.ceil(max(window.width, window.height) / result.label_size_um / most_pixels)
    pixel_um = step * result.label_size_um
    region, labels = _region(window, pixel_um), result.labels
    for axis, (start, end) in enumerate([(region.y, region.bottom), (region.x, region.right)]):
        labels = labels.take(np.arange(start, end) * step + step // 2, axis, mode="clip")
    image, file = PIL.Image.fromarray(labels), io.BytesIO()
    image.putpalette(MAP_PALETTE.tobytes())
    image.save(file, "png", compress_level=2)
    return Picture(_covered(region, pixel_um), _uri("png", file.getvalue()), pixel_um)


def data_uri(rgb: NDArray, kind: str, *options: int) -> str:
    return _uri(kind, cv2.imencode(f".{kind}", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), options)[1].tobytes())


def svg_path(lines: Iterable[Polyline], end: str = "") -> str:
    points = (" ".join(map(str, np.rint(line).astype(int).ravel().tolist())) for line in lines if len(line))
    return "".join(f"M{each}{end}" for each in points)


def shape_path(shape: shapely.Geometry) -> str:
    parts = shapely.get_parts(shape.boundary if shape.area and shape.boundary else shape)
    return svg_path(map(shapely.get_coordinates, parts))


def round_below(value: float) -> float:
    """The nearest 1, 2 or 5 times a power of ten that is no greater."""
    power = 10.0 ** math.floor(math.log10(value))
    return power * max((step for step in (2, 5) if step * power <= value), default=1)


def _uri(kind: str, content: bytes) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def _region(window: Window, pixel_um: float) -> Region:
    x, y = int(window.left / pixel_um), int(window.top / pixel_um)
    return Region(
        x, y, max(1, round(window.right / pixel_um) - x), max(1, round(window.bottom / pixel_um) - y)
    )


def _covered(region: Region, pixel_um: float) -> Window:
    return Window(*(round(each * pixel_um, 2) for each in (region.x, region.y, region.right, region.bottom)))
