"""From diagnosed and painted images to a calibrated network.

Only the heads are trained, so the anatomy cannot decay. Each patient is also scored by heads that were
fitted without them, which sets the calibration.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.special import expit

from cervipath.domain.tissue import Tissue
from cervipath.evaluation.splits import grouped_folds
from cervipath.grading.calibration import from_log_odds, log_odds
from cervipath.grading.operating_point import Score, shifted
from cervipath.support.errors import CervipathError
from cervipath.support.files import check_folder
from cervipath.support.progress import Progress, no_progress
from cervipath.support.version import __version__
from cervipath.tissue_maps.held_out import (
    calibration_notes,
    fitted_notes,
    is_region,
    score_held_out,
    stored_scores,
    strata,
)
from cervipath.tissue_maps.notes import FORMAT_VERSION, LearntClass, Notes
from cervipath.tissue_maps.painted import TrainingImage, paint, training_notes, unused_annotations
from cervipath.tissue_network.examples import ANATOMY_LESSON, ATLAS, Examples, Lessons, gathered
from cervipath.tissue_network.fitting import (
    SILENT,
    Line,
    anatomy_classes,
    fit_anatomy,
    fit_head,
    scores,
    thinned,
)
from cervipath.tissue_network.layout import PIXEL_SIZE_UM, Head, anatomy_of
from cervipath.tissue_network.model import TissueNetwork, anatomy_model
from cervipath.tissue_network.reading import Archive, source_of
from cervipath.tissue_network.recipe import NetworkRecipe
from cervipath.tissue_network.stored import Heads, heads_of, memory_of, with_heads
from cervipath.tissue_network.strokes import truth_for
from cervipath.tissue_network.sufficiency import check_enough

DOUBTS = {Head.FOCUS: 1.6, Head.ANY_TISSUE: 0.1}
"""Taken from these heads' scores, which are less sure than those of a whole window of epithelium."""
_LOOKALIKE_WEIGHT = 0.4
_MOST_ANATOMY_ROWS = 25_000


def train(
    images: Sequence[TrainingImage],
    recipe: NetworkRecipe,
    seed: int = 0,
    *,
    start: TissueNetwork | None = None,
    checkpoints: Path | None = None,
    progress: Progress = no_progress,
) -> TissueNetwork:
    """Returns the built-in network, or `start`, with the grade learnt.

    The search of each slide is kept in the folder `checkpoints`, from which the same call carries on.
    """
    start = start or anatomy_model()
    if not start.has_heads:
        raise CervipathError(
            f"{start.name} is from Cervipath 0.3. It still grades, but would forget if it were taught. "
            "Train a new network on your slides and their diagnoses, without --start."
        )
    unused = unused_annotations(images)
    usable, painted = paint(images, PIXEL_SIZE_UM)
    if not start.knows_grade:
        check_enough(usable, painted)
    if checkpoints:
        check_folder(checkpoints)
    run = _Training(Archive(usable, painted, recipe, seed, progress), start, checkpoints)
    notes = training_notes(usable, painted, PIXEL_SIZE_UM)
    if start.knows_grade:
        notes.update(_with_earlier(notes, start.notes))
    notes.update(run.held_out_notes())
    notes.update({"seed": seed, "unused_annotations": unused, "recipe": "network"})
    return run.network(run.heads, notes, run.memory())


class _Training:
    def __init__(self, archive: Archive, start: TissueNetwork, cache: Path | None) -> None:
        self._archive, self._start, self._recipe = archive, start, archive.recipe
        self._earlier = heads_of(start)
        # An image that is given again is learnt afresh, since its diagnosis or strokes may have changed.
        self._remembered = _without(memory_of(start), [source_of(each) for each in archive.images])
        known = gathered([self._remembered.items(), archive.strokes(start).items()])
        corrected = np.vstack([self._earlier[: len(Head)], self._anatomy(known)])
        found = archive.diagnoses(self.network(corrected), self._earlier[Head.LESION], known, cache)
        self._lessons = gathered([known.items(), found.items()])
        lines, self._rested_on = self._fitted(self._lessons)
        if lines[Head.LESION] is SILENT:
            raise CervipathError(
                "No squamous epithelium was found on the HSIL images, or none on the others. "
                "Check them with `cervipath measure`, and check their pixel size."
            )
        self.heads = np.vstack([*lines, corrected[len(Head) :]])

    def network(
        self, heads: Heads, notes: Notes | None = None, memory: Lessons | None = None
    ) -> TissueNetwork:
        """Returns a network with these heads."""
        doubted = heads.copy()
        for head, doubt in DOUBTS.items():
            doubted[head, -1] -= doubt
        header = self._start.header.model_dump(mode="json") | {"knows_grade": True}
        stamp = {"format_version": FORMAT_VERSION, "version": __version__}
        return with_heads(self._start.to_bytes(), doubted, {**(notes or {}), **header, **stamp}, memory)

    def memory(self) -> Lessons:
        """Returns a sample of all that was learnt, with most of the examples that were hard."""
        kept, most = {}, self._recipe.remembered
        for lesson, examples in (self._rested_on | {ANATOMY_LESSON: self._lessons[ANATOMY_LESSON]}).items():
            own, errors = examples[examples.sources != ATLAS], np.ones(1)
            if lesson != ANATOMY_LESSON:
                errors = np.abs(expit(scores(own, self.heads[lesson])) - own.labels)
            atlas = self._remembered[lesson][self._remembered[lesson].sources == ATLAS]
            kept[lesson] = Examples.joined([atlas, thinned(own, most, 0.1 + errors)])
        return kept

    def held_out_notes(self) -> Notes:
        """Returns the calibration, and each class's accuracy, from patients left out in turn."""
        archive, count = self._archive, self._recipe.held_out_folds
        folds = grouped_folds(
            [each.group for each in archive.images],
            count,
            archive.seed,
            strata(archive.images, archive.painted),
        )
        tested, right, models = np.zeros(len(Tissue)), np.zeros(len(Tissue)), {}
        for done, fold in enumerate(np.unique(folds).tolist()):
            archive.progress("Fitting", done, len(np.unique(folds)))
            left_out = [
                source_of(image) for image, each in zip(archive.images, folds, strict=True) if each == fold
            ]
            lessons = _without(self._lessons, left_out)
            lines, _ = self._fitted(lessons)
            if lines[Head.LESION] is not SILENT:
                heads = np.vstack([*lines, self._anatomy(lessons)])
                models[fold] = self.network(heads)
                for tissue, outcomes in _stroke_outcomes(self._lessons, left_out, heads).items():
                    tested[tissue], right[tissue] = (
                        tested[tissue] + len(outcomes),
                        right[tissue] + outcomes.sum(),
                    )
        unseen = [
            (archive.images[at], archive.painted[at], models[folds[at]])
            for at in self._to_score()
            if folds[at] in models
        ]
        notes = self._calibration(score_held_out(unseen, archive.progress))
        notes["classes"] = {}
        for tissue in Tissue:
            if slides := sum(tissue in each for each in archive.painted):
                accuracy = float(right[tissue] / tested[tissue]) if tested[tissue] else None
                notes["classes"][tissue.label] = LearntClass(slides=slides, held_out_accuracy=accuracy)
        return notes

    def _fitted(self, lessons: Lessons) -> tuple[list[Line], Lessons]:
        """Returns a line for each head, and the weighted examples that each rests on."""
        lines, rested_on = list[Line](), {}
        for head in Head:
            guess = (
                np.zeros_like(SILENT)
                if head == Head.LOW_GRADE
                else lines[0]
                if lines
                else self._earlier[head]
            )
            rounds = 1 if head == Head.HIGH_GRADE_CELLS else self._recipe.rounds
            line, rested_on[int(head)] = fit_head(
                _with_lookalikes(lessons, head), guess, self._recipe.penalty, rounds
            )
            lines.append(line)
        return lines, rested_on

    def _anatomy(self, lessons: Lessons) -> Heads:
        return fit_anatomy(thinned(lessons[ANATOMY_LESSON], _MOST_ANATOMY_ROWS), self._recipe.anatomy_penalty)

    def _is_afresh(self) -> bool:
        """Returns whether every image that `start` learnt from is given again."""
        return all((each.sources == ATLAS).all() for each in self._remembered.values())

    def _to_score(self) -> list[int]:
        """Returns the images of patients who have no score yet, with a limit on whole slides."""
        images, known = (
            self._archive.images,
            set() if self._is_afresh() else set(self._start.notes.get("training_slides", ())),
        )
        scored = {image.group for image in images if image.name in known}
        chosen, whole = [], set[str]()
        for index in np.random.default_rng(self._archive.seed).permutation(len(images)).tolist():
            with images[index].open() as slide:
                is_quick = is_region(slide) or not images[index].diagnosis
            is_serious = bool((diagnosis := images[index].diagnosis) and diagnosis.is_high_grade)
            group = images[index].group
            if group not in scored and (
                is_quick
                or group in whole
                or len(whole) < self._recipe.most_held_out_slides * (1 if is_serious else 0.7)
            ):
                chosen.append(index)
                whole |= set() if is_quick else {group}
        return sorted(chosen)

    def _calibration(self, new: list[Score]) -> Notes:
        default = TissueNetwork.default_calibration
        if self._is_afresh():
            return fitted_notes(new, default)
        # Being taught benign tissue makes a network shyer of HSIL too, and its operating point must follow.
        lesions = self._remembered[Head.LESION][self._remembered[Head.LESION].labels > 0]
        moves = scores(lesions, self.heads[Head.LESION]) - scores(lesions, self._earlier[Head.LESION])
        drop = min(0.0, float(np.average(moves, weights=lesions.weights))) if len(lesions) else 0.0
        earlier = [
            each._replace(high_grade=round(float(from_log_odds(log_odds(each.high_grade) + drop)), 4))
            for each in stored_scores(self._start.notes)
        ]
        notes = fitted_notes([*earlier, *new], default)
        if not any(each.diagnosis.is_high_grade for each in new):
            notes.update(calibration_notes(shifted(self._start.calibration, drop)))
        return notes


def _without(lessons: Lessons, sources: Collection[int]) -> Lessons:
    numbers = np.array(list(sources), np.uint64)
    return {lesson: each[~np.isin(each.sources, numbers)] for lesson, each in lessons.items()}


def _with_lookalikes(lessons: Lessons, head: Head) -> Examples:
    """Returns a head's examples, with the atlas's other tissues for those that judge epithelium.

    On a new slide the anatomy will take some of those for epithelium.
    """
    if head not in (Head.LESION, Head.FOCUS):
        return lessons[head]
    others = lessons[Head.ANY_TISSUE][lessons[Head.ANY_TISSUE].sources == ATLAS]
    return Examples.joined([lessons[head], replace(others, weights=_LOOKALIKE_WEIGHT * others.weights)])


def _stroke_outcomes(lessons: Lessons, sources: Collection[int], heads: Heads) -> dict[Tissue, np.ndarray]:
    """Returns, by class, whether each painted block of these images is labelled rightly."""
    blocks = lessons[ANATOMY_LESSON][
        np.isin(lessons[ANATOMY_LESSON].sources, np.array(list(sources), np.uint64))
    ]
    classes, outcomes = anatomy_classes(blocks, heads[len(Head) :]), {}
    for tissue in Tissue:
        own = blocks.labels == tissue
        outcomes[tissue] = classes[own] == anatomy_of(tissue)
        for head in Head.HIGH_GRADE_CELLS, Head.LOW_GRADE:
            if (truth := truth_for(head, tissue)) is not None:
                outcomes[tissue] &= (scores(blocks[own], heads[head]) > 0) == truth
    return outcomes


def _with_earlier(notes: Notes, earlier: Notes) -> Notes:
    """Returns notes by which the network still knows the slides that it learnt before, and how they look."""
    ranges = dict(notes["appearance"])
    for name, (low, high) in earlier.get("appearance", {}).items():
        ranges[name] = [min(low, ranges.get(name, [low])[0]), max(high, ranges.get(name, [high])[-1])]
    return {
        "training_slides": sorted({*notes["training_slides"], *earlier.get("training_slides", ())}),
        "appearance": ranges,
    }
