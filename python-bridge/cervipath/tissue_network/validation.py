"""Leaving patients out in turn, for a network's calibration and its accuracy on strokes."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from cervipath.domain.tissue import Tissue
from cervipath.evaluation.splits import grouped_folds
from cervipath.grading.operating_point import Score
from cervipath.tissue_maps.held_out import (
    fitted_notes,
    is_region,
    score_held_out,
    strata,
)
from cervipath.tissue_maps.notes import LearntClass, Notes
from cervipath.tissue_network.examples import ANATOMY_LESSON, Examples, Lessons
from cervipath.tissue_network.fitting import anatomy_classes, scores
from cervipath.tissue_network.layout import Head, anatomy_of
from cervipath.tissue_network.learner import Learner
from cervipath.tissue_network.reading import Archive
from cervipath.tissue_network.stored import Heads
from cervipath.tissue_network.strokes import truth_for


def held_out_notes(archive: Archive, learner: Learner, lessons: Lessons) -> Notes:
    """Returns a first training's calibration, and each painted class's accuracy."""
    images, painted, count = archive.images, archive.painted, archive.recipe.held_out_folds
    folds = grouped_folds([each.group for each in images], count, archive.seed, strata(images, painted))
    wanted, found, outcomes = (
        _to_score(archive),
        list[Score](),
        defaultdict[Tissue, list[bool]](list),
    )
    for fold in np.unique(folds):
        left_out = [archive.sources[index] for index in np.flatnonzero(folds == fold).tolist()]
        if fitted := learner.fit({lesson: each.without(left_out) for lesson, each in lessons.items()}):
            for tissue, right in _stroke_outcomes(lessons[ANATOMY_LESSON].only(left_out), fitted.heads):
                outcomes[tissue] += right
            # One network at a time, since each keeps hundreds of megabytes once it has run.
            model, before = learner.network(fitted.heads), sum(folds[index] < fold for index in wanted)
            found += score_held_out(
                [(images[index], painted[index], model) for index in wanted if folds[index] == fold],
                lambda stage, done, _: archive.progress(stage, int(before + done), len(wanted)),  # noqa: B023
            )
    notes = fitted_notes(found, learner.start.default_calibration)
    notes["classes"] = {}
    for tissue in Tissue:
        if slides := sum(tissue in each for each in painted):
            accuracy = float(np.mean(outcomes[tissue])) if outcomes[tissue] else None
            notes["classes"][tissue.label] = LearntClass(slides=slides, held_out_accuracy=accuracy)
    return notes


def _to_score(archive: Archive) -> list[int]:
    """Returns the images to grade, with a limit on the patients who have whole slides."""
    chosen, whole = [], set[str]()
    for index in np.random.default_rng(archive.seed).permutation(len(archive.images)).tolist():
        image = archive.images[index]
        with image.open() as slide:
            is_quick = is_region(slide) or not image.diagnosis
        has_room = image.group in whole or len(whole) < archive.recipe.most_held_out_slides
        if is_quick or has_room:
            chosen.append(index)
            whole |= set() if is_quick else {image.group}
    return sorted(chosen)


def _stroke_outcomes(blocks: Examples, heads: Heads) -> Iterator[tuple[Tissue, list[bool]]]:
    """Yields, for each class, whether each of its painted blocks is labelled rightly."""
    classes = anatomy_classes(blocks, heads[len(Head) :])
    for tissue in Tissue:
        own = blocks.labels == tissue
        right = classes[own] == anatomy_of(tissue)
        for head in Head.HIGH_GRADE_CELLS, Head.LOW_GRADE:
            if (truth := truth_for(head, tissue)) is not None:
                right &= (scores(blocks[own], heads[head]) > 0) == truth
        yield tissue, right.tolist()
