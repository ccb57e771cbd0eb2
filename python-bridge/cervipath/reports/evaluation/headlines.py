"""The figures that lead an evaluation, in words."""

import math

from cervipath.evaluation.bootstrap import Estimate

HEADLINES = {
    "hsil_flagged": "Sensitivity: HSIL slides graded HSIL or Review",
    "benign_cleared": "Specificity: normal and LSIL slides graded No SIL or LSIL",
    "invasive_flagged": "Invasive slides graded HSIL or Review",
    "benign_called_hsil": "Normal and LSIL slides graded HSIL",
    "review_rate": "Review rate",
    "insufficient_rate": "Insufficient rate",
    "auc": "AUC of the score, HSIL against LSIL and normal",
    "lsil_auc": "AUC of the LSIL share, LSIL against normal",
    "three_way_accuracy": "Accuracy over HSIL, LSIL and No SIL, where decided",
    "three_way_kappa": "Kappa over the same",
}


def estimate_text(estimate: Estimate) -> str:
    if math.isnan(estimate.value):
        return "–"
    interval = "" if math.isnan(estimate.low) else f" ({estimate.low:.2f} to {estimate.high:.2f})"
    return f"{estimate.value:.3f}{interval}"
