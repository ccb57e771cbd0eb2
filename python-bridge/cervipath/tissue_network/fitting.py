"""Fitting the heads to examples. Each is a logistic regression, so it takes a moment and needs no torch."""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit, log_softmax, softmax

from cervipath.domain.tissue import Tissue
from cervipath.grading.evidence import BENIGN_LOG_ODDS, NO_EVIDENCE
from cervipath.tissue_network.examples import AS_IT_IS, ATLAS, NO_BAG, Examples
from cervipath.tissue_network.layout import ANATOMY_CLASSES, FEATURE_COUNT, anatomy_of

Line = NDArray[np.float32]
"""A weight for each feature, and last the bias."""
SILENT = np.append(np.zeros(FEATURE_COUNT, np.float32), np.float32(NO_EVIDENCE))
"""A head that has seen no lesion."""
_ROWS_AT_ONCE, _MOST_ROWS = 20_000, 30_000
_EVEN_SHARE = 0.4
"""Of a benign bag's weight. The rest goes to its most suspect rows."""
_LEAST_SPREAD = 2.0
_NEWTON_STEPS, _CLOSE_ENOUGH = 12, 1e-3
_ANATOMY_STEPS = 60
_ANATOMY_OF = np.array([anatomy_of(tissue) for tissue in Tissue])


def scores(examples: Examples, line: Line) -> NDArray[np.float32]:
    """Returns each row's score, as grading would pool it."""
    sums = np.empty(len(examples), np.float32)
    for first in range(0, len(examples), _ROWS_AT_ONCE):
        rows = slice(first, first + _ROWS_AT_ONCE)
        sums[rows] = examples.features[rows].astype(np.float32) @ line[:-1] + line[-1]
    return examples.trust * sums + (1 - examples.trust) * np.float32(BENIGN_LOG_ODDS)


def fit_head(examples: Examples, guess: Line, penalty: float, rounds: int) -> tuple[Line, Examples]:
    """Returns a head, and the rows that it rests on, each with the weight that it had.

    A bag's weight goes to the rows that the head finds most suspect, so the two are settled by turns.
    `guess` ranks the rows at first.
    """
    own = examples.labels[examples.sources != ATLAS]
    if own.all() or not own.any():
        return SILENT, thinned(examples.unbagged(_shared_out(examples, guess)), _MOST_ROWS)
    line, weights = guess, _shared_out(examples, guess)
    for turn in range(rounds):
        # Half of the last weights stay, or a benign slide's mistakes would come and go.
        weights = (weights + _shared_out(examples, line)) / 2 if turn else weights
        chosen = thinned(examples.unbagged(weights), _MOST_ROWS)
        line = _newton(chosen, line if turn else np.zeros_like(line), penalty)
    return line, chosen


def thinned(examples: Examples, most: int, interest: NDArray | float = 1) -> Examples:
    """Returns at most so many rows, reweighted to stand for all. Heavy and interesting ones are kept first.

    This is priority sampling (Duffield, Lund and Thorup, 2007).
    """
    if len(examples) <= most:
        return examples
    worth = examples.weights * interest + 1e-12
    priorities = worth / (1 - np.random.default_rng(0).random(len(examples)))
    order = np.argpartition(-priorities, most)
    kept = np.sort(order[:most])
    return examples[kept].unbagged(
        examples.weights[kept] * np.maximum(1, priorities[order[most]] / worth[kept])
    )


def _shared_out(examples: Examples, line: Line) -> NDArray[np.float32]:
    """Returns each row's share of its bag's weight."""
    bags = np.unique(examples.bags, return_inverse=True)[1]
    ranks = scores(examples, line).astype(np.float64)
    # A timid head would spread a slide's weight over all its benign windows, and so stay timid.
    ranks *= max(1, _LEAST_SPREAD / (ranks.std() + 1e-3)) if len(ranks) else 1
    odds = np.exp(np.clip(ranks - ranks.max(initial=0), -200, 0))
    shares, even = odds / np.bincount(bags, odds)[bags], 1 / np.bincount(bags)[bags]
    shares = np.where(examples.labels, shares, _EVEN_SHARE * even + (1 - _EVEN_SHARE) * shares)
    return np.where(examples.bags == NO_BAG, examples.weights, examples.weights * shares).astype(np.float32)


def _newton(examples: Examples, line: Line, penalty: float) -> Line:
    """Returns the best line. The lab's lesional and benign examples weigh the same in all."""
    truth, is_own = examples.labels, examples.sources != ATLAS
    totals = np.bincount(truth[is_own], examples.weights[is_own], minlength=2) + 1e-6
    weights = (examples.weights * np.where(is_own, totals.mean() / totals[truth], 1)).astype(np.float32)
    inputs = _with_ones(examples) * examples.trust[:, None]
    offsets = (1 - examples.trust) * np.float32(BENIGN_LOG_ODDS)
    penalties = np.append(np.full(FEATURE_COUNT, 2 * penalty), 0.01)

    def loss(line: Line) -> float:
        logits = inputs @ line + offsets
        return float(weights @ (np.logaddexp(0, logits) - truth * logits) + penalties @ line**2 / 2)

    for _ in range(_NEWTON_STEPS):
        chances = expit(inputs @ line + offsets)
        slope = (weights * (chances - truth)) @ inputs + penalties * line
        scaled = inputs * np.sqrt(weights * chances * (1 - chances))[:, None]
        step = np.linalg.solve(scaled.T @ scaled + np.diag(penalties), slope).astype(np.float32)
        before = loss(line)
        line = next((line - step / 2**n for n in range(20) if loss(line - step / 2**n) <= before), line)
        if slope @ step < _CLOSE_ENOUGH * before:
            break
    return line


def fit_anatomy(examples: Examples, penalty: float) -> NDArray[np.float32]:
    """Returns a line for each anatomy class, to add to the built-in model's logits.

    Painted blocks pull it towards their class, and the others hold it to what it says already.
    """
    lines, is_painted = (
        np.zeros((ANATOMY_CLASSES, FEATURE_COUNT + 1), np.float32),
        examples.labels != AS_IT_IS,
    )
    if not is_painted.any():
        return lines
    inputs, logits, weights = (
        _with_ones(examples),
        examples.logits.astype(np.float32),
        examples.weights[:, None],
    )
    wanted = softmax(logits, axis=1)
    wanted[is_painted] = np.eye(ANATOMY_CLASSES)[_ANATOMY_OF[examples.labels[is_painted]]]

    def loss(flat: NDArray) -> tuple[float, NDArray]:
        logs = log_softmax(logits + inputs @ flat.reshape(lines.shape).T.astype(np.float32), axis=1)
        slope = (weights * (np.exp(logs) - wanted)).T @ inputs
        return penalty * flat @ flat - float(
            np.sum(weights * wanted * logs)
        ), slope.ravel() + 2 * penalty * flat

    best = minimize(loss, lines.ravel(), jac=True, method="L-BFGS-B", options={"maxiter": _ANATOMY_STEPS})
    return best.x.reshape(lines.shape).astype(np.float32)


def anatomy_classes(examples: Examples, lines: NDArray[np.float32]) -> NDArray[np.intp]:
    """Returns each row's class, with the correction."""
    return np.argmax(examples.logits + _with_ones(examples) @ lines.T, axis=1)


def _with_ones(examples: Examples) -> NDArray[np.float32]:
    inputs = np.ones((len(examples), FEATURE_COUNT + 1), np.float32)
    inputs[:, :-1] = examples.features
    return inputs
