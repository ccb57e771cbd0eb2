"""A graded slide, and what made it."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from cervipath.domain.assessment import Assessment, Finding, Grade, UncertainRegion
from cervipath.domain.margins import MeasuredMargin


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

    @property
    def grade(self) -> Grade:
        return self.assessment.grade

    @property
    def involvement(self) -> float:
        return self.assessment.involvement

    @property
    def score(self) -> float:
        return self.assessment.score

    @property
    def findings(self) -> tuple[Finding, ...]:
        return self.assessment.findings

    @property
    def uncertain(self) -> tuple[UncertainRegion, ...]:
        return self.assessment.uncertain
