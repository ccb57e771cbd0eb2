"""A MobileNetV2 cut at stride 16, and a light decoder to stride 4.

Every layer is local, so a cell's output does not depend on where a tile ends.
"""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn.functional import interpolate

from cervipath.domain.tissue import SQUAMOUS, Tissue
from cervipath.networks.backbones import timm_backbone
from cervipath.support.errors import CervipathError

ANATOMY, HIGH_GRADE, LOW_GRADE = slice(0, 6), 6, 7
"""The outputs: squamous epithelium and the five other tissues, and then two logits of grade."""
_STAGES_AT_STRIDES = 1, 2, 4
_FROZEN_STAGES = 3
_WIDTH, _FINE_WIDTH = 48, 16
_WEIGHTS_FILE = "model.safetensors"


def anatomy_of(tissue: Tissue) -> int:
    return max(0, tissue - Tissue.EXOCERVIX)


def _unit(inputs: int, outputs: int, kernel: int = 1, groups: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2, groups=groups, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def _doubled(planes: Tensor) -> Tensor:
    return interpolate(planes, scale_factor=2.0, mode="bilinear")


class _Decoder(nn.Module):
    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__()
        self.fine, self.middle, self.coarse = (
            _unit(widths[0], _FINE_WIDTH),
            _unit(widths[1], _WIDTH),
            _unit(widths[2], _WIDTH),
        )
        self.mix = nn.Sequential(_unit(_WIDTH, _WIDTH, 3, _WIDTH), _unit(_WIDTH, _WIDTH))
        self.narrow = nn.Conv2d(_WIDTH, _FINE_WIDTH, 1)
        self.broad, self.detail = (
            nn.Conv2d(_WIDTH, LOW_GRADE + 1, 1),
            nn.Conv2d(_FINE_WIDTH, LOW_GRADE + 1, 1),
        )
        self.broad.bias.data[HIGH_GRADE:] = -2

    def forward(self, fine: Tensor, middle: Tensor, coarse: Tensor) -> Tensor:
        mixed = self.mix(_doubled(self.coarse(coarse)) + self.middle(middle))
        return _doubled(self.broad(mixed)) + self.detail(
            (_doubled(self.narrow(mixed)) + self.fine(fine)).relu()
        )


class Segmenter(nn.Module):
    """From bytes, shaped (batch, height, width, 3), to logits."""

    def __init__(self, name: str, pretrained: bool, file: Path | None = None) -> None:
        super().__init__()
        whole = timm_backbone(name, pretrained, "give --weights a folder that holds them", file)
        stages = list(whole.blocks[: _STAGES_AT_STRIDES[-1] + 1])
        stages[0] = nn.Sequential(whole.conv_stem, whole.bn1, stages[0])
        self.backbone_name, self.backbone = name, nn.ModuleList(stages)
        # The early layers see only edges and colours, and would take two thirds of the training time.
        for stage in stages[:_FROZEN_STAGES]:
            _freeze(stage)
        for layer in self.backbone[_FROZEN_STAGES:].modules():
            if isinstance(getattr(layer, "act", None), nn.ReLU6):
                layer.act = nn.ReLU(inplace=True)  # Its gradient is several times quicker.
        self.decoder = _Decoder([whole.blocks[at][-1].conv_pwl.out_channels for at in _STAGES_AT_STRIDES])
        self.to(memory_format=torch.channels_last)

    def forward(self, rgb: Tensor) -> Tensor:
        planes, outputs = (rgb.float().permute(0, 3, 1, 2) - 160) / 58, []
        for stage in self.backbone:
            outputs.append(planes := stage(planes))
        return self.decoder(*(outputs[at] for at in _STAGES_AT_STRIDES))


def _freeze(stage: nn.Module) -> None:
    """Folds each normalisation into the convolution before it."""
    for parent in list(stage.modules()):
        children = list(parent.named_children())
        for (_, convolution), (name, norm) in pairwise(children):
            if isinstance(convolution, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
                fused = nn.utils.fuse_conv_bn_eval(convolution.eval(), norm.eval())
                convolution.weight, convolution.bias = fused.weight, fused.bias
                setattr(parent, name, norm.act)
    stage.requires_grad_(False)


def weights_file(given: Path) -> Path:
    file = given / _WEIGHTS_FILE if given.is_dir() else given
    if not file.is_file():
        raise CervipathError(
            f"There is no file at {file}. Give --weights a folder with {_WEIGHTS_FILE} in it."
        )
    return file


class Probabilities(nn.Module):
    """As exported: one plane of bytes for each of the tissues."""

    def __init__(self, network: Segmenter, tissues: Sequence[Tissue]) -> None:
        super().__init__()
        self.network, self.tissues = network, tissues

    def forward(self, rgb: Tensor) -> Tensor:
        logits = self.network(rgb)
        others = [anatomy_of(tissue) for tissue in self.tissues if tissue not in SQUAMOUS]
        high = logits[:, HIGH_GRADE, None].sigmoid()
        # ONNX Runtime's softmax is slow over so short an axis.
        odds = (logits[:, others] - logits[:, :1]).clamp(-30, 30).exp()
        squamous = (1 - high) / (1 + odds.sum(1, keepdim=True))
        low = [squamous * logits[:, LOW_GRADE, None].sigmoid()] if Tissue.LSIL in self.tissues else []
        normal = squamous - low[0] if low else squamous
        return (255 * torch.cat([high, *low, normal, odds * squamous], 1)).to(torch.uint8)
