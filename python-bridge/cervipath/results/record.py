"""A graded slide as plain data: the content of `result.json`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cervipath.domain.assessment import Finding, Grade, Piece, Profile, UncertainRegion
from cervipath.domain.result import Method, SlideResult
from cervipath.domain.tissue import Tissue, tissue_named

FORMAT_VERSION = 1
"""Of receipts, failures and the other products' records."""
RESULT_VERSION = 2
THICKNESS_FIELDS = "thickness_median_um", "thickness_min_um", "thickness_max_um"
PROFILE_DIGITS = {"distance_um": 1, "x_um": 1, "y_um": 1, "thickness_um": 1, "height": 3}

Record = dict[str, Any]


def result_record(result: SlideResult) -> Record:
    assessment, provenance = result.assessment, result.provenance
    knows_endocervix = Tissue.ENDOCERVIX in map(tissue_named, provenance.classes)
    return {
        "format_version": RESULT_VERSION,
        "slide": encodable(result.slide),
        "grade": result.grade and str(result.grade),
        "score": None if result.score is None else float(result.score),
        "involvement": _rounded(assessment.measured_involvement, 4) if result.is_graded else None,
        "deciding_finding": result.deciding_finding and int(result.deciding_finding.number),
        "probability": _rounded(assessment.probability, 4),
        "suspicion": _rounded(assessment.suspicion, 4),
        "low_grade_score": _rounded(assessment.low_grade_score, 4),
        "pattern": assessment.highest and assessment.highest.pattern,
        "assessed_share": _rounded(assessment.assessed_share, 4),
        "assessed_length_um": _rounded(assessment.assessed_length_um, 1),
        "hsil_length_um": _rounded(assessment.hsil_length_um, 1) if result.is_graded else None,
        "low_grade_length_um": _rounded(assessment.low_grade_length_um, 1) if result.is_graded else None,
        **_thickness(assessment.profiles),
        "squamous_present": bool(assessment.squamous_present),
        "endocervix_present": bool(assessment.endocervix_present) if knows_endocervix else None,
        "warnings": list(map(encodable, result.warnings)),
        "area_mm2": {
            tissue.label: _rounded(assessment.area_mm2.get(tissue, 0), 6)
            for tissue in Tissue
            if tissue != Tissue.GLASS
        },
        "image": {
            "width": int(result.width),
            "height": int(result.height),
            "pixel_width_um": float(result.pixel_width_um),
            "pixel_height_um": float(result.pixel_height_um),
            "label_size_um": float(result.label_size_um),
        },
        "provenance": vars(provenance)
        | {
            "classifier_name": encodable(provenance.classifier_name),
            "classes": list(provenance.classes),
            "method": str(provenance.method),
        },
        "settings": {name: float(value) for name, value in assessment.settings.items()},
        "findings": [_finding(finding) for finding in assessment.findings],
        "pieces": [_piece(piece, result.grade_of(piece)) for piece in assessment.pieces],
        "uncertain": [_uncertain(region) for region in assessment.uncertain],
        "profiles": [_profile(profile) for profile in assessment.profiles],
    }


def method_of(record: Record) -> Method:
    """Returns what made a result. Format 1 tells outlines only by their having no classifier."""
    made = record["provenance"]
    return Method(made.get("method") or (Method.MODEL if made["classifier_sha256"] else Method.OUTLINES))


def encodable(text: str) -> str:
    """Spell out the bytes of a file name that is not Unicode, which no UTF-8 file could hold."""
    return text.encode(errors="backslashreplace").decode()


def _rounded(value: float | None, digits: int) -> float | None:
    return None if value is None else round(float(value), digits)


def _thickness(profiles: Sequence[Profile]) -> Record:
    if not (samples := [value for each in profiles for value in each.thickness_um]):
        return dict.fromkeys(THICKNESS_FIELDS)
    return dict(zip(THICKNESS_FIELDS, np.percentile(samples, (50, 0, 100)).round(1).tolist(), strict=True))


def _finding(finding: Finding) -> Record:
    return {
        "number": int(finding.number),
        "piece": int(finding.piece),
        "grade": str(finding.grade),
        "reason": str(finding.reason),
        "pattern": finding.pattern,
        "involvement": _rounded(finding.involvement, 4),
        "suspicion": _rounded(finding.suspicion, 4),
        "length_um": _rounded(finding.length_um, 1),
        "thickness_um": _rounded(finding.thickness_um, 1),
        "gland_depth_um": _rounded(finding.gland_depth_um, 1),
        "x_um": _rounded(finding.x_um, 1),
        "y_um": _rounded(finding.y_um, 1),
        "surface_um": _rounded(finding.surface_um, 1),
        "parts": len(finding.outlines_um),
        "is_repeat": bool(finding.is_repeat),
    }


def _piece(piece: Piece, grade: Grade | None) -> Record:
    return {
        "number": int(piece.number),
        "grade": grade and str(grade),
        "area_mm2": _rounded(piece.area_mm2, 6),
        "assessed_length_um": _rounded(piece.assessed_length_um, 1),
        "x_um": _rounded(piece.x_um, 1),
        "y_um": _rounded(piece.y_um, 1),
    }


def _uncertain(region: UncertainRegion) -> Record:
    place = {name: _rounded(getattr(region, name), 1) for name in ("x_um", "y_um", "size_um")}
    return {
        **place,
        "rivals": [tissue.label for tissue in region.rivals],
        "margin": _rounded(region.margin, 3),
    }


def _profile(profile: Profile) -> Record:
    samples = {
        name: getattr(profile, name).astype(float).round(digits).tolist()
        for name, digits in PROFILE_DIGITS.items()
    }
    return {"piece": int(profile.piece), **samples}
