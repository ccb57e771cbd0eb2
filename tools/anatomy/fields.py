"""The pictures that teach the anatomy model, each with a label for every pixel."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import shapely
from atlas import AtlasSlide, listed_slides
from numpy.typing import NDArray

from cervipath.domain.region import Region
from cervipath.domain.tissue import tissue_named
from cervipath.slides.annotations import polygons_in, read_annotations
from cervipath.slides.slide import Rgb
from cervipath.slides.tissue_mask import find_tissue
from cervipath.tissue_network.layout import PIXEL_SIZE_UM, anatomy_of

SQUAMOUS, GLANDS, IMMUNE, BLOOD, STROMA, DEBRIS, GLASS, NOT_SQUAMOUS, UNKNOWN = range(9)
"""The first six are the model's outputs. Glass is taught as debris, and weighs less."""
_OWN_LABELS = Path(__file__).with_name("labels.json")
_SIDE, _SAMPLE_SIDE, _SAMPLES_A_SLIDE = 640, 256, 200
_DARKEST_GLASS, _LEAST_GLASS_PX = 218, 25

Labels = NDArray[np.uint8]


class Field(NamedTuple):
    slide: str
    rgb: Rgb
    labels: Labels


def read_fields(folder: Path, clones: Path) -> tuple[list[Field], list[Field]]:
    """Returns the painted fields, and random ones from the slides that hold no squamous epithelium."""
    listed, own = listed_slides(folder / "slides.csv"), json.loads(_OWN_LABELS.read_bytes())
    painted, sampled = list(_published(folder / "images")), []
    for name, entry in own.items():
        with AtlasSlide(listed[name], clones) as slide:
            painted += [_cut(slide, each["centre"], each["outlines"]) for each in entry["fields"]]
            sampled += [] if entry["has_squamous"] else _sampled(slide)
    return painted, sampled


def _published(folder: Path) -> Iterator[Field]:
    for file in sorted(folder.glob("*.geojson")):
        rgb = cv2.imread(str(file.with_suffix(".jpg")), cv2.IMREAD_COLOR_RGB)
        areas = [
            (anatomy_of(each.tissue), [shapely.get_coordinates(ring) for ring in shapely.get_rings(part)])
            for each in read_annotations(file)
            for part in polygons_in(each.geometry)
        ]
        yield _painted(file.stem.rsplit("_", 2)[0], rgb, areas)


def _cut(slide: AtlasSlide, centre: list[int], outlines: dict[str, list[list[int]]]) -> Field:
    """The centre is in the slide's finest pixels, and each ring is x, y, x, y... in the field's."""
    x, y = (max(0, round(at * slide.pixel_size_um / PIXEL_SIZE_UM) - _SIDE // 2) for at in centre)
    areas = [
        (anatomy_of(tissue_named(name)), [np.reshape(ring, (-1, 2)) for ring in rings])
        for name, rings in outlines.items()
    ]
    return _painted(slide.name, slide.read(Region(x, y, _SIDE, _SIDE), PIXEL_SIZE_UM), areas)


def _painted(slide: str, rgb: Rgb, areas: list[tuple[int, list[NDArray]]]) -> Field:
    labels = np.full(rgb.shape[:2], UNKNOWN, np.uint8)
    white = (cv2.blur(rgb, (3, 3)).min(axis=2) > _DARKEST_GLASS).view(np.uint8)
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (_LEAST_GLASS_PX,) * 2)
    labels[cv2.morphologyEx(white, cv2.MORPH_OPEN, disc) > 0] = GLASS
    for label, rings in areas:
        cv2.fillPoly(labels, [np.rint(ring).astype(np.int32) for ring in rings], (label,))
    return Field(slide, rgb, labels)


def _sampled(slide: AtlasSlide) -> list[Field]:
    points, extent = find_tissue(slide).points_um() / PIXEL_SIZE_UM, slide.extent(PIXEL_SIZE_UM)
    chosen = np.random.default_rng(0).permutation(points)[:_SAMPLES_A_SLIDE]
    labels = np.full((_SAMPLE_SIDE,) * 2, NOT_SQUAMOUS, np.uint8)
    return [
        Field(slide.name, slide.read(extent.square_near(x, y, _SAMPLE_SIDE), PIXEL_SIZE_UM), labels)
        for x, y in chosen.tolist()
    ]
