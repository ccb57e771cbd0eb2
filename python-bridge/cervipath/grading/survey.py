"""Measuring every piece of a label map, and summing up what was found."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from cervipath.domain.assessment import Assessment, Finding, Grade, Piece
from cervipath.domain.tissue import Tissue
from cervipath.grading.compartments import BEYOND
from cervipath.grading.evidence import in_cells
from cervipath.grading.label_maps import areas_mm2
from cervipath.grading.lesions import as_one_unread, in_order
from cervipath.grading.pieces import Firmness, Maps, MeasuredPiece, find_pieces, measure_piece
from cervipath.grading.raster import Frame, Image, Mask
from cervipath.grading.thresholds import Rule
from cervipath.grading.tracing import join_guides
from cervipath.support.threads import map_in_threads

_FINE_ENOUGH_UM = 3.6
_MARGIN = 3


@dataclass(eq=False)
class Survey:
    """The geometry of one map of `Tissue` values.

    `unread` marks tissue whose labels cannot be trusted, with the reasons in `UNREAD` numbered from 1.
    """

    tissues: Image
    pixel_um: float
    rule: Rule
    unread: Image | None = None
    firmness: Firmness | None = None

    def __post_init__(self) -> None:
        # Taking every nth pixel, unlike a vote, keeps the share of scattered classes.
        self._step = step = max(1, min(int(_FINE_ENOUGH_UM / self.pixel_um), *self.tissues.shape))
        sampled = (..., *(slice(step // 2, None, step),) * 2)
        is_mostly_unread = self.unread is not None and bool(
            np.count_nonzero(self.unread)
            >= self.rule.unread_slide_share * np.count_nonzero(self.tissues < Tissue.GLASS.value)
        )
        self.maps = Maps(
            np.pad(self.tissues[sampled], _MARGIN, constant_values=BEYOND),
            _MARGIN,
            None if self.unread is None else self.unread[sampled],
            is_mostly_unread,
            self.firmness and self.firmness._replace(shares=self.firmness.shares[sampled]),
        )
        self.frame = Frame(self.pixel_um * step, -_MARGIN, -_MARGIN)
        self.outlines = find_pieces(self.maps, self.frame, self.rule)
        self.pieces: list[MeasuredPiece] = list(
            map_in_threads(
                lambda each: measure_piece(*each, self.maps, self.frame, self.rule),
                enumerate(self.outlines, 1),
            )
        )

    def harmless(self) -> Mask:
        """Returns where a height was measured within the lower third, under no higher focus."""
        mask = np.zeros(self.maps.tissues.shape, np.bool_)
        for piece in self.pieces:
            mask[piece.box.slices] |= piece.harmless
        return in_cells(mask[_MARGIN:, _MARGIN:], self._step, self.tissues.shape)

    def piece_at(self, x_um: float, y_um: float) -> int:
        """Returns the number of the piece that holds a point, or else of the nearest."""
        point = tuple(each / self.frame.pixel_um + _MARGIN for each in (x_um, y_um))
        return 1 + int(np.argmax([cv2.pointPolygonTest(each, point, True) for each in self.outlines]))

    def assessment(self, findings: Sequence[Finding]) -> Assessment:
        """Returns the slide's grade by these findings and its unread tissue. Its score is still 0."""
        gaps = [gap for piece in self.pieces for gap in piece.gaps]
        listed = in_order([*findings, *as_one_unread(gaps)])
        pieces = [_graded(each, findings) for each in self.pieces]
        length_um, area_mm2 = (
            math.fsum(getattr(each, name) for each in pieces) for name in ("assessed_length_um", "area_mm2")
        )
        unread_mm2 = math.fsum(each.unread_mm2 for each in self.pieces)
        return Assessment(
            grade=_worst([each.grade for each in pieces]),
            measured_involvement=_involvement(listed, length_um),
            score=0,
            findings=tuple(listed),
            pieces=tuple(pieces),
            profiles=tuple(profile for piece in self.pieces for profile in piece.profiles),
            guides=join_guides([each for piece in self.pieces for each in piece.guides], self.frame.pixel_um),
            assessed_length_um=length_um,
            hsil_length_um=math.fsum(each.surface_um for each in listed if each.grade == Grade.HSIL),
            area_mm2=areas_mm2(self.tissues, self.pixel_um),
            endocervix_present=any(each.has_endocervix for each in self.pieces),
            squamous_present=any(each.has_epithelium for each in self.pieces),
            settings={name: float(value) for name, value in vars(self.rule).items()},
            assessed_share=1 - unread_mm2 / area_mm2 if area_mm2 else None,
            low_grade_length_um=math.fsum(each.length_um for each in listed if each.grade == Grade.LSIL),
        )


def _worst(grades: Sequence[Grade]) -> Grade:
    return min(grades, key=lambda each: each.rank, default=Grade.INSUFFICIENT)


def _graded(piece: MeasuredPiece, findings: Sequence[Finding]) -> Piece:
    grades = [each.grade for each in (*findings, *piece.gaps) if each.piece == piece.number]
    grade = _worst([*grades, Grade.NO_SIL if piece.has_epithelium else Grade.INSUFFICIENT])
    return Piece(piece.number, grade, piece.x_um, piece.y_um, piece.area_mm2, piece.assessed_length_um)


def _involvement(findings: Sequence[Finding], assessed_length_um: float) -> float | None:
    """Returns the greatest among the findings of the slide's own grade."""
    worst = [each for each in findings if each.grade == findings[0].grade]
    is_flagged = bool(findings) and findings[0].is_flagged
    measured = (each.involvement for each in worst if each.involvement is not None)
    return max(measured, default=0.0 if assessed_length_um and not is_flagged else None)
