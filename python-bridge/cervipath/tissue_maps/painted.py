"""The areas that a user has painted, ready to learn from."""

import warnings
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace

import numpy as np
import shapely
from numpy.typing import NDArray

from cervipath.domain.diagnosis import Diagnosis, diagnosis_of
from cervipath.domain.margins import margin_named
from cervipath.domain.names import fingerprint
from cervipath.domain.tissue import Tissue
from cervipath.slides.annotations import Annotation, polygons_in, warn_if_off_image
from cervipath.slides.appearance import Appearance, measure_appearance
from cervipath.slides.content import content_print
from cervipath.slides.restored import restored
from cervipath.slides.slide import Slide
from cervipath.slides.tissue_mask import find_tissue
from cervipath.support.errors import CervipathWarning
from cervipath.support.resources import read_model_data
from cervipath.support.threads import map_in_threads
from cervipath.tissue_maps.familiarity import appearance_ranges
from cervipath.tissue_maps.notes import Notes

CLASS_NAMES = ", ".join(tissue.label for tissue in Tissue)
_POINT_RADIUS_PIXELS = read_model_data("sampling.json")["point_radius_px"]


@dataclass(frozen=True)
class TrainingImage:
    name: str
    open: Callable[[], AbstractContextManager[Slide]]
    annotations: Sequence[Annotation]
    diagnosis: Diagnosis | None = None
    patient: str = ""
    """Images that share one are held out together."""
    case: str = ""
    """Set where the diagnosis is a case's, whose lesion need be on only one of the images that share this."""
    suspects_um: Sequence[tuple[float, float, float]] | None = None
    """The x, y and extent of each flagged finding, if it has been graded."""
    sample: str | None = None
    """Its file's fingerprint, which spares reading the image to tell whether it has been learnt."""

    @property
    def group(self) -> str:
        return self.patient or f"image {self.name}"


Painted = dict[Tissue, NDArray[np.object_]]
"""One image's polygons by class, in pixels at the model's resolution."""


def painted_areas(image: TrainingImage, pixel_size_um: float) -> Painted:
    """Points and lines become a pixel or two wide. Where classes overlap, the smaller annotation wins."""
    with image.open() as slide:
        scale = np.array([slide.pixel_width_um, slide.pixel_height_um]) / pixel_size_um
        frame = shapely.box(*slide.extent(pixel_size_um))
        warn_if_off_image(image.annotations, slide)
    known = [annotation for annotation in image.annotations if annotation.tissue is not None]
    scaled = shapely.transform(np.array([each.geometry for each in known], object), lambda xy: xy * scale)
    shapes = np.array([s if s.area else s.buffer(_POINT_RADIUS_PIXELS, quad_segs=2) for s in scaled], object)
    shapes = shapely.intersection(shapely.make_valid(shapes), frame)
    areas, tree = shapely.area(shapes), shapely.STRtree(shapes)
    painted: dict[Tissue | None, list[shapely.Geometry]] = defaultdict(list)
    for annotation, shape, area in zip(known, shapes, areas, strict=True):
        rivals = [i for i in tree.query(shape) if known[i].tissue != annotation.tissue and areas[i] <= area]
        own = shape.difference(shapely.union_all(shapes[rivals])) if rivals else shape
        painted[annotation.tissue] += [part for part in polygons_in(own) if part.area > 0.1]
    return {
        tissue: np.array(parts, object) for tissue, parts in painted.items() if tissue is not None and parts
    }


def _graded_as(painted: Painted, diagnosis: Diagnosis | None) -> Diagnosis | None:
    """The worst that the strokes and the diagnosis show."""
    shown = [diagnosis, *(diagnosis_of(tissue) for tissue in painted)]
    return min(filter(None, shown), key=list(Diagnosis).index, default=None)


def _look_and_print(
    image: TrainingImage, painted: Painted, pixel_size_um: float
) -> tuple[Appearance | None, str]:
    """Returns how the slide looks where it was annotated, or else all over, and its content's print."""
    polygons = [polygon for tissue, parts in painted.items() if tissue != Tissue.GLASS for polygon in parts]
    points_um = shapely.get_coordinates(shapely.point_on_surface(polygons)) * pixel_size_um
    with image.open() as slide:
        mask = find_tissue(slide)
        look = measure_appearance(restored(slide, mask), points_um if painted else mask.points_um())
        return look, content_print(slide)


def training_notes(images: list[TrainingImage], painted: list[Painted], pixel_size_um: float) -> Notes:
    """Returns how the images look, and what they will be known by, in their order."""
    seen = list(
        map_in_threads(lambda each: _look_and_print(*each, pixel_size_um), zip(images, painted, strict=True))
    )
    return {
        "training_prints": [fingerprint(image.name) for image in images],
        "training_contents": [content for _, content in seen],
        "appearance": appearance_ranges([look for look, _ in seen]),
    }


def unused_annotations(images: Sequence[TrainingImage]) -> dict[str, int]:
    annotations = (annotation for image in images for annotation in image.annotations)
    unused = Counter(
        each.class_name or "(no class)"
        for each in annotations
        if each.tissue is None and not margin_named(each.class_name)
    )
    if unused:
        listing = ", ".join(f"{name} ({count})" for name, count in unused.most_common())
        _warn(f"Annotations of unknown classes were not used: {listing}. The classes are {CLASS_NAMES}.")
    return dict(unused)


def paint(images: Sequence[TrainingImage], pixel_size_um: float) -> tuple[list[TrainingImage], list[Painted]]:
    """The images that have strokes or a diagnosis to learn from, and their areas."""
    usable, painted = [], []
    for image in images:
        areas = painted_areas(image, pixel_size_um)
        lost = {t.label for each in image.annotations if (t := each.tissue) is not None and t not in areas}
        if lost:
            _warn(
                f"In {image.name}, the annotations of {', '.join(sorted(lost))} lie outside the image or "
                "under another class, and were not used. Check that they belong to this image."
            )
        if image.diagnosis and _graded_as(areas, image.diagnosis) != image.diagnosis:
            _warn(
                f"{image.name} is diagnosed {image.diagnosis}, but has {_graded_as(areas, None)} "
                "painted on it, so its diagnosis was not used. Correct one of the two."
            )
            image = replace(image, diagnosis=None)
        if areas or image.diagnosis:
            usable.append(image)
            painted.append(areas)
    return usable, painted


def _warn(message: str) -> None:
    warnings.warn(message, CervipathWarning, stacklevel=2)
