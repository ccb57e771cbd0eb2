"""From annotated images to a classifier."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cervipath.domain.tissue import CLASS_SETS, Tissue
from cervipath.evaluation.splits import grouped_folds
from cervipath.forest.classifier import Classifier
from cervipath.forest.growing import ForestSettings, grow_forest
from cervipath.forest.recipes import FeatureRecipe
from cervipath.forest.rtrees_json import model_header
from cervipath.forest.sampling import draw_samples
from cervipath.support.errors import CervipathError
from cervipath.support.progress import Progress, no_progress
from cervipath.support.version import __version__
from cervipath.tissue_maps.held_out import fitted_notes, score_held_out, strata
from cervipath.tissue_maps.model import TissueModel, why_unfit
from cervipath.tissue_maps.notes import FORMAT_VERSION
from cervipath.tissue_maps.painted import (
    CLASS_NAMES,
    TrainingImage,
    paint,
    training_notes,
    unused_annotations,
)

_FOLDS = 3


def train(
    images: Sequence[TrainingImage],
    recipe: FeatureRecipe,
    classes: int = 8,
    seed: int = 0,
    *,
    progress: Progress = no_progress,
) -> Classifier:
    """Three more forests each leave out a third of the patients, to measure accuracy and to calibrate."""
    if classes not in CLASS_SETS:
        raise CervipathError(f"There is no set of {classes} classes. Choose 3 or 8.")
    unused = unused_annotations(images)
    everything = paint(images, recipe.pixel_size_um)
    fold_of = grouped_folds([each.group for each in everything[0]], _FOLDS, seed, strata(*everything))
    with_strokes = [index for index, areas in enumerate(everything[1]) if areas]
    images, painted = [everything[0][i] for i in with_strokes], [everything[1][i] for i in with_strokes]
    output_of = {tissue: CLASS_SETS[classes][tissue] for tissue in sorted(set().union(*painted))}
    names = list(dict.fromkeys(output_of.values()))
    if len(names) < 2:
        raise CervipathError(
            f"Training needs annotations of at least two classes, and found {', '.join(names) or 'none'}. "
            f"Give annotations these classes: {CLASS_NAMES}."
        )
    sharing = Counter(output_of.values())
    quotas = {tissue: recipe.samples // (len(names) * sharing[name]) for tissue, name in output_of.items()}
    samples = draw_samples(images, painted, quotas, recipe, seed, progress)
    labels = np.array([names.index(output_of.get(t, names[0])) for t in Tissue], np.uint8)[samples.tissue]
    normaliser, features = _standardise(samples.features)

    settings = ForestSettings.default(recipe.most_nodes)
    classes_of = {name: tissue for tissue, name in output_of.items()}

    def grow(chosen: NDArray[np.bool_] | slice, done: int) -> Classifier:
        progress("Growing trees", done, _FOLDS + 1)
        forest = grow_forest(features[:, chosen], labels[chosen], len(names), settings, seed)
        model = model_header(forest, settings.max_depth, settings.min_sample_count)
        return Classifier(recipe.document(classes_of, normaliser, model), forest)

    folds = fold_of[with_strokes][samples.image]
    partial = {
        fold: grow(folds != fold, fold) for fold in range(_FOLDS) if fold in fold_of and (folds != fold).any()
    }
    accuracy = _held_out_accuracy(partial, features, labels, folds, ~samples.restained, len(names))
    # A forest that lacks a class, for want of patients, would score its patients wrongly.
    whole = {fold for fold in partial if len(np.unique(labels[folds != fold])) == len(names)}
    unseen = [
        (image, areas, partial[fold])
        for image, areas, fold in zip(*everything, fold_of, strict=True)
        if fold in whole
    ]
    final = grow(slice(None), _FOLDS)
    progress("Growing trees", _FOLDS + 1, _FOLDS + 1)
    scores = score_held_out(unseen, progress) if why_unfit(final) is None else []

    document = final.document
    document["cervipath"] = {
        "format_version": FORMAT_VERSION,
        "version": __version__,
        "recipe": recipe.name,
        "seed": seed,
        **training_notes(*everything, recipe.pixel_size_um),
        **fitted_notes(scores, final.default_calibration),
        "unused_annotations": unused,
        "classes": {
            name: {
                "slides": len(np.unique(samples.image[labels == index])),
                "samples": int(np.sum(labels == index)),
                "held_out_accuracy": accuracy[index],
            }
            for index, name in enumerate(names)
        },
    }
    return Classifier(document, final.forest)


def add_training_notes(classifier: TissueModel, images: Sequence[TrainingImage]) -> TissueModel:
    """A copy of a classifier trained in QuPath that knows its training slides and how they look."""
    notes = training_notes(*paint(images, classifier.pixel_size_um), classifier.pixel_size_um)
    notes["training_prints"] = sorted({*notes["training_prints"], *(classifier.training_prints or ())})
    return classifier.with_notes(**notes)


def _standardise(features: NDArray[np.float32]) -> tuple[dict[str, Any], NDArray[np.float32]]:
    """QuPath's normaliser for zero mean and unit variance, and the features that it gives."""
    offsets, scales = [], []
    scaled = np.zeros_like(features)
    for row, target in zip(features, scaled, strict=True):
        finite = np.isfinite(row)
        values = row[finite].astype(np.float64) if finite.any() else np.zeros(1)
        offsets.append(-float(values.mean()))
        scales.append(1 / (float(values.std()) or 1))
        target[finite] = (values + offsets[-1]) * scales[-1]
    return {"offsets": offsets, "scales": scales, "missingValue": 0.0}, scaled


def _held_out_accuracy(
    partial: dict[int, Classifier],
    features: NDArray[np.float32],
    labels: NDArray[np.uint8],
    folds: NDArray[np.intp],
    original: NDArray[np.bool_],
    classes: int,
) -> list[float | None]:
    """Each class's recall by forests that never saw the patient; None if it lies on too few to tell."""
    tested, correct = np.zeros((2, classes))
    for fold, classifier in partial.items():
        held_out = np.flatnonzero((folds == fold) & original & np.isin(labels, labels[folds != fold]))
        if len(held_out):
            truth = labels[held_out]
            tested += np.bincount(truth, minlength=classes)
            correct += np.bincount(
                truth[classifier.forest.predict(features, held_out) == truth], minlength=classes
            )
    return [float(right / count) if count else None for right, count in zip(correct, tested, strict=True)]
