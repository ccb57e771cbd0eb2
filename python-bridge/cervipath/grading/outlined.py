"""Grading a pathologist's rough outlines of lesions on a model's anatomy.

The model may trim an outline, but never clear it: HSIL that it cannot place in epithelium is for review.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import shapely

from cervipath.domain.assessment import Assessment, Finding, Grade, Polyline, Reason
from cervipath.domain.tissue import SKIPPED, Tissue
from cervipath.grading import raster
from cervipath.grading.compartments import is_squamous, is_tissue
from cervipath.grading.lesions import extent_um, merge_findings, merge_mild, shape_of
from cervipath.grading.raster import Blob, Frame, Image, Mask
from cervipath.grading.rule import ranked
from cervipath.grading.survey import Survey
from cervipath.grading.thresholds import DEFAULT_RULE, LOWER_THIRD, Rule
from cervipath.grading.tracing import simplified

_SHALLOW_UM = 150
"""Stroma this near the glass or the epithelium could itself be epithelium, if it is no nearer the lesion."""
_LEAST_DOUBTED_UM2 = 10_000
_NARROWEST_GLASS_UM = 50


class UnplacedOutline(Finding):
    """Outlined HSIL in which the model found no epithelium to measure."""

    @property
    def sentence(self) -> str:
        return (
            "This is outlined as HSIL, but could not be measured: the tissue map shows too little squamous "
            "epithelium in it, or it could not be read. To measure it, draw a larger outline round the "
            "epithelium, of the class Normal."
        )


class Measurement(NamedTuple):
    labels: Image
    """All squamous epithelium is `EXOCERVIX`, unless it is outlined as a lesion."""
    assessment: Assessment
    is_graded: bool
    """A lesion is outlined. Otherwise the assessment is `Review`, since nothing has excluded HSIL."""
    outlined_um: tuple[Polyline, ...]
    """The tissue that is outlined as HSIL, before it is trimmed to the epithelium."""


def measure_map(
    tissues: Image,
    cell_um: float,
    drawn: Image,
    drawn_anatomy: Image,
    unread: Image | None = None,
    rule: Rule = DEFAULT_RULE,
) -> Measurement:
    """Measures a model's map of `Tissue` values, and grades any lesions that are outlined on it.

    `drawn` maps all the outlines, and `drawn_anatomy` those that are no lesion. Both are `SKIPPED` elsewhere.
    """
    labels, unread = _anatomy(tissues, drawn_anatomy, np.zeros_like(tissues) if unread is None else unread)
    high, low = drawn == Tissue.HSIL.value, drawn == Tissue.LSIL.value
    np.copyto(labels, drawn, where=(high | low) & is_squamous(labels))
    survey, lost = Survey(labels, cell_um, rule, unread), unread > 0
    findings = merge_findings([each for piece in survey.pieces for each in piece.findings])
    outlines = list(raster.blobs(high, 0, margin=round(2 * _SHALLOW_UM / cell_um)))
    flagged = [each for each in findings if each.is_flagged]
    for outline in outlines:
        for parts in _doubted(outline, findings, survey, lost):
            flagged.append(_finding(UnplacedOutline, Reason.NOT_BENIGN, parts, survey))
    mild = merge_mild([each for each in findings if not each.is_flagged], flagged)
    for outline in raster.blobs(low, 0):
        if not _within(outline, findings, cell_um):
            mild.append(_finding(Finding, Reason.LOW_GRADE, _on_tissue(outline, labels, lost), survey))

    found, is_graded = survey.assessment([*flagged, *mild]), bool(high.any() or low.any())
    grade = found.findings[0].grade if is_graded else Grade.REVIEW
    found = ranked(replace(found, grade=grade))
    outlined = (_outline_um(part, cell_um) for each in outlines for part in _on_tissue(each, labels, lost))
    return Measurement(labels, found, is_graded, tuple(outlined))


def _anatomy(tissues: Image, drawn: Image, unread: Image) -> tuple[Image, Image]:
    """Returns the labels and the unread map as the outlines overrule them. None turns glass into tissue."""
    labels = np.where(is_squamous(tissues), np.uint8(Tissue.EXOCERVIX), tissues)
    overruled = (drawn != SKIPPED) & (is_tissue(tissues) | (unread > 0))
    np.copyto(labels, drawn, where=overruled)
    return labels, unread * ~overruled


def _doubted(outline: Blob, findings: Sequence[Finding], survey: Survey, lost: Mask) -> Iterator[list[Blob]]:
    """Yields the parts of each place in an HSIL outline that the rule's findings do not answer for."""
    within = _within(outline, findings, survey.pixel_um)
    if any(each.is_flagged for each in within) or _is_surely_basal(outline, within, survey.tissues, lost):
        yield from ([each] for each in _miscalled(outline, survey, lost))
    else:
        yield _on_tissue(outline, survey.tissues, lost)


def _is_surely_basal(outline: Blob, within: Sequence[Finding], labels: Image, lost: Mask) -> bool:
    """Whether it would stay in the lower third even if all the tissue trimmed from it were epithelium."""
    heights = [each.involvement or 0 for each in within if each.reason == Reason.WITHIN_LOWER_THIRD]
    cells, unread = outline.of(labels), outline.of(lost)
    if not (heights and (kept := np.count_nonzero(is_squamous(cells) & ~unread))):
        return False
    height = max(heights)
    whole = height * np.count_nonzero(is_tissue(cells) | unread) / kept
    return bool(whole <= LOWER_THIRD * (1 - height + whole))


def _miscalled(outline: Blob, survey: Survey, lost: Mask) -> Iterator[Blob]:
    """Yields what may be HSIL under another name, as against stroma that the outline spills over."""
    labels, unread = survey.tissues[outline.box.slices], lost[outline.box.slices]
    frame, least = Frame(survey.pixel_um, 0, 0), _LEAST_DOUBTED_UM2 / survey.pixel_um**2
    tissue, squamous = is_tissue(labels), is_squamous(labels)
    cellular = (labels == Tissue.ENDOCERVIX.value) | (labels == Tissue.IMMUNE.value)
    doubted = outline.mask & (cellular | unread)

    glass = ~raster.closed(tissue | unread, frame.window(_NARROWEST_GLASS_UM))
    to_open = raster.distance_to(glass | squamous & ~outline.mask) * frame.pixel_um
    to_lesion = raster.distance_to(squamous & outline.mask) * frame.pixel_um
    shallow = outline.mask & tissue & (to_open <= _SHALLOW_UM) & (to_open < to_lesion)
    for blob in raster.blobs(shallow, least):
        if blob.of(to_lesion).max() > _SHALLOW_UM:
            blob.paint(doubted, True)
    return (each.within(outline.box) for each in raster.blobs(doubted, least))


def _on_tissue(outline: Blob, labels: Image, lost: Mask) -> list[Blob]:
    """Returns its parts without the glass, largest first, or all of it if it holds no tissue."""
    box = outline.box
    parts = raster.blobs(outline.mask & (is_tissue(labels[box.slices]) | lost[box.slices]), 9)
    return sorted((each.within(box) for each in parts), key=lambda each: -each.mask.sum()) or [outline]


def _within(outline: Blob, findings: Sequence[Finding], cell_um: float) -> list[Finding]:
    corners = _outline_um(outline, cell_um)
    shape = (
        shapely.make_valid(shapely.polygons(corners)) if len(corners) > 2 else shapely.multipoints(corners)
    )
    return [each for each in findings if shape_of(each).intersects(shape)]


def _outline_um(blob: Blob, cell_um: float) -> Polyline:
    return simplified(Frame(cell_um, 0, 0).to_um(blob.outline), cell_um, closed=True)


def _finding(kind: type[Finding], reason: Reason, parts: Sequence[Blob], survey: Survey) -> Finding:
    """Returns one that opens on the thickest part of the first."""
    depth = raster.distance_to(~np.pad(parts[0].mask, 1))[1:-1, 1:-1]
    deepest = np.argwhere(depth == depth.max())[:, ::-1]
    x_um, y_um = Frame(survey.pixel_um, *parts[0].box[:2]).to_um(deepest[len(deepest) // 2]).tolist()
    first, *others = outlines = [_outline_um(each, survey.pixel_um) for each in parts]
    piece, length_um = survey.piece_at(x_um, y_um) if survey.pieces else 0, extent_um(outlines)
    return kind(0, piece, reason, x_um, y_um, length_um, None, None, first, other_outlines_um=tuple(others))
