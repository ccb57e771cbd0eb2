"""Fitting a linear head on a frozen backbone: one pass over the pictures, then ridge regression."""

from itertools import product
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.special import expit
from sklearn.linear_model import LogisticRegression, Ridge

from cervipath.networks.checkpoints import load_tensors, save_tensors
from cervipath.networks.device import device
from cervipath.patches.augmentation import jitter_stains, view
from cervipath.patches.batches import batches, inference_batch_size
from cervipath.patches.network import PatchNetwork
from cervipath.patches.recipe import Recipe
from cervipath.patches.samples import VALIDATION_FOLDS, Indices, Samples
from cervipath.slides.slide import Rgb
from cervipath.support.progress import Progress

_SAVED_EVERY = 256
_LEAST_SLOPE, _SLOPE_WITHOUT_VALIDATION = 0.5, 3.0


class FeatureStore:
    """Each view of each patch passes through the frozen backbone once, across folds and interruptions."""

    def __init__(self, samples: Samples, recipe: Recipe, seed: int, file: Path | None = None) -> None:
        self._samples, self._recipe, self._seed, self._file = samples, recipe, seed, file
        self._known: dict[tuple[int, int], torch.Tensor] = {}
        if file and file.exists():
            tensors, keys = load_tensors(file)
            self._known = dict(zip(map(tuple, keys), tensors["features"], strict=True))

    def get(self, network: PatchNetwork, chosen: Indices, views: int, progress: Progress) -> NDArray:
        """Shape (patches, views, features)."""
        keys = list(product(chosen.tolist(), range(views)))
        missing = [key for key in keys if key not in self._known]
        for start in range(0, len(missing), _SAVED_EVERY):
            progress("Reading features", start, len(missing))
            part = missing[start : start + _SAVED_EVERY]
            with torch.no_grad():
                rows = [network.features(rgb) for rgb in batches(self._picture, part, inference_batch_size())]
            self._known.update(zip(part, torch.cat(rows).cpu(), strict=True))
            if self._file:
                save_tensors(self._file, {"features": torch.stack([*self._known.values()])}, [*self._known])
            progress("Reading features", start + len(part), len(missing))
        return torch.stack([self._known[key] for key in keys]).numpy().reshape(len(chosen), views, -1)

    def probabilities(self, network: PatchNetwork, chosen: Indices, progress: Progress) -> NDArray:
        features = torch.from_numpy(self.get(network, chosen, 1, progress)[:, 0]).to(device())
        return expit(network.head(features).detach().cpu().double().numpy())

    def _picture(self, key: tuple[int, int]) -> Rgb:
        index, number = key
        rgb = view(self._samples.load(index), number)
        # Half of the views keep their true colour.
        strength = self._recipe.stain_jitter * (number % 2)
        return jitter_stains(rgb, strength, np.random.default_rng([self._seed, *key]))


def fit_probe(
    network: PatchNetwork,
    samples: Samples,
    chosen: Indices,
    recipe: Recipe,
    store: FeatureStore,
    seed: int,
    progress: Progress,
) -> tuple[Indices, NDArray[np.float64]]:
    """Set the head. Returns patches with their logits from heads that never saw their patients."""
    used = _within_budget(samples, chosen, recipe, seed)
    views = min(recipe.probe_views, recipe.probe_most_images // len(used))
    features = store.get(network, used, views, progress).astype(np.float64)
    labels = samples.labels[used]

    def fit(rows: NDArray[np.bool_]) -> tuple[NDArray, NDArray, NDArray, float]:
        flat = features[rows].reshape(-1, features.shape[2])
        centre, spread = flat.mean(axis=0), flat.std(axis=0)
        # A channel that hardly varies would otherwise have its noise magnified.
        spread += 0.05 * spread.mean() + 1e-6
        weights = samples.weights(used[rows], recipe.balance_patients) * rows.sum() / views
        ridge = Ridge(recipe.probe_penalty * flat.shape[1])
        ridge.fit((flat - centre) / spread, np.repeat(2.0 * labels[rows] - 1, views), weights.repeat(views))
        return centre, spread, ridge.coef_, ridge.intercept_

    unseen = np.full(len(used), np.nan)
    for fold in samples.folds(used, VALIDATION_FOLDS, seed):
        held = np.isin(used, fold)
        if samples.has_both_classes(used[~held]):
            centre, spread, weights, bias = fit(~held)
            unseen[held] = (features[held, 0] - centre) / spread @ weights + bias
    scored = ~np.isnan(unseen)

    slope, shift = _SLOPE_WITHOUT_VALIDATION, 0.0
    if samples.has_both_classes(used[scored]):
        # Platt's scaling, at the prevalence of all the chosen patches.
        prevalence = np.bincount(samples.labels[chosen]) / np.bincount(labels) * len(used) / len(chosen)
        platt = LogisticRegression(C=10, class_weight=dict(enumerate(prevalence)))
        platt.fit(unseen[scored, None], labels[scored].astype(int))
        slope, shift = max(platt.coef_.item(), _LEAST_SLOPE), platt.intercept_.item()
    else:
        scored[:] = False

    centre, spread, weights, bias = fit(np.ones(len(used), bool))
    state = {
        "centre": centre,
        "spread": spread,
        "out.weight": [slope * weights],
        "out.bias": [slope * bias + shift],
    }
    network.head.load_state_dict({name: torch.from_numpy(np.array(value)) for name, value in state.items()})
    return used[scored], slope * unseen[scored] + shift


def _within_budget(samples: Samples, chosen: Indices, recipe: Recipe, seed: int) -> Indices:
    """Of a large table, a sample that favours the rare class and the patients with few patches."""
    if len(chosen) <= recipe.probe_most_images:
        return chosen
    # One draw for the whole table, so that folds choose mostly the same patches and share their features.
    waits = np.random.default_rng(seed).exponential(size=len(samples.labels))[chosen]
    order = np.argsort(waits / samples.weights(chosen, balance_patients=True))
    return np.sort(chosen[order[: recipe.probe_most_images]])
