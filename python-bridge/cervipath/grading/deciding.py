"""Grading a model's map. One score decides what is flagged; geometry then measures and explains it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import shapely

from cervipath.domain.assessment import Assessment, Finding, Grade, Reason
from cervipath.domain.tissue import Tissue
from cervipath.grading import raster
from cervipath.grading.calibration import Calibration, from_log_odds, log_odds
from cervipath.grading.compartments import is_squamous
from cervipath.grading.evidence import BLOCK_UM, LESION, Evidence, evidence_from_shares, in_cells
from cervipath.grading.lesions import (
    extent_um,
    merge_findings,
    merge_mild,
    precedence,
    shape_of,
    share_within,
)
from cervipath.grading.levels import mark_repeats
from cervipath.grading.pieces import Firmness
from cervipath.grading.places import Place, Scores
from cervipath.grading.raster import Frame, Image, Mask
from cervipath.grading.survey import Survey
from cervipath.grading.thresholds import DEFAULT_RULE, Rule
from cervipath.grading.uncertainty import least_sure

LOW_GRADE_EXAMPLES = 2
_WHOLLY = 0.8


def grade_model_map(
    labels: Image,
    shares: Image,
    cell_um: float,
    calibration: Calibration,
    *,
    evidence: Evidence | None = None,
    unread: Image | None = None,
    rule: Rule = DEFAULT_RULE,
) -> tuple[Image, Assessment]:
    """Returns the labels as decided, in which only flagged or basal cells are still HSIL, and their grade.

    `shares` holds a plane for each `Tissue`, from 0 to 255. They are the evidence, unless there is other.
    """
    harmless = np.zeros(labels.shape, np.bool_)
    if evidence is None:
        harmless = Survey(labels, cell_um, rule).harmless()
        evidence = evidence_from_shares(shares, harmless, _without_films(labels, cell_um, rule), cell_um)
    block_um = evidence.block_cells * cell_um
    windows = max(1, np.count_nonzero(is_squamous(labels)) * (cell_um / BLOCK_UM / LESION.blocks) ** 2)
    sized = calibration.for_size(windows)
    high, low = Scores(evidence.high_grade), Scores([evidence.low_grade])

    reach = raster.dilated(high.of_blocks >= sized.least_flagged, 3)
    cleared = ~in_cells(reach, evidence.block_cells, labels.shape) & ~harmless
    labels = _without_high_grade(labels, cleared, shares, calibration)
    survey = Survey(
        labels, cell_um, rule, unread, Firmness(shares[: Tissue.ENDOCERVIX], calibration, windows)
    )
    foci = [each for piece in survey.pieces for each in piece.findings]

    suspects = _findings(high.places(sized.least_flagged, block_um), Reason.NOT_BENIGN, survey, sized)
    flagged = mark_repeats(
        _explained(suspects, foci, sized), survey.outlines, survey.maps.tissues, survey.frame
    )
    changed = low.places(float(log_odds(calibration.low_grade_point)), block_um)
    basal = [each for each in foci if each.reason == Reason.WITHIN_LOWER_THIRD]
    mild = merge_mild([*_findings(changed, Reason.LOW_GRADE, survey, Calibration()), *basal], flagged)
    found = survey.assessment([*flagged, *mild])

    raw_score = float(from_log_odds(high.highest))
    probability = float(sized.probability(raw_score))
    return labels, replace(
        found,
        score=probability,
        findings=_with_few_mild(found.findings),
        low_grade_outlines=tuple(outline for each in mild for outline in each.outlines_um),
        settings=found.settings | vars(calibration),
        suspicion=1.0 if any(piece.gaps for piece in survey.pieces) else probability,
        probability=probability,
        raw_score=raw_score,
        firmness=max((each.firmness for each in survey.pieces), default=0.0),
        low_grade_score=float(from_log_odds(low.highest)),
        uncertain=least_sure(shares, cell_um),
    )


def _without_films(labels: Image, cell_um: float, rule: Rule) -> Mask:
    """Returns the squamous cells, less the rims and specks that a model finds on and in other tissue."""
    squamous = is_squamous(labels)
    return squamous & raster.majority(squamous, Frame(cell_um, 0, 0).window(2 * rule.rim_um))


def _without_high_grade(labels: Image, cleared: Mask, shares: Image, calibration: Calibration) -> Image:
    """Returns a copy in which the high-grade cells that the score has cleared take their next grade."""
    chosen = cleared & (labels == Tissue.HSIL.value)
    low, normal = (shares[tissue][chosen].astype(np.float32) for tissue in (Tissue.LSIL, Tissue.EXOCERVIX))
    labels = labels.copy()
    labels[chosen] = np.where(
        low > calibration.low_grade_point * (low + normal), Tissue.LSIL, Tissue.EXOCERVIX
    )
    return labels


def _findings(places: Sequence[Place], reason: Reason, survey: Survey, scale: Calibration) -> list[Finding]:
    """Returns one for each place, unless it is unread: the finding on that tissue covers it."""
    unread = shapely.union_all([shape_of(gap) for piece in survey.pieces for gap in piece.gaps])
    findings = (
        Finding(
            0,
            survey.piece_at(each.x_um, each.y_um),
            reason,
            each.x_um,
            each.y_um,
            extent_um(each.outlines_um),
            None,
            None,
            each.outlines_um[0],
            float(scale.probability(from_log_odds(each.score))),
            other_outlines_um=tuple(each.outlines_um[1:]),
        )
        for each in places
        if survey.pieces
    )
    return [each for each in findings if share_within(each, unread) < _WHOLLY]


def _explained(places: Sequence[Finding], foci: Sequence[Finding], calibration: Calibration) -> list[Finding]:
    """Returns the places, each with what geometry has measured in it, or the reason that it could not."""
    foci = [each for each in foci if each.is_flagged]
    tree, explained, measured = shapely.STRtree([shape_of(each) for each in foci]), [], dict[Finding, None]()
    for place in places:
        within = [foci[index] for index in sorted(tree.query(shape_of(place), "intersects"))]
        lead = min(within, key=precedence, default=None)
        if lead and lead.grade == Grade.HSIL and (place.suspicion or 0) >= calibration.firm_probability:
            measured |= dict.fromkeys(each for each in within if each.grade == Grade.HSIL)
        elif lead:
            place = replace(
                place,
                reason=Reason.UNCONVINCING if lead.grade == Grade.HSIL else lead.reason,
                thickness_um=lead.thickness_um,
                involvement=lead.involvement,
                focus_um=lead.length_um if 2 * lead.length_um < place.length_um else None,
            )
        depth_um = max(filter(None, (each.gland_depth_um for each in within)), default=None)
        explained.append(replace(place, gland_depth_um=depth_um))
    return merge_findings([*explained, *measured])


def _with_few_mild(findings: Sequence[Finding]) -> tuple[Finding, ...]:
    """Returns them with only the best examples of low-grade change, whose score is no chance of HSIL."""
    flagged = [each for each in findings if each.is_flagged]
    mild = findings[len(flagged) :][:LOW_GRADE_EXAMPLES]
    return *flagged, *(replace(each, suspicion=None) for each in mild)
