"""Drawing and augmenting each step's fields. A batch depends only on the seed, the step and the pools."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from cervipath.domain.diagnosis import Diagnosis
from cervipath.domain.tissue import Tissue
from cervipath.networks.augmentation import as_another_lab, turning
from cervipath.slides.slide import Rgb
from cervipath.tissue_network.fields import SIDE, UNSTAINED, Field, Fields, Labels
from cervipath.tissue_network.model import STEP

_BY_DIAGNOSIS = (
    *[Diagnosis.NORMAL] * 2,
    *[Diagnosis.LSIL] * 2,
    *[Diagnosis.HSIL] * 2,
    *[Diagnosis.INVASIVE] * 2,
)
_PAINTED = 5
_BENIGN_SLIDES = 3
_GLASS_BORDER_SHARE = 0.25


class Batch(NamedTuple):
    rgb: NDArray[np.uint8]
    labels: Labels
    """On the output's grid."""
    fields: list[Field]


class _Pool:
    """Draws an image and then one of its fields, so that no large slide drowns the rest."""

    def __init__(self, fields: Sequence[Field], favoured: Collection[int], favour: float) -> None:
        by_image = defaultdict(list)
        for field in fields:
            by_image[field.image].append(field)
        self._groups = list(by_image.values())
        weights = np.sqrt([len(each) for each in self._groups])
        weights /= weights.sum() or 1
        is_favoured = np.array([image in favoured for image in by_image], np.bool_)
        if is_favoured.any():
            weights = (1 - favour) * weights + favour * weights * is_favoured / weights[is_favoured].sum()
        self._weights = weights

    def __bool__(self) -> bool:
        return bool(self._groups)

    def draw(self, random: Generator) -> Field:
        group = self._groups[random.choice(len(self._groups), p=self._weights)]
        return group[random.integers(len(group))]


class Batches:
    def __init__(
        self, store: Fields, fields: Sequence[Field], mistakes: Sequence[Field], new: Collection[int]
    ) -> None:
        """`mistakes` are benign fields that the network got wrong. The `new` images are drawn more often."""
        self._store = store
        self._diagnosed = {
            kind: _Pool(
                [each for each in fields if each.shows_diagnosis and each.diagnosis == kind], new, 0.2
            )
            for kind in Diagnosis
        }
        pools = (
            _Pool([each for each in fields if tissue in each.painted], new, 0.2)
            for tissue in list(Tissue)[: Tissue.GLASS]
        )
        self._painted = [pool for pool in pools if pool]
        benign = [f for f in fields if f.diagnosis and not (f.diagnosis.is_high_grade or f.shows_diagnosis)]
        self._benign, self._mistakes = _Pool(benign, new, 0.7), _Pool(mistakes, new, 0.7)

    def batch(self, seed: int, step: int, crop_px: int) -> Batch:
        random = np.random.default_rng([seed, step])
        pools = [self._diagnosed[kind] for kind in _BY_DIAGNOSIS]
        pools += [self._benign, *[self._mistakes or self._benign] * (_BENIGN_SLIDES - 1)]
        pools = [pool for pool in pools if pool]
        wanted = len(_BY_DIAGNOSIS) + _BENIGN_SLIDES + _PAINTED - len(pools)
        pools += [self._painted[at] for at in np.resize(random.permutation(len(self._painted)), wanted)]
        fields = [pool.draw(random) for pool in pools]
        fields = [fields[at] for at in random.permutation(len(fields))]
        pictures, labels = zip(
            *(_augmented(*self._store.load(each), crop_px, random) for each in fields), strict=True
        )
        return Batch(np.stack(pictures), np.stack(labels), fields)


def _augmented(rgb: Rgb, labels: Labels, side: int, random: Generator) -> tuple[Rgb, Labels]:
    move = turning(SIDE, side, random)
    border = cv2.BORDER_CONSTANT if random.random() < _GLASS_BORDER_SHARE else cv2.BORDER_REFLECT
    glass = (int(random.integers(225, 256)),) * 3
    moved = cv2.warpAffine(rgb, move, (side, side), borderMode=border, borderValue=glass)
    move[:, 2] -= (STEP - 1) / 2
    cells = cv2.warpAffine(
        labels,
        move / STEP,
        (side // STEP,) * 2,
        flags=cv2.INTER_NEAREST,
        borderMode=border,
        borderValue=(UNSTAINED,),
    )
    return as_another_lab(np.asarray(moved), random), np.asarray(cells)
