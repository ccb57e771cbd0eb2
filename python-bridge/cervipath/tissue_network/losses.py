"""What the network is taught by strokes and by diagnoses.

A diagnosis says nothing of anatomy, so it reaches only the two grade outputs. Otherwise the network
would meet "benign" by calling epithelium stroma.
"""

import torch
from torch import Tensor
from torch.nn import functional

from cervipath.domain.diagnosis import Diagnosis
from cervipath.domain.tissue import Tissue
from cervipath.tissue_network.architecture import ANATOMY, HIGH_GRADE, LOW_GRADE, anatomy_of
from cervipath.tissue_network.batches import Batch
from cervipath.tissue_network.fields import UNPAINTED, UNSTAINED

_ANATOMY_OF_LABEL = torch.tensor([*map(anatomy_of, Tissue), anatomy_of(Tissue.GLASS), 0])
_SMOOTHING_CELLS = 8
_LESION_SHARE, _LEAST_LESION_SHARE = 0.1, 0.4
_FEWEST_CELLS = 200
_ANATOMY_WEIGHT = 2


def field_scores(logits: Tensor) -> tuple[Tensor, Tensor]:
    """For HSIL and for LSIL: the mean of each field's highest tenth. The rest of a lesional field is free."""
    squamous = logits[:, ANATOMY].softmax(1)[:, 0].detach()
    maps = torch.stack([logits[:, HIGH_GRADE].sigmoid(), logits[:, LOW_GRADE].sigmoid() * squamous], 1)
    smooth = functional.avg_pool2d(maps, _SMOOTHING_CELLS, _SMOOTHING_CELLS // 2).flatten(2)
    scores = smooth.topk(max(1, int(_LESION_SHARE * smooth.shape[2]))).values.mean(2).clamp(1e-4, 1 - 1e-4)
    return scores[:, 0], scores[:, 1]


def batch_loss(logits: Tensor, batch: Batch) -> Tensor:
    labels = torch.from_numpy(batch.labels).to(logits.device).long()

    def among(*kinds: Diagnosis) -> Tensor:
        return torch.tensor([each.diagnosis in kinds for each in batch.fields], device=logits.device)

    shows = torch.tensor([each.shows_diagnosis for each in batch.fields], device=logits.device)
    serious, low, normal = (
        among(Diagnosis.HSIL, Diagnosis.INVASIVE),
        among(Diagnosis.LSIL),
        among(Diagnosis.NORMAL),
    )
    high_logits, low_logits = logits[:, HIGH_GRADE], logits[:, LOW_GRADE]

    # Without these weights, endocervix and blood are never predicted.
    class_weights = torch.bincount(labels.flatten(), minlength=UNPAINTED + 1).clamp(min=100) ** -0.5
    class_weights[UNSTAINED] *= 0.2
    class_weights[UNPAINTED] = 0
    weights = class_weights[labels]
    anatomy = functional.cross_entropy(
        logits[:, ANATOMY], _ANATOMY_OF_LABEL.to(logits.device)[labels], reduction="none"
    )
    strokes = ((_ANATOMY_WEIGHT * anatomy + _error(high_logits, labels == Tissue.HSIL)) * weights).sum() / (
        weights.sum() + 1e-6
    )
    # The low-grade output means "at least low-grade", so HSIL teaches it too.
    is_lesion = labels <= Tissue.LSIL
    strokes += 0.5 * _mean(_error(low_logits, is_lesion), labels <= Tissue.EXOCERVIX)

    ruled_out = _mean(functional.softplus(high_logits), (low | normal)[:, None, None].expand_as(labels))
    high_score, _ = field_scores(logits)
    matched = _matching(high_score, serious, (serious & shows) | low | normal)

    squamous = logits[:, ANATOMY].softmax(1)[:, 0].detach()
    high_share, low_share = (
        (each.sigmoid() * squamous).mean((1, 2)) / (squamous.mean((1, 2)) + 1e-3)
        for each in (high_logits, low_logits)
    )
    # HSIL fills a third of the thickness at least, so one bright speck does not explain its diagnosis.
    shortfall = -torch.log((high_share + 0.01) / _LEAST_LESION_SHARE).clamp(max=0)
    matched += 2 * (shortfall * (serious & shows)).mean()
    abnormal = (low | among(Diagnosis.HSIL)) & shows
    matched += _matching(low_share.clamp(1e-4, 1 - 1e-4), abnormal, abnormal | normal)
    return strokes + ruled_out + matched


def _error(logits: Tensor, truth: Tensor) -> Tensor:
    return functional.binary_cross_entropy_with_logits(logits, truth.float(), reduction="none")


def _mean(values: Tensor, chosen: Tensor) -> Tensor:
    return (values * chosen).sum() / chosen.sum().clamp(min=_FEWEST_CELLS)


def _matching(scores: Tensor, truth: Tensor, known: Tensor) -> Tensor:
    errors = functional.binary_cross_entropy(scores, 0.005 + 0.98 * truth.float(), reduction="none")
    return (errors * known).sum() / known.sum().clamp(min=4)
