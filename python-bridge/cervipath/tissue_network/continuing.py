"""What differs when a network that knows the grade is taught more."""

from collections.abc import Sequence

import numpy as np

from cervipath.domain.names import digest
from cervipath.slides.content import content_print
from cervipath.tissue_maps.adoption import Sensitivity
from cervipath.tissue_maps.held_out import calibration_notes
from cervipath.tissue_maps.notes import Notes
from cervipath.tissue_maps.painted import TrainingImage
from cervipath.tissue_network.checking import case_scores
from cervipath.tissue_network.examples import CHECKS
from cervipath.tissue_network.fitting import scores
from cervipath.tissue_network.learner import Learner
from cervipath.tissue_network.model import TissueNetwork
from cervipath.tissue_network.stored import Heads

_MOST_ANCESTORS = 500
_SHARES_LEARNT = 1, 0.75, 0.5, 0.25
_LIFTS = np.linspace(0, 0.5, 26)
"""In log odds. A network that needs more to flag its old cases has been taught something wrong."""


def lesson_key(image: TrainingImage) -> str:
    """Returns what changes when there is something new to learn from an image."""
    shapes = sorted((each.class_name or "", each.geometry.wkb_hex) for each in image.annotations)
    with image.open() as slide:
        shown = image.sample or content_print(slide), slide.width, slide.height
    return digest(ascii((shown, shapes, image.diagnosis and image.diagnosis.value, image.case)))


def not_yet_learnt(images: Sequence[TrainingImage], keys: Sequence[str], start: TissueNetwork) -> list[int]:
    """Returns the images whose lessons are new, and the other slides of their cases."""
    learnt = set(start.notes.get("lessons", {}))
    cases = {image.case for image, key in zip(images, keys, strict=True) if key not in learnt} - {""}
    return [at for at, key in enumerate(keys) if key not in learnt or images[at].case in cases]


def as_sensitive(heads: Heads, learner: Learner) -> Heads:
    """Returns heads that flag as much remembered HSIL as before, by learning less of the lesson if need be.

    If none do, it returns those that have learnt least.
    """
    least = learner.start.calibration.least_flagged

    def flagged(some: Heads) -> int:
        return int((case_scores(learner.remembered, some, serious=True) >= least).sum())

    scoring, before = list(CHECKS), flagged(learner.earlier)
    for share in _SHARES_LEARNT:
        blended = heads.copy()
        blended[scoring] += (1 - share) * (learner.earlier[scoring] - heads[scoring])
        blended = _no_shyer(blended, learner)
        for lift in _LIFTS:
            tried = blended.copy()
            tried[scoring, -1] += lift
            if flagged(tried) >= before:
                return tried
    return tried


def _no_shyer(heads: Heads, learner: Learner) -> Heads:
    """Returns the heads with remembered HSIL scoring as high as before, so that the calibration holds.

    Being taught benign tissue makes a head shyer of everything.
    """
    heads = heads.copy()
    for head in CHECKS:
        lesions = learner.remembered[head][learner.remembered[head].labels > 0]
        if len(lesions):
            moves = scores(lesions, heads[head]) - scores(lesions, learner.earlier[head])
            heads[head, -1] -= min(0.0, float(np.average(moves, weights=lesions.weights + 1e-9)))
    return heads


def taught_notes(new: Notes, learner: Learner, heads: Heads) -> Notes:
    """Returns a taught network's notes. It keeps the earlier one's calibration, but no figure."""
    earlier, least = learner.start.notes, learner.start.calibration.least_flagged
    ranges = dict(new["appearance"])
    for name, (low, high) in earlier.get("appearance", {}).items():
        ranges[name] = [min(low, ranges.get(name, [low])[0]), max(high, ranges.get(name, [high])[-1])]
    # The new cases do not count: the new network has just learnt them, and the old one has not.
    before, after = (
        case_scores(learner.remembered, each, True) >= least for each in (learner.earlier, heads)
    )
    return {
        **new,
        **calibration_notes(learner.start.calibration),
        "training_prints": sorted({*new["training_prints"], *earlier.get("training_prints", ())}),
        "training_contents": sorted({*new["training_contents"], *earlier.get("training_contents", ())}),
        "appearance": ranges,
        "taught_from": [*earlier.get("taught_from", ()), learner.start.sha256][-_MOST_ANCESTORS:],
        "classes": {},
        "compared": list(Sensitivity(len(before), int(before.sum()), int(after.sum()))),
    }
