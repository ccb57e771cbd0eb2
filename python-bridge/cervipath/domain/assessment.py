"""What the thickness rule says of one label map.

Positions are (x, y) in micrometres from the top left corner of the map, which is that of the slide.
"""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np
from numpy.typing import NDArray

from cervipath.domain.tissue import Tissue

Polyline = NDArray[np.float64]
"""Shape (points, 2)."""


class Grade(StrEnum):
    """Listed worst first."""

    HSIL = "HSIL"
    REVIEW = "Review"
    LSIL = "LSIL"
    NO_SIL = "No SIL"
    INSUFFICIENT = "Insufficient"

    @property
    def rank(self) -> int:
        """0 for the worst grade."""
        return list(Grade).index(self)

    @property
    def is_flagged(self) -> bool:
        """Whether it is `HSIL` or `Review`."""
        return self.rank <= Grade.REVIEW.rank


class Reason(StrEnum):
    """Why a finding has its grade."""

    ABOVE_LOWER_THIRD = "above lower third"
    DETACHED = "detached"
    TANGENTIAL = "tangential"
    IN_GLAND = "in gland"
    TORN = "torn"
    PATCHY = "patchy"
    NARROW = "narrow"
    AT_IMAGE_EDGE = "at image edge"
    UNCONVINCING = "unconvincing"
    NOT_BENIGN = "not clearly benign"
    UNFAMILIAR_STAIN = "unfamiliar stain"
    OUT_OF_FOCUS = "out of focus"
    WRONG_SCALE = "wrong scale"
    TOO_DARK = "too dark"
    TOO_FAINT = "too faint"
    UNDER_INK = "under ink"
    FOLDED = "folded"
    CALLED_GLASS = "stained but called glass"
    WITHIN_LOWER_THIRD = "within lower third"
    LOW_GRADE = "low grade"

    @property
    def grade(self) -> Grade:
        return _MEANINGS[self][0]

    @property
    def label(self) -> str:
        """As a pathologist would put it."""
        return _MEANINGS[self][1]

    @property
    def sentence(self) -> str:
        return _MEANINGS[self][2]


UNREAD = (
    *(Reason.UNFAMILIAR_STAIN, Reason.WRONG_SCALE, Reason.OUT_OF_FOCUS, Reason.TOO_DARK, Reason.TOO_FAINT),
    *(Reason.UNDER_INK, Reason.FOLDED, Reason.CALLED_GLASS),
)
"""Why tissue was not read. A map of such tissue holds 1 for the first of these, and 0 where it was read."""


_MEANINGS = {
    Reason.ABOVE_LOWER_THIRD: (
        Grade.HSIL,
        "above the lower third",
        "High-grade change rises past the lower third of the epithelium.",
    ),
    Reason.DETACHED: (
        Grade.REVIEW,
        "no base seen",
        "Possible HSIL, with no base found to measure it from. It may be detached.",
    ),
    Reason.TANGENTIAL: (
        Grade.REVIEW,
        "tangential",
        "Possible HSIL that seems to be cut tangentially, so its height is unknown.",
    ),
    Reason.IN_GLAND: (
        Grade.REVIEW,
        "gland or nest",
        "Possible HSIL with no free surface found over it, as in a gland or a nest.",
    ),
    Reason.TORN: (
        Grade.REVIEW,
        "thin or torn",
        "Possible HSIL in thin epithelium, whose surface may be torn off.",
    ),
    Reason.PATCHY: (
        Grade.REVIEW,
        "patchy",
        "Possible HSIL, whose height could not be followed from the base.",
    ),
    Reason.NARROW: (
        Grade.REVIEW,
        "narrow",
        "Possible HSIL passes the lower third, but too narrowly to measure.",
    ),
    Reason.AT_IMAGE_EDGE: (
        Grade.REVIEW,
        "at the image's edge",
        "Possible HSIL runs out of the image, so its height is unknown.",
    ),
    Reason.UNCONVINCING: (
        Grade.REVIEW,
        "possible HSIL",
        "Possible HSIL rises past the lower third, but the model is not sure of it.",
    ),
    Reason.NOT_BENIGN: (
        Grade.REVIEW,
        "HSIL not excluded",
        "The model cannot call this tissue benign. Look for HSIL and for invasion.",
    ),
    Reason.UNFAMILIAR_STAIN: (
        Grade.REVIEW,
        "unfamiliar stain",
        "The stain is unlike that of the training slides, as with immunohistochemistry or a faded section.",
    ),
    Reason.OUT_OF_FOCUS: (
        Grade.REVIEW,
        "out of focus",
        "This tissue is out of focus, or the pixel size is wrong, and it could not be read.",
    ),
    Reason.WRONG_SCALE: (
        Grade.REVIEW,
        "wrong scale",
        "Detail is not the size that it is on the training slides. Check the pixel size.",
    ),
    Reason.TOO_DARK: (Grade.REVIEW, "too dark", "This tissue is too dark to read."),
    Reason.TOO_FAINT: (
        Grade.REVIEW,
        "too faint",
        "This tissue is too faintly stained or too brightly lit to read.",
    ),
    Reason.UNDER_INK: (
        Grade.REVIEW,
        "under ink",
        "This tissue seems to lie under ink, and could not be read.",
    ),
    Reason.FOLDED: (Grade.REVIEW, "folded", "This tissue seems folded or too thick, and could not be read."),
    Reason.CALLED_GLASS: (
        Grade.REVIEW,
        "not recognised",
        "This area is stained, but the model did not recognise it as tissue.",
    ),
    Reason.WITHIN_LOWER_THIRD: (
        Grade.LSIL,
        "lower third only",
        "Atypical cells stay within the lower third of the epithelium.",
    ),
    Reason.LOW_GRADE: (Grade.LSIL, "low-grade change", "The epithelium shows low-grade change."),
}


@dataclass(frozen=True, eq=False)
class Finding:
    number: int
    """From 1, in the order in which to look."""
    piece: int
    reason: Reason
    x_um: float
    y_um: float
    """With `x_um`, the most suspect point."""
    length_um: float
    """Its extent. For unread tissue, that of all its parts together."""
    thickness_um: float | None
    """Of the epithelium there; None where it could not be measured, as for `involvement`."""
    involvement: float | None
    outline_um: Polyline
    suspicion: float | None = None
    """The model's calibrated probability of HSIL. None for a map with no probabilities, or unread tissue."""
    gland_depth_um: float | None = None
    """From the surface to the deepest high-grade tissue that it has in a gland."""
    focus_um: float | None = None
    """The length of the part that gave the reason, where that is under half of the finding."""
    other_outlines_um: tuple[Polyline, ...] = ()
    """Of its further parts: crumbs that were scored together, or the rest of the unread tissue."""
    surface_um: float = 0
    """The length of measured surface under which it rises."""
    is_repeat: bool = False
    """An earlier finding shows the same place, on another level of the block."""

    @property
    def outlines_um(self) -> tuple[Polyline, ...]:
        return self.outline_um, *self.other_outlines_um

    @property
    def sentence(self) -> str:
        if self.focus_um is None:
            return self.reason.sentence
        return (
            f"{self.reason.sentence} That holds for {self.focus_um:.0f}\N{NO-BREAK SPACE}µm of it, "
            "and the outline takes in the suspect tissue nearby."
        )

    @property
    def grade(self) -> Grade:
        return self.reason.grade

    @property
    def is_flagged(self) -> bool:
        return self.grade.is_flagged

    @property
    def pattern(self) -> str | None:
        """CIN2 or CIN3, for a measured HSIL focus."""
        if self.grade != Grade.HSIL or self.involvement is None:
            return None
        return "CIN3" if self.involvement > 2 / 3 else "CIN2"


@dataclass(frozen=True, eq=False)
class Piece:
    """One piece of tissue. They are numbered from 1 in reading order."""

    number: int
    grade: Grade
    x_um: float
    y_um: float
    area_mm2: float
    assessed_length_um: float


@dataclass(frozen=True, eq=False)
class Profile:
    """Evenly spaced samples along one unbroken stretch of measured epithelium."""

    piece: int
    distance_um: NDArray[np.float64]
    x_um: NDArray[np.float64]
    y_um: NDArray[np.float64]
    thickness_um: NDArray[np.float64]
    height: NDArray[np.float64]
    """How far high-grade change rises there over at least a focus's span, from 0 to 1."""


@dataclass(frozen=True, eq=False)
class Guides:
    """The lines that the measurement rests on."""

    base: tuple[Polyline, ...] = ()
    one_third: tuple[Polyline, ...] = ()
    two_thirds: tuple[Polyline, ...] = ()
    surface: tuple[Polyline, ...] = ()


@dataclass(frozen=True)
class UncertainRegion:
    """A square, given by its centre, where the model wavers between two classes."""

    x_um: float
    y_um: float
    size_um: float
    rivals: tuple[Tissue, Tissue]
    margin: float
    """The winner's lead, in probability."""


@dataclass(frozen=True, eq=False)
class Assessment:
    grade: Grade
    measured_involvement: float | None
    """The greatest among the findings of the slide's own grade. None if not measurable."""
    score: float
    """From 0 to 1; ranks slides by suspicion of HSIL. With a model, it is `probability`."""
    findings: tuple[Finding, ...]
    pieces: tuple[Piece, ...]
    profiles: tuple[Profile, ...]
    guides: Guides
    assessed_length_um: float
    """Of surface that has a base beneath it: the length of the profiles."""
    hsil_length_um: float
    """The part of that length under which an HSIL finding rises."""
    area_mm2: dict[Tissue, float]
    endocervix_present: bool
    squamous_present: bool
    settings: dict[str, float]
    """The rule's thresholds, by name."""
    suspicion: float | None = None
    """The highest operating point at which the slide is HSIL or Review. None without probabilities."""
    probability: float | None = None
    """That the slide holds HSIL, by its highest score."""
    raw_score: float | None = None
    """That score before calibration, from 0 to 1."""
    firmness: float | None = None
    """The highest high-grade share of any measured focus."""
    low_grade_score: float | None = None
    """The greatest pooled probability of LSIL, which ranks slides by low-grade change."""
    assessed_share: float | None = None
    """Of the tissue, the share that was read. None with no tissue."""
    uncertain: tuple[UncertainRegion, ...] = ()
    """Least sure first."""
    low_grade_length_um: float = 0
    """Of all low-grade change outside the flagged findings."""
    low_grade_outlines: tuple[Polyline, ...] = ()
    """Of all that change, where a model's findings give only examples of it."""

    @property
    def highest(self) -> Finding | None:
        """The HSIL finding that rises highest, and so sets the involvement and the pattern."""
        measured = (each for each in self.findings if each.grade == Grade.HSIL)
        return max(measured, key=lambda each: each.involvement or 0, default=None)

    @property
    def involvement(self) -> float:
        return self.measured_involvement or 0.0
