"""Searching whole slides for what to learn next: mistakes on benign ones, and the lesion on the others."""

from collections.abc import Collection, Iterable, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from cervipath.domain.diagnosis import Diagnosis
from cervipath.domain.region import Region
from cervipath.domain.tissue import Tissue
from cervipath.networks.device import device, mixed_precision
from cervipath.slides.slide import Rgb
from cervipath.support.progress import Progress
from cervipath.tissue_network.architecture import Segmenter
from cervipath.tissue_network.fields import SIDE, Fields
from cervipath.tissue_network.losses import field_scores
from cervipath.tissue_network.model import mirrored_read

_AT_ONCE = 4
_FEWEST_SEARCHED, _NEW_FIELDS_SEARCHED = 100, 1500


class Mined(NamedTuple):
    image: int
    corners: list[tuple[int, int]]
    is_lesion: bool


@torch.no_grad()
def score_pictures(network: Segmenter, pictures: Iterable[Rgb]) -> NDArray[np.float32]:
    """Shape (pictures, 2): for HSIL and for LSIL."""
    scores, remaining = [np.empty((0, 2), np.float32)], iter(pictures)
    while some := list(islice(remaining, _AT_ONCE)):
        with mixed_precision():
            logits = network.eval()(torch.from_numpy(np.stack(some)).to(device()))
        scores.append(torch.stack(field_scores(logits.float()), 1).cpu().numpy())
    return np.concatenate(scores)


def mine(
    network: Segmenter,
    store: Fields,
    images: Collection[int],
    new: Collection[int],
    seed: Sequence[int],
    progress: Progress,
) -> list[Mined]:
    """Only the most suspicious field of a lesional slide, or of a whole case, is taken for its lesion.

    Normal slides are sampled, except for a few `new` ones, which are searched all over.
    """
    lesion_of = {index: image.case or index for index, image in enumerate(store.images)}
    painted = {lesion_of[each.image] for each in store.all if Tissue.HSIL in each.painted}
    slides = [
        index for index in sorted(store.candidates) if index in images and lesion_of[index] not in painted
    ]
    fresh = [index for index in slides if index in new]
    found, kept = [], max(1, store.quota // 4)
    lesions: dict[str | int, tuple[float, Mined]] = {}
    for done, index in enumerate(slides):
        progress("Searching whole slides", done, len(slides))
        image, corners = store.images[index], store.candidates[index]
        is_serious = image.diagnosis is not None and image.diagnosis.is_high_grade
        order = np.random.default_rng([*seed, index]).permutation(len(corners))
        if image.diagnosis == Diagnosis.NORMAL:
            share = _NEW_FIELDS_SEARCHED // len(fresh) if index in new else 0
            order = order[: max(2 * store.quota, _FEWEST_SEARCHED, share)]
        corners = [corners[at] for at in np.sort(order)]
        with image.open() as slide:
            high, low = score_pictures(
                network, (mirrored_read(slide, Region(*at, SIDE, SIDE)) for at in corners)
            ).T
        if corners and image.diagnosis != Diagnosis.NORMAL:
            scores = high if is_serious else low
            best = float(scores.max()), Mined(index, [corners[scores.argmax()]], True)
            lesions[lesion_of[index]] = max(best, lesions.get(lesion_of[index], best))
        if not is_serious:
            wrong = high + 0.3 * low * (image.diagnosis == Diagnosis.NORMAL)
            found.append(Mined(index, [corners[at] for at in np.argsort(-wrong)[:kept]], False))
    progress("Searching whole slides", len(slides), len(slides))
    return found + [each for _, each in lesions.values()]
