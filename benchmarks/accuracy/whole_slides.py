"""What benign whole slides cost, and whether real HSIL beside one would come within five looks."""

import math
from dataclasses import replace
from functools import cache

import numpy as np
from folds import FOLDS, Data
from tables import headings, percent, row
from tiles import Models, graded, on_glass

import cervipath
from cervipath.domain.assessment import UNREAD, Assessment, Finding, Grade
from cervipath.grading.calibration import Calibration, log_odds

_LOOKS = 5


def looks(finding: Finding) -> int:
    """Returns what a finding costs: one look for each millimetre of its extent."""
    return max(1, math.ceil(finding.length_um / 1000))


def _comes_early(lesion: Assessment, slide: Assessment, calibration: Calibration) -> bool:
    """Returns whether the lesion would be flagged on a slide of that size, with few looks before it."""
    for_size = float(log_odds(slide.probability) - log_odds(calibration.probability(slide.raw_score)))
    chance = replace(calibration, offset=calibration.offset + for_size).probability(lesion.raw_score)
    suspects = [
        each
        for each in slide.findings
        if each.is_flagged and not each.is_repeat and each.reason not in UNREAD
    ]
    turn = lesion.grade.rank, -chance
    before = sum(looks(each) for each in suspects if (each.grade.rank, -each.suspicion) < turn)
    return chance >= calibration.operating_point and before < _LOOKS


@cache
def _lesions(data: Data, models: Models, fold: str) -> list[Assessment]:
    tiles = [each for each in data.tiles if each.diagnosis == "HSIL" and each.fold == fold]
    return [found for _, found in graded(tiles, models, on_glass)]


def five_looks(data: Data) -> None:
    """Prints each slide's grade and flagged looks by the model of each fold."""
    headings(
        "Slide",
        "Model",
        "Epithelium",
        "Grades",
        "Flagged looks",
        "Of those, unread",
        "HSIL within five looks",
    )
    for models in data.network, data.lab_network, data.forest:
        costs, early_in_all = [], []
        for path in data.unseen_slides():
            results, early = [], []
            for fold in FOLDS:
                model, out = models(fold), data.out / "reports" / f"{models.__name__}-{path.stem}"
                results.append(
                    found := cervipath.grade_slide(path, model, out=out if fold == "A" else None).assessment
                )
                early += [
                    _comes_early(each, found, model.calibration) for each in _lesions(data, models, fold)
                ]
            flagged = [[each for each in found.findings if each.is_flagged] for found in results]
            costs += [sum(map(looks, each)) for each in flagged]
            early_in_all += early
            row(
                path.stem,
                models.__name__,
                f"{np.median([each.assessed_length_um for each in results]) / 1000:.1f} mm",
                ", ".join(f"`{Grade(each.grade)}`" for each in results),
                ", ".join(map(str, costs[-len(FOLDS) :])),
                ", ".join(str(sum(looks(f) for f in each if f.reason in UNREAD)) for each in flagged),
                percent(early),
            )
        row("All", models.__name__, "", "", f"median {np.median(costs):g}", "", percent(early_in_all))
