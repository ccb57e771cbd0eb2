"""The one interface to a tissue model. Nothing above this package asks which kind it has."""

import hashlib
import os
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import ClassVar, NamedTuple, Self, Unpack

import cv2
import numpy as np
from numpy.typing import NDArray

from cervipath.domain.names import fingerprint
from cervipath.domain.region import Region
from cervipath.domain.tissue import SKIPPED, SQUAMOUS, Tissue, tissue_named
from cervipath.grading.calibration import Calibration
from cervipath.grading.evidence import Evidence
from cervipath.grading.operating_point import shifted
from cervipath.slides.content import content_print, matching_print
from cervipath.slides.slide import Rgb, Slide
from cervipath.support.errors import CervipathError
from cervipath.support.files import write_atomically
from cervipath.tissue_maps.notes import FORMAT_VERSION, Notes

_FORMAT_1_POINT = 0.62
_FORMAT_2_CHANGE = -0.7
"""Its points were set on a score that ran higher, and beside a rule that flagged any focus."""
ONLY_SEGMENTS = (
    "QuPath's ANN_MLP classifiers and thresholders run in `cervipath segment` only. To grade, use "
    "`cervipath train`, or train Random trees (RTrees) in QuPath."
)

Labels = NDArray[np.uint8]
Shares = NDArray[np.uint8]
"""Probabilities from 0 to 255, with one class to each plane or row."""


class View(NamedTuple):
    """Some cells' pixels, with the context that a model needs."""

    rgb: Rgb
    region: Region
    """Where `rgb` lies, in the model's pixels."""
    cells: Region
    step: int


class TissueModel(ABC):
    """Turns pixels into class probabilities, on a grid of cells that are `step` pixels wide."""

    suffix: ClassVar[str]
    default_calibration: Calibration
    name: str
    notes: Notes
    class_names: tuple[str, ...]
    class_colors: Sequence[tuple[int, int, int]]
    pixel_size_um: float
    grading_step: int
    finest_step: int
    context_cells: int | None = None
    """How far it reads round a box, if it spends as long on the box's glass as on its tissue."""
    evidence_planes, block_cells = 0, 1
    on_gpu = False
    only_segments = False
    knows_grade = True
    _sha256: str | None = None

    @abstractmethod
    def read(self, slide: Slide, cells: Region, step: int) -> View: ...

    @abstractmethod
    def probabilities(self, view: View, wanted: NDArray[np.bool_]) -> Shares:
        """Shape (classes, wanted cells), at the grading step. Each column sums to 255 at most."""

    def mapped(self, view: View, wanted: NDArray[np.bool_]) -> tuple[Shares, NDArray | None]:
        """Returns `probabilities`, and any planes of evidence over the blocks of the view's cells."""
        return self.probabilities(view, wanted), None

    def evidence(self, shares: Shares, planes: NDArray) -> Evidence | None:
        """Returns a slide's evidence from those planes, or None if its probabilities are all there is."""
        return None

    @abstractmethod
    def classes(self, view: View, wanted: NDArray[np.bool_]) -> Labels:
        """The class of each wanted cell."""

    def segment(self, slide: Slide, tile: Region, wanted: NDArray[np.uint8]) -> Labels:
        """One tile of a label map at the finest step, with `SKIPPED` for the cells not wanted."""
        return self.classify_region(slide, tile, self.finest_step, wanted)

    def classify_region(
        self, slide: Slide, cells: Region, step: int = 1, wanted: NDArray[np.uint8] | None = None
    ) -> Labels:
        """Class indices in the model's own order, and `SKIPPED` for the cells not wanted."""
        labels = np.full((cells.height, cells.width), SKIPPED, np.uint8)
        wanted = np.ones_like(labels) if wanted is None else wanted
        if wanted.any():
            box, inside = box_round(cells, wanted)
            labels[wanted > 0] = self.classes(self.read(slide, box, step), inside)
        return labels

    @abstractmethod
    def to_bytes(self) -> bytes: ...

    @abstractmethod
    def _copy(self, notes: Notes) -> Self: ...

    def with_notes(self, **notes: Unpack[Notes]) -> Self:
        """Returns an unsaved copy with these notes added, and no slide's name in the clear."""
        merged: Notes = {**self.notes, **notes, "format_version": FORMAT_VERSION}
        if (names := merged.pop("training_slides", None)) is not None:
            merged["training_prints"] = sorted({*map(fingerprint, names), *merged.get("training_prints", ())})
        return self._copy(merged)

    @property
    def calibration(self) -> Calibration:
        default, point = self.default_calibration, self.notes.get("operating_point")
        if "calibration" in self.notes:
            stored = {
                name: value for name, value in self.notes["calibration"].items() if name in vars(default)
            }
            found = replace(default, **stored, operating_point=point or default.operating_point)  # type: ignore[arg-type]
            return found if "size_allowance" in stored else shifted(found, _FORMAT_2_CHANGE)
        # Format 1 had a scale of its own. A lab that lowered its point keeps that caution.
        return replace(
            default, operating_point=default.operating_point * min(1, (point or 1) / _FORMAT_1_POINT)
        )

    @property
    def training_prints(self) -> tuple[str, ...] | None:
        """The fingerprints of its training slides' names, or None if it does not say."""
        names, prints = self.notes.get("training_slides"), self.notes.get("training_prints")
        return None if names is None and prints is None else (*map(fingerprint, names or ()), *(prints or ()))

    def has_learnt_from(self, slide: Slide) -> bool:
        """Returns whether a slide shows the same as one of its training slides, whatever its name."""
        known = [
            each
            for each in self.notes.get("training_contents", ())
            if each.startswith(f"{slide.width}x{slide.height}:")
        ]
        return bool(known and matching_print(content_print(slide), known))

    def remembered_scores(self, serious: bool) -> NDArray[np.float32]:
        """Returns its own scores, in log odds, for the high-grade or the benign cases that it remembers."""
        return np.empty(0, np.float32)

    @property
    def cell_size_um(self) -> float:
        return self.pixel_size_um * self.grading_step

    @property
    def sha256(self) -> str:
        """Of the file that it was read from, or that `save` writes."""
        self._sha256 = self._sha256 or hashlib.sha256(self.to_bytes()).hexdigest()
        return self._sha256

    def save(self, path: str | os.PathLike[str]) -> None:
        content = self.to_bytes()
        write_atomically(Path(path), content)
        self.name, self._sha256 = Path(path).name, hashlib.sha256(content).hexdigest()

    def __repr__(self) -> str:
        classes = ", ".join(self.class_names)
        return f"<{type(self).__name__} {self.name!r}: {classes} at {self.pixel_size_um:g} µm/px>"


def box_round(tile: Region, wanted: NDArray[np.uint8]) -> tuple[Region, NDArray[np.bool_]]:
    """The least box that holds a tile's wanted cells, and which of its cells they are."""
    box = Region(*cv2.boundingRect(wanted))
    return box._replace(x=tile.x + box.x, y=tile.y + box.y), wanted[box.slices] > 0


def tissue_table(classifier: TissueModel) -> Labels:
    """The `Tissue` for each label that the classifier gives. Refuses one that could hide an HSIL."""
    if classifier.only_segments:
        raise CervipathError(f"{classifier.name} cannot grade. {ONLY_SEGMENTS}")
    tissues = [_tissue_of(name) for name in classifier.class_names]
    if None in tissues:
        unknown = [
            name for name, tissue in zip(classifier.class_names, tissues, strict=True) if tissue is None
        ]
        problem = f"Cervipath does not know {', '.join(unknown)}"
    elif Tissue.HSIL not in tissues:
        problem = "none is HSIL, so it would miss every HSIL"
    elif not {Tissue.LSIL, Tissue.EXOCERVIX} & set(tissues):
        problem = "none is normal or LSIL epithelium"
    elif set(tissues) <= set(SQUAMOUS):
        problem = "none is stroma or ignored, so it would take all tissue for epithelium"
    else:
        return np.array(tissues + [SKIPPED] * (256 - len(tissues)), np.uint8)
    raise CervipathError(
        f"{classifier.name} cannot grade. Its classes are {', '.join(classifier.class_names)}, "
        f"and {problem}. Train one with annotations of HSIL, LSIL, Exocervical mucosa, Stroma and Ignore*."
    )


def _tissue_of(class_name: str) -> Tissue | None:
    tissue = tissue_named(class_name)
    return Tissue.GLASS if tissue is None and class_name.endswith("*") else tissue


def check_colours(slide: Slide, classifier: TissueModel) -> None:
    """An ICC profile shifts every colour, so a classifier holds only for the setting it was trained with."""
    trained_with_icc = classifier.notes.get("icc", False)
    if trained_with_icc != slide.icc_applied:
        trained, read, setting = ("with", "without", "on") if trained_with_icc else ("without", "with", "off")
        raise CervipathError(
            f"{classifier.name} was trained {trained} ICC colour profiles, but {slide.name} is read "
            f"{read} one. Turn QuPath's OpenSlide ICC preference {setting}, add the image to the project "
            "again and grade it there, or train a classifier on images read like this one."
        )


def check_fit(classifier: TissueModel) -> None:
    """Refuses a model that cannot grade."""
    tissue_table(classifier)
    if not classifier.knows_grade:
        raise CervipathError(
            f"{classifier.name} knows the anatomy and no grade. Use `cervipath measure`, or train a grade "
            "from your diagnoses with `cervipath train SLIDES --truth TABLE --out FILE.onnx`."
        )


def why_unfit(classifier: TissueModel) -> str | None:
    """Returns the reason that a model cannot grade, if there is one."""
    try:
        check_fit(classifier)
    except CervipathError as error:
        return str(error)
    return None
