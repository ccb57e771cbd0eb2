"""From the trained torch network to the built-in ONNX file, with its notes and what it remembers."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np
import torch
from architecture import BACKBONE, Exported, Segmenter
from fields import SQUAMOUS, Field

from cervipath.domain.tissue import Tissue
from cervipath.grading.evidence import LESION
from cervipath.networks.export import check_export, to_onnx
from cervipath.networks.runtime import INPUT, Network
from cervipath.networks.scanning import as_another_scan
from cervipath.support.version import __version__
from cervipath.tissue_maps.notes import FORMAT_VERSION
from cervipath.tissue_network.examples import (
    ANATOMY_LESSON,
    AS_IT_IS,
    ATLAS,
    Examples,
    Lessons,
    gathered,
    number_for,
)
from cervipath.tissue_network.fitting import SILENT
from cervipath.tissue_network.layout import ANATOMY_CLASSES, FEATURE_COUNT, OUTPUTS, STRIDE, Head
from cervipath.tissue_network.model import Header, TissueNetwork
from cervipath.tissue_network.stored import with_heads
from cervipath.tissue_network.views import Picture, Seen, see

_MARGIN_PX = 96
_LARGEST_DIFFERENCE = 2
"""Of 255."""
_REMEMBERED = {Head.ANY_TISSUE: (4000, 150), Head.LESION: (1000, 25), ANATOMY_LESSON: (1200, 150)}
"""How many examples of each lesson, and their weight together, in images' worth."""
_BAG_ROWS = 50
_RIDGE, _GUESS_SPREAD = 1.0, 1.5


def exported(network: Segmenter, painted: Sequence[Field], sampled: Sequence[Field]) -> TissueNetwork:
    """Returns the anatomy model. It is traced at one size, and compared with torch at another."""
    squamous = [each for each in painted if (each.labels == SQUAMOUS).mean() > 0.05]
    graph = Exported(network, *_feature_range(network, squamous)).eval()
    free = {INPUT: {1: "height", 2: "width"}} | {
        name: {2: f"{name} rows", 3: f"{name} columns"} for name in OUTPUTS
    }
    content, picture = (
        to_onnx(graph, np.zeros((1, 64, 96, 3), np.uint8), INPUT, OUTPUTS, free),
        painted[0].rgb[None],
    )
    with torch.no_grad():
        expected = graph(torch.from_numpy(picture))[0].numpy().astype(int)
    check_export(Network(content, "The export", allow_gpu=False)(picture)[0], expected, _LARGEST_DIFFERENCE)

    header = Header(backbone=BACKBONE, tissues=tuple(Tissue), margin_px=_MARGIN_PX, knows_grade=False)
    notes = header.model_dump(mode="json") | {
        "format_version": FORMAT_VERSION,
        "version": __version__,
        "recipe": "anatomy",
    }
    heads = np.vstack([*[SILENT] * len(Head), np.zeros((ANATOMY_CLASSES, FEATURE_COUNT + 1), np.float32)])
    bare = with_heads(content, heads, notes, None)
    heads[Head.LESION] = _crowding(bare, squamous)
    return with_heads(content, heads, notes, _memory(bare, painted, sampled))


def _feature_range(network: Segmenter, fields: Sequence[Field]) -> tuple[torch.Tensor, torch.Tensor]:
    """Returns the mean and spread of each feature over windows of squamous epithelium, in many stains."""
    random, rows = np.random.default_rng(0), []
    for field in fields:
        with torch.no_grad():
            features = network(torch.from_numpy(as_another_scan(field.rgb, random)[None]))[1][0].numpy()
        inside = _middles(field.labels == SQUAMOUS).astype(np.float32)
        amount = LESION.mean(inside)
        means = np.stack([LESION.mean(each * inside) for each in features]) / (amount + 1e-6)
        rows.append(random.permutation(means[:, amount > 0.15].T)[:30])
    mean, spread = np.vstack(rows).mean(axis=0), np.vstack(rows).std(axis=0)
    return torch.from_numpy(mean), torch.from_numpy(spread + 0.1 * spread.mean())


def _crowding(model: TissueNetwork, fields: Sequence[Field]) -> np.ndarray:
    """Returns a line that rises where nuclei are denser than in the rest of the same epithelium.

    It is no grade. It only says where a lab's training first looks on a slide.
    """
    random, inputs, targets = np.random.default_rng(0), [], []
    for field in [*fields, *fields]:
        inside = _middles(field.labels == SQUAMOUS).ravel()
        darkness = (
            -_middles(cv2.blur(field.rgb[..., 0], (3 * STRIDE,) * 2)).ravel()[inside].astype(np.float32)
        )
        features = _seen(model, as_another_scan(field.rgb, random)).features[inside]
        inputs.append(features - features.mean(axis=0))
        targets.append((darkness - darkness.mean()) / (darkness.std() + 5))
    rows, wanted = np.vstack(inputs), np.concatenate(targets)
    line = np.linalg.solve(
        rows.T @ rows / len(rows) + _RIDGE * np.eye(FEATURE_COUNT), rows.T @ wanted / len(rows)
    )
    return np.append(line * _GUESS_SPREAD / (rows @ line).std(), 0)


def _memory(model: TissueNetwork, painted: Sequence[Field], sampled: Sequence[Field]) -> Lessons:
    """Returns benign windows, which a lab's heads must not flag, and blocks whose anatomy must not change."""
    random, parts = np.random.default_rng(0), []
    for field, count in [*((each, 5) for each in painted), *((each, 1) for each in sampled)]:
        seen = _seen(model, as_another_scan(field.rgb, random) if random.random() < 0.5 else field.rgb)
        for head in Head.ANY_TISSUE, Head.LESION:
            features, trust = seen.windows(head, count, random)
            parts.append((head, Examples.of(features[trust > 0.75], 0, 1, ATLAS, trust=trust[trust > 0.75])))
        rows = random.integers(len(seen.features), size=count**2)
        parts.append(
            (ANATOMY_LESSON, Examples.of(seen.features[rows], AS_IT_IS, 1, ATLAS, logits=seen.logits[rows]))
        )
    memory = gathered([parts])
    for lesson, (count, weight) in _REMEMBERED.items():
        kept = memory[lesson][random.permutation(len(memory[lesson]))[:count]]
        # In bags, so that those which a lab's head finds most suspect count most.
        size = 1 if lesson == ANATOMY_LESSON else _BAG_ROWS
        bags = [number_for(lesson, row // size) for row in range(len(kept))]
        weights = np.full(len(kept), weight * size / len(kept), np.float32)
        memory[lesson] = replace(kept, weights=weights, bags=np.array(bags, np.uint64))
    return memory


def _seen(model: TissueNetwork, rgb: np.ndarray) -> Seen:
    everywhere = np.ones(rgb.shape[:2], np.uint8)
    return see(model, Picture(rgb, everywhere, everywhere))


def _middles(plane: np.ndarray) -> np.ndarray:
    return plane[STRIDE // 2 :: STRIDE, STRIDE // 2 :: STRIDE]
