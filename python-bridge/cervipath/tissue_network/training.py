"""From painted and diagnosed images to a calibrated network.

Some patients are held out at first, and their scores set the calibration. A short second stage then
learns from them too, so that no correction is wasted. With `start`, the earlier network is the first stage.
"""

import hashlib
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import numpy as np
import torch

from cervipath.domain.diagnosis import Diagnosis
from cervipath.domain.tissue import Tissue
from cervipath.evaluation.splits import grouped_folds
from cervipath.grading.calibration import from_log_odds, log_odds
from cervipath.grading.operating_point import shifted
from cervipath.networks.device import device
from cervipath.support.progress import Progress, no_progress
from cervipath.support.threads import usable_cores
from cervipath.support.version import __version__
from cervipath.tissue_maps.held_out import (
    calibration_notes,
    fitted_notes,
    score_held_out,
    stored_scores,
    strata,
)
from cervipath.tissue_maps.notes import FORMAT_VERSION, Notes
from cervipath.tissue_maps.painted import Painted, TrainingImage, paint, training_notes, unused_annotations
from cervipath.tissue_network.architecture import Segmenter, weights_file
from cervipath.tissue_network.export import exported, trainable
from cervipath.tissue_network.fields import Fields
from cervipath.tissue_network.fitting import Fitting, Stage
from cervipath.tissue_network.held_out_accuracy import stroke_accuracy
from cervipath.tissue_network.mining import score_pictures
from cervipath.tissue_network.model import PIXEL_SIZE_UM, Header, TissueNetwork
from cervipath.tissue_network.recipe import NetworkRecipe
from cervipath.tissue_network.sufficiency import check_enough, high_grade_images, missing

_MOST_ANCHORS = 96


def train(
    images: Sequence[TrainingImage],
    recipe: NetworkRecipe,
    seed: int = 0,
    *,
    start: TissueNetwork | None = None,
    weights: Path | None = None,
    checkpoints: Path | None = None,
    progress: Progress = no_progress,
) -> TissueNetwork:
    """Unfinished work is kept in the folder `checkpoints`, from which the same call carries on."""
    unused = unused_annotations(images)
    usable, painted = paint(images, PIXEL_SIZE_UM)
    torch.set_num_threads(usable_cores())
    with closing(Fields(usable, painted, recipe.most_fields, checkpoints)) as store:
        terms = store.gather(seed, progress), recipe, seed, start and start.sha256, weights, __version__
        lesions = {each.case or at: at for at, each in enumerate(usable) if each.diagnosis == Diagnosis.HSIL}
        serious = set(lesions.values())
        check_enough(store.all, serious, start)
        key = hashlib.sha256(repr(terms).encode()).hexdigest()[:16]
        run = _Run(store, painted, recipe, seed, checkpoints and checkpoints / key, progress)
        model = run.continued(start or run.first_stage(weights))
    notes = training_notes(usable, painted, PIXEL_SIZE_UM)
    notes["lessons"] = (start.notes.get("lessons", {}) if start else {}) | {
        each.name: each.lesson_digest for each in usable
    }
    if start:
        notes.update(_with_earlier(notes, start.notes))
    notes["seed"], notes["unused_annotations"] = seed, unused
    return model.with_notes(**notes)


class _Run:
    def __init__(
        self,
        store: Fields,
        painted: list[Painted],
        recipe: NetworkRecipe,
        seed: int,
        checkpoint: Path | None,
        progress: Progress,
    ) -> None:
        self._store, self._painted, self._recipe = store, painted, recipe
        self._seed, self._checkpoint, self._progress = seed, checkpoint, progress

    def first_stage(self, weights: Path | None) -> TissueNetwork:
        recipe, store = self._recipe, self._store
        groups = [each.group for each in store.images]
        folds = grouped_folds(groups, recipe.held_out_folds, self._seed, strata(store.images, self._painted))
        choices = (
            set(np.flatnonzero(folds != fold).tolist()) for fold in reversed(range(recipe.held_out_folds))
        )
        learnt = next(
            (rest for rest in choices if not missing([each for each in store.all if each.image in rest])),
            set(range(len(groups))),
        )
        torch.manual_seed(self._seed)
        network = Segmenter(recipe.backbone, recipe.imagenet, weights and weights_file(weights))
        steps = int(np.clip(recipe.steps_per_field * len(store.all), recipe.fewest_steps, recipe.most_steps))
        network = self._fitted(network, Stage("Training", learnt, (), steps, 1, (0.3, 0.6)), "first")
        notes: Notes = {"training_slides": [store.images[index].name for index in learnt]}
        return self._exported(network, notes, (), 0)

    def continued(self, earlier: TissueNetwork) -> TissueNetwork:
        recipe, store, images = self._recipe, self._store, self._store.images
        known = set(earlier.notes.get("training_slides", ()))
        new = {index for index, image in enumerate(images) if image.name not in known}
        seen = {image.group for image in images if image.name in known}
        unseen = {index for index in new if images[index].group not in seen}
        taught = earlier.notes.get("lessons", {})
        new |= {
            at for at, each in enumerate(images) if taught.get(each.name) not in (None, each.lesson_digest)
        }
        scores = score_held_out(
            [(images[i], self._painted[i], earlier) for i in sorted(unseen)], self._progress
        )
        notes = fitted_notes([*stored_scores(earlier.notes), *scores], earlier.default_calibration)
        if "calibration" in earlier.notes and not any(each.diagnosis.is_high_grade for each in scores):
            notes.update(calibration_notes(earlier.calibration))
        notes["classes"] = stroke_accuracy(earlier, store, unseen)

        network = trainable(earlier).to(device())
        before = self._lesion_scores(network, new)
        steps = recipe.continuing_steps
        stage = Stage(
            "Training on everything", range(len(images)), new, steps, recipe.continuing_rate_share, (0, 0.5)
        )
        network = self._fitted(network, stage, "second")
        model = self._exported(network, notes, earlier.header.tissues, earlier.header.high_grade_images)
        # Being taught benign tissue makes a network shyer of HSIL too, and its operating point must follow.
        drop = min(0.0, self._lesion_scores(network, new) - before)
        kept = [
            {**each, "high_grade": round(float(from_log_odds(log_odds(each["high_grade"]) + drop)), 4)}
            for each in notes["held_out"]
        ]
        return model.with_notes(**{**calibration_notes(shifted(model.calibration, drop)), "held_out": kept})  # type: ignore[arg-type]

    def _lesion_scores(self, network: Segmenter, new: set[int]) -> float:
        """The lower quartile, in log odds, over HSIL that the earlier network had learnt, if there is any."""
        lesions = [
            each
            for each in self._store.all
            if Tissue.HSIL in each.painted
            or (each.shows_diagnosis and each.diagnosis and each.diagnosis.is_high_grade)
        ]
        lesions = [each for each in lesions if each.image not in new] or lesions
        chosen = lesions[:: len(lesions) // _MOST_ANCHORS + 1]
        scores = score_pictures(network, (self._store.load(each)[0] for each in chosen))[:, 0]
        return float(np.quantile(log_odds(scores), 0.25)) if chosen else 0.0

    def _fitted(self, network: Segmenter, stage: Stage, name: str) -> Segmenter:
        checkpoint = self._checkpoint and self._checkpoint.with_suffix(f".{name}.safetensors")
        seed = 2 * self._seed + (name == "second")
        return Fitting(network, self._store, stage, self._recipe, seed, checkpoint).run(self._progress)

    def _exported(
        self, network: Segmenter, notes: Notes, tissues: Sequence[Tissue], high_grade: int
    ) -> TissueNetwork:
        """It gives only the classes that it, or the network that it continues, was taught."""
        fields = self._store.all
        learnt = {
            Tissue.HSIL,
            Tissue.EXOCERVIX,
            Tissue.GLASS,
            *tissues,
            *(Tissue(t) for each in fields for t in each.painted),
        }
        if any(image.diagnosis == Diagnosis.LSIL for image in self._store.images):
            learnt.add(Tissue.LSIL)
        header = Header(
            backbone=network.backbone_name,
            tissues=tuple(sorted(learnt)),
            margin_px=self._recipe.margin_px,
            high_grade_images=max(high_grade, len(high_grade_images(fields))),
        )
        notes = {**notes, "format_version": FORMAT_VERSION, "version": __version__, "recipe": "network"}
        return exported(network, header, notes, self._store.load(fields[0])[0])


def _with_earlier(notes: Notes, earlier: Notes) -> Notes:
    """The network still knows the slides that it learnt before, and how they look."""
    ranges = dict(notes["appearance"])
    for name, (low, high) in earlier.get("appearance", {}).items():
        ranges[name] = [min(low, ranges.get(name, [low])[0]), max(high, ranges.get(name, [high])[-1])]
    return {
        "training_slides": sorted({*notes["training_slides"], *earlier.get("training_slides", ())}),
        "appearance": ranges,
    }
