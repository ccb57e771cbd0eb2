"""One round of teaching: train on the corrections and sign-outs, and compare with the old model."""

import math
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from cervipath.domain.names import fingerprint
from cervipath.support.errors import CervipathError
from cervipath.support.progress import Progress
from cervipath.tissue_maps.adoption import FEWEST_CASES, Sensitivity
from cervipath.tissue_maps.assessing import assess
from cervipath.tissue_maps.model import TissueModel, why_unfit
from cervipath.tissue_maps.painted import TrainingImage
from cervipath.workflows.lessons import ReviewedImage, with_lessons
from cervipath.workflows.training import NETWORK, Method

_KEPT_BACK_SHARE = 1 / 3
_MOST_KEPT_BACK = FEWEST_CASES
"""Of HSIL cases, and as many of the others."""


class CaseCounts(NamedTuple):
    missed: list[str]
    """The high-grade cases of which no slide was flagged."""
    benign_cleared: int
    benign_findings: int


class Comparison(NamedTuple):
    """On signed-out cases that neither model has learnt from."""

    high_grade_cases: int
    benign_cases: int
    old: CaseCounts | None
    new: CaseCounts
    forgotten_slides: int
    """Those that the old model learnt from, and the new one did not."""
    needs_consent: bool
    remembered: Sensitivity | None
    """On the earlier cases that a continued network remembers."""
    objection: str | None
    """Why the old model stays, in a sentence."""


class _Case(NamedTuple):
    name: str
    images: list[TrainingImage]
    is_high_grade: bool


def teach(
    slides: Sequence[ReviewedImage],
    method: Method,
    old: TissueModel | None,
    checkpoints: Path,
    progress: Progress,
) -> tuple[TissueModel, Comparison]:
    """Returns the new model, and whether it may replace the old one unasked."""
    images = with_lessons(slides)
    is_network = method.features == NETWORK
    # A network that remembers enough cases is checked on those, so all of the day can be learnt.
    continues = old is not None and method.start is not None and method.start.sha256 == old.sha256
    remembers = continues and old is not None and len(old.remembered_scores(serious=True)) >= FEWEST_CASES
    cases = (
        _kept_back(slides, images, old, _KEPT_BACK_SHARE if is_network else 1)
        if old and not remembers
        else []
    )
    spared = {each.name for case in cases for each in case.images}
    lessons = [e for e in images if e.name not in spared and (e.annotations or (is_network and e.diagnosis))]
    if not lessons:
        raise CervipathError("There is nothing to learn from yet. Paint examples of each class first.")
    new = method.train(lessons, checkpoints, progress)
    if why := why_unfit(new):
        raise CervipathError(why)
    before = _counts(cases, old, "Checking the old model", progress) if old and not why_unfit(old) else None
    after = _counts(cases, new, "Checking the new model", progress)
    # A file that does not list its slides may have learnt from any.
    known = set(old.training_prints or [old.name]) if old else set()
    forgotten, high = len(known - set(new.training_prints or ())), sum(case.is_high_grade for case in cases)
    remembered = Sensitivity(*new.notes["compared"]) if continues and "compared" in new.notes else None
    objection = _objection(high, before, after, remembered, forgotten) if before else None
    return new, Comparison(
        high, len(cases) - high, before, after, forgotten, bool(objection), remembered, objection
    )


def _objection(
    high: int, old: CaseCounts, new: CaseCounts, remembered: Sensitivity | None, forgotten: int
) -> str | None:
    """Returns why the old model should stay. `high` is the number of high-grade cases that were kept back."""
    if lost := sorted(set(new.missed) - set(old.missed)):
        return f"The new model misses {', '.join(lost)}, which the old one flags."
    if forgotten:
        return "The old model learnt from slides that the new one has not seen."
    cases, flagged_before, flagged = remembered or (0, 0, 0)
    return Sensitivity(
        cases + high, flagged_before + high - len(old.missed), flagged + high - len(new.missed)
    ).objection


def _kept_back(
    slides: Sequence[ReviewedImage], images: Sequence[TrainingImage], old: TissueModel, share: float
) -> list[_Case]:
    """The latest that have no strokes. They are learnt later, when newer cases take their place."""
    known, by_patient = set(old.training_prints or ()), defaultdict(list)
    for slide, image in zip(slides, images, strict=True):
        by_patient[image.group].append((image, slide.sign_out))
    dated = []
    for members in by_patient.values():
        signed = [(image, decision) for image, decision in members if decision and image.diagnosis]
        if signed and not any(image.annotations or fingerprint(image.name) in known for image, _ in members):
            diagnosed = [image for image, _ in signed]
            is_high = any(each.diagnosis.is_high_grade for each in diagnosed)  # type: ignore[union-attr]
            time = max(decision.time.timestamp() for _, decision in signed)
            dated.append((-time, _Case(diagnosed[0].name, diagnosed, is_high)))
    latest = [case for _, case in sorted(dated, key=lambda each: (each[0], each[1].name))]
    high, benign = ([case for case in latest if case.is_high_grade == kind] for kind in (True, False))
    counts = (
        min(_MOST_KEPT_BACK, each) for each in (math.ceil(share * len(high)), round(share * len(benign)))
    )
    return [case for some, count in zip((high, benign), counts, strict=True) for case in some[:count]]


def _counts(cases: Sequence[_Case], model: TissueModel, stage: str, progress: Progress) -> CaseCounts:
    missed, cleared, findings = [], 0, 0
    for done, case in enumerate(cases):
        progress(stage, done, len(cases))
        flagged = 0
        for image in case.images:
            with image.open() as slide:
                flagged += sum(each.is_flagged for each in assess(slide, model)[1].findings)
        if case.is_high_grade:
            missed += [case.name] * (not flagged)
        else:
            cleared, findings = cleared + (not flagged), findings + flagged
    return CaseCounts(missed, cleared, findings)
