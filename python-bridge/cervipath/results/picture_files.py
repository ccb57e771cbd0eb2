"""A slide's pictures on disk: `pictures.zip`, which holds each image and an index of what it shows."""

import base64
import io
import zipfile
from collections.abc import Sequence
from datetime import date
from pathlib import Path
from typing import Literal

import cv2
import numpy as np
from pydantic import BaseModel, Field

from cervipath.domain.result import SlideResult
from cervipath.results.gallery import Plate, overviews, plates
from cervipath.results.looks import group_findings
from cervipath.results.pictures import Picture, detail_um
from cervipath.results.windows import Window
from cervipath.slides.slide import Slide
from cervipath.support.errors import CervipathError
from cervipath.support.files import write_atomically

PICTURES_FILE = "pictures.zip"
_INDEX, _LARGEST_MB = "index.json", 500
_MOST_CHANGE = 0.1


class UnplacedPair(BaseModel):
    """A picture and its map from Cervipath 0.2, which did not say where they lie. Units are the page's."""

    finding: int | None
    picture: Picture
    tissue_map: Picture
    lines: dict[str, str]
    """An SVG path for each kind of guide."""
    width_um: float | None


class SlidePictures(BaseModel):
    """The content of `index.json`, where each `uri` is the name of a file beside it."""

    format_version: Literal[1] = 1
    made: date | None
    detail_um: float | None
    overviews: list[tuple[Picture, Picture]] = Field(default_factory=list)
    """The slide and its map: the whole, and then any parts that are too small to read in it."""
    plates: list[Plate] = Field(default_factory=list)
    unplaced: list[UnplacedPair] = Field(default_factory=list)

    @property
    def whole(self) -> tuple[Picture, ...]:
        """Returns the whole slide and its map, if there are any."""
        pairs = [*self.overviews, *((each.picture, each.tissue_map) for each in self.unplaced)]
        return pairs[0] if pairs else ()


def take_pictures(result: SlideResult, slide: Slide, also_shown: Sequence[Window] = ()) -> SlidePictures:
    looks = group_findings(result.findings)
    whole, close = overviews(result, slide, looks, also_shown), plates(result, slide, looks)
    return SlidePictures(made=date.today(), detail_um=detail_um(slide), overviews=whole, plates=close)


def write_pictures(path: Path, pictures: SlidePictures) -> None:
    files: dict[str, bytes] = {}
    index = pictures.model_dump_json(context=files)
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, data in {_INDEX: index.encode(), **files}.items():
            archive.writestr(zipfile.ZipInfo(name), data)  # undated, so that a rerun gives the same bytes
    write_atomically(path, content.getvalue())


def read_pictures(path: Path) -> SlidePictures:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(each.file_size for each in archive.infolist()) > _LARGEST_MB * 10**6:
                raise ValueError(f"it holds over {_LARGEST_MB} MB")
            files = {name: archive.read(name) for name in archive.namelist()}
        return SlidePictures.model_validate_json(files[_INDEX], context=files)
    except Exception as error:  # each kind of compression has its own
        raise CervipathError(f"Cannot read {path} ({error!r}). Grade the slide again.") from error


def show_same_slide(one: SlidePictures | None, other: SlidePictures | None) -> bool:
    """Judges by their pictures, for a result that does not say which file it came from."""
    if not (one and other and one.whole and other.whole):
        return False
    try:
        encoded = (base64.b64decode(each.whole[0].uri.partition(",")[2]) for each in (one, other))
        greys = (
            np.asarray(cv2.imdecode(np.frombuffer(each, np.uint8), cv2.IMREAD_GRAYSCALE)) for each in encoded
        )
        first, second = (
            cv2.resize(each, (96, 96), interpolation=cv2.INTER_AREA).astype(float) for each in greys
        )
    except (ValueError, cv2.error):
        return False
    return bool(np.abs(first - second).mean() <= 1 + _MOST_CHANGE * first.std())
