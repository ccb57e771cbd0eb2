"""A graded or measured slide, and what made it."""

from dataclasses import dataclass, field
from enum import StrEnum

import numpy as np
from numpy.typing import NDArray

from cervipath.domain.assessment import UNREAD, Assessment, Finding, Grade, Piece, Polyline, UncertainRegion
from cervipath.domain.margins import MeasuredMargin

NOT_GRADED = "Measured, not graded"
"""What is shown in place of a grade, for a measured slide on which no lesion is outlined."""


class Method(StrEnum):
    MODEL = "model"
    OUTLINES = "outlines"
    MEASUREMENT = "measurement"
    """The built-in model's anatomy, with any lesions that are outlined on it."""


@dataclass(frozen=True)
class Provenance:
    classifier_name: str
    classifier_sha256: str
    recipe: str | None
    """None for a classifier that does not say, such as one trained in QuPath's own dialog."""
    classes: tuple[str, ...]
    classifier_pixel_size_um: float
    step: int
    synthetic: bool
    """The classifier was trained on synthetic slides."""
    version: str
    training_slides: tuple[str, ...] | None = None
    """Fingerprints of their names. None for a classifier that does not say."""
    method: Method = Method.MODEL
    is_training_slide: bool = False
    """The slide shows the same as one that the classifier learnt from, whatever its name."""


@dataclass(frozen=True, eq=False)
class SlideResult:
    slide: str
    width: int
    height: int
    pixel_width_um: float
    pixel_height_um: float
    """Dividing a position in micrometres by these gives QuPath's coordinates."""
    labels: NDArray[np.uint8] = field(repr=False)
    """`Tissue` values over the whole slide, and `SKIPPED` for glass that was not classified."""
    label_size_um: float
    assessment: Assessment = field(repr=False)
    provenance: Provenance
    warnings: tuple[str, ...] = ()
    margins: tuple[MeasuredMargin, ...] = ()
    """One for each that was drawn. A results folder's also allow for its review."""
    is_graded: bool = True
    """False for a measurement with no lesion outlined, which has no grade, involvement or score."""
    outlined_um: tuple[Polyline, ...] = field(default=(), repr=False)
    """In a measurement, the tissue that is outlined as HSIL, before it is trimmed to the epithelium."""

    @property
    def grade(self) -> Grade | None:
        return self.assessment.grade if self.is_graded else None

    @property
    def involvement(self) -> float | None:
        return self.assessment.involvement if self.is_graded else None

    @property
    def score(self) -> float | None:
        return self.assessment.score if self.is_graded else None

    @property
    def deciding_finding(self) -> Finding | None:
        """The one that set the grade."""
        return self.assessment.highest or next((f for f in self.findings if f.grade == self.grade), None)

    def grade_of(self, piece: Piece) -> Grade | None:
        """Returns a piece's grade. In a measurement, only one with an outlined lesion has any."""
        is_outlined = any(each.piece == piece.number and each.reason not in UNREAD for each in self.findings)
        return piece.grade if is_outlined or self.provenance.method != Method.MEASUREMENT else None

    @property
    def findings(self) -> tuple[Finding, ...]:
        return self.assessment.findings

    @property
    def uncertain(self) -> tuple[UncertainRegion, ...]:
        return self.assessment.uncertain
