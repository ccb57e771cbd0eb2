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
from cervipath.forest.recipes import Recipe
from cervipath.forest.rtrees_json import model_header
from cervipath.forest.sampling import draw_samples
from cervipath.support.errors import CervipathError
from cervipath.support.progress import Progress, no_progress
from cervipath.support.version import __version__
from cervipath.tissue_maps.model import TissueModel
from cervipath.tissue_maps.notes import FORMAT_VERSION, Notes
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
    recipe: Recipe,
    classes: int = 8,
    seed: int = 0,
    *,
    synthetic: bool = False,
    check: bool = True,
    progress: Progress = no_progress,
) -> Classifier:
    """`check` grows more forests, to measure each class's accuracy on held-out slides."""
    if classes not in CLASS_SETS:
        raise CervipathError(f"There is no set of {classes} classes. Choose 3 or 8.")
    if seed < 0:
        raise CervipathError(f"The seed is {seed}. Give a whole number from 0 up.")
    unused = unused_annotations(images)
    images, painted = paint(images, recipe.pixel_size_um)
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
    folds = grouped_folds(samples.image, _FOLDS if check else 1, seed)
    held_out = _held_out_accuracy(
        features, labels, folds, ~samples.restained, names, settings, seed, progress
    )
    forest = grow_forest(features, labels, len(names), settings, seed)
    progress("Growing trees", _FOLDS + 1, _FOLDS + 1)

    model = model_header(forest, settings.max_depth, settings.min_sample_count)
    document = recipe.document({name: tissue for tissue, name in output_of.items()}, normaliser, model)
    document["cervipath"] = {
        "format_version": FORMAT_VERSION,
        "version": __version__,
        "recipe": recipe.name,
        "seed": seed,
        "synthetic": synthetic,
        **training_notes(images, painted, recipe.pixel_size_um),
        "unused_annotations": unused,
        "classes": {
            name: {
                "slides": len(np.unique(samples.image[labels == index])),
                "samples": int(np.sum(labels == index)),
                "held_out_accuracy": held_out[index],
            }
            for index, name in enumerate(names)
        },
    }
    return Classifier(document, forest)


def add_training_notes(classifier: TissueModel, images: Sequence[TrainingImage]) -> TissueModel:
    """A copy of a classifier trained in QuPath that knows its training slides and how they look."""
    notes = training_notes(*paint(images, classifier.pixel_size_um), classifier.pixel_size_um)
    merged: Notes = {**notes, **classifier.notes, "appearance": notes["appearance"]}
    return classifier.with_notes(**merged)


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
    features: NDArray[np.float32],
    labels: NDArray[np.uint8],
    folds: NDArray[np.intp],
    original: NDArray[np.bool_],
    names: list[str],
    settings: ForestSettings,
    seed: int,
    progress: Progress,
) -> list[float | None]:
    """Each class's recall by forests that never saw the slide; None if it lies on too few slides to tell."""
    tested, correct = np.zeros(len(names)), np.zeros(len(names))
    for fold in range(_FOLDS):
        progress("Growing trees", fold, _FOLDS + 1)
        learnt = folds != fold
        held_out = np.flatnonzero(~learnt & original & np.isin(labels, labels[learnt]))
        if len(held_out):
            forest = grow_forest(features[:, learnt], labels[learnt], len(names), settings, seed)
            truth = labels[held_out]
            tested += np.bincount(truth, minlength=len(names))
            correct += np.bincount(truth[forest.predict(features, held_out) == truth], minlength=len(names))
    return [float(right / count) if count else None for right, count in zip(correct, tested, strict=True)]
