"""Scoring every patient with a model that never saw them."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from cervipath.evaluation.folds import FoldScores
from cervipath.networks.checkpoints import Weights
from cervipath.networks.run_folder import CHECKPOINT_FILE
from cervipath.patches.baselines import BASELINES, describe, usable_baselines
from cervipath.patches.recipe import PatchRecipe
from cervipath.patches.samples import Indices, Samples
from cervipath.patches.training import fit, working_threshold
from cervipath.support.files import write_atomically
from cervipath.support.progress import Progress
from cervipath.support.threads import map_in_threads

Method = Callable[[Indices, Indices], FoldScores]
"""Learns from the first patches and scores the second."""


def cross_validate(
    name: str, method: Method, samples: Samples, folds: Sequence[Indices], folder: Path, progress: Progress
) -> list[FoldScores | None]:
    """None for a fold that holds all of one class, so that nothing can be learnt without it."""
    results: list[FoldScores | None] = []
    for number, test in enumerate(folds):
        progress(f"Folds: {name}", number, len(folds))
        training, file = np.setdiff1d(samples.everything, test), folder / f"fold-{number + 1}.json"
        if not file.exists() and samples.has_both_classes(training):
            write_atomically(file, json.dumps(method(training, test)._asdict()))
        results.append(FoldScores(**json.loads(file.read_bytes())) if file.exists() else None)
    progress(f"Folds: {name}", len(folds), len(folds))
    return results


def network_method(
    samples: Samples, recipe: PatchRecipe, start: Weights | None, folder: Path, seed: int, progress: Progress
) -> Method:
    def method(training: Indices, test: Indices) -> FoldScores:
        checkpoint = folder / f"{test[0]}-{CHECKPOINT_FILE}"
        fitted = fit(samples, training, recipe, start, seed=seed, checkpoint=checkpoint, progress=progress)
        probabilities = fitted.probabilities(samples, test)
        checkpoint.unlink(missing_ok=True)
        return FoldScores(
            probabilities.tolist(), fitted.threshold, [each._asdict() for each in fitted.history]
        )

    return method


def baseline_methods(samples: Samples, seed: int) -> dict[str, Method]:
    features = np.array(list(map_in_threads(lambda index: describe(samples.load(index)), samples.everything)))

    def method_of(name: str) -> Method:
        def method(chosen: Indices, test: Indices) -> FoldScores:
            training, validation = samples.hold_out(chosen, seed)
            labels = samples.labels[training]
            model = BASELINES[name](labels, seed).fit(features[training], labels)
            scores = model.predict_proba(features[np.r_[validation, test]])[:, 1].astype(float)
            threshold = working_threshold(samples, validation, scores[: len(validation)])
            return FoldScores(scores[len(validation) :].tolist(), threshold, [])

        return method

    return {name: method_of(name) for name in usable_baselines()}
