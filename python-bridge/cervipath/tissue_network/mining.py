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
from cervipath.networks.device import device
from cervipath.slides.slide import Rgb
from cervipath.support.progress import Progress
from cervipath.tissue_network.architecture import Segmenter
from cervipath.tissue_network.fields import SIDE, Fields
from cervipath.tissue_network.losses import field_scores
from cervipath.tissue_network.model import mirrored_read

_AT_ONCE = 4
_FEWEST_SEARCHED = 100


class Mined(NamedTuple):
    image: int
    corners: list[tuple[int, int]]
    is_lesion: bool


@torch.no_grad()
def score_pictures(network: Segmenter, pictures: Iterable[Rgb]) -> NDArray[np.float32]:
    """Shape (pictures, 2): for HSIL and for LSIL."""
    scores, remaining = [np.empty((0, 2), np.float32)], iter(pictures)
    while some := list(islice(remaining, _AT_ONCE)):
        logits = network.eval()(torch.from_numpy(np.stack(some)).to(device()))
        scores.append(torch.stack(field_scores(logits), 1).cpu().numpy())
    return np.concatenate(scores)


def mine(
    network: Segmenter, store: Fields, images: Collection[int], seed: Sequence[int], progress: Progress
) -> list[Mined]:
    """Only the most suspicious field of a lesional slide is taken for its lesion."""
    painted = {each.image for each in store.all if Tissue.HSIL in each.painted}
    slides = [index for index in sorted(store.candidates) if index in images and index not in painted]
    found, kept = [], max(1, store.quota // 4)
    for done, index in enumerate(slides):
        progress("Searching whole slides", done, len(slides))
        image, corners = store.images[index], store.candidates[index]
        is_serious = image.diagnosis is not None and image.diagnosis.is_high_grade
        order = np.random.default_rng([*seed, index]).permutation(len(corners))
        if image.diagnosis == Diagnosis.NORMAL:
            order = order[: max(2 * store.quota, _FEWEST_SEARCHED)]
        corners = [corners[at] for at in np.sort(order)]
        with image.open() as slide:
            high, low = score_pictures(
                network, (mirrored_read(slide, Region(*at, SIDE, SIDE)) for at in corners)
            ).T
        if corners and image.diagnosis != Diagnosis.NORMAL:
            found.append(Mined(index, [corners[(high if is_serious else low).argmax()]], True))
        if not is_serious:
            wrong = high + 0.3 * low * (image.diagnosis == Diagnosis.NORMAL)
            found.append(Mined(index, [corners[at] for at in np.argsort(-wrong)[:kept]], False))
    progress("Searching whole slides", len(slides), len(slides))
    return found
