"""A MobileNetV2 cut at stride 16, a light decoder to stride 4, and the empty layer that a lab trains.

Every layer is local, so a cell's output does not depend on where a tile ends.
"""

import timm
import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, interpolate

from cervipath.tissue_network.layout import ANATOMY_CLASSES, FEATURE_COUNT, STEP, STRIDE, Head

BACKBONE = "mobilenetv2_100.ra_in1k"
EARLY_STAGES = 3
_WIDTH, _FINE_WIDTH, _CONTEXT_WIDTH = 48, 16, 64
_MAP_BLOCKS, _LOW_GRADE_BLOCKS = 3, 7


def _unit(inputs: int, outputs: int, kernel: int = 1, groups: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2, groups=groups, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def _separable(width: int, kernel: int) -> nn.Sequential:
    return nn.Sequential(_unit(width, width, kernel, width), _unit(width, width))


def _enlarged(planes: Tensor, factor: int = 2) -> Tensor:
    return interpolate(planes, scale_factor=float(factor), mode="bilinear")


class _Decoder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.fine, self.middle = _unit(24, _FINE_WIDTH), _unit(32, _WIDTH)
        self.coarse, self.lift = _unit(96, _CONTEXT_WIDTH), _unit(_CONTEXT_WIDTH, _WIDTH)
        self.context = nn.Sequential(_separable(_CONTEXT_WIDTH, 5), _separable(_CONTEXT_WIDTH, 3))
        self.mix, self.narrow = _separable(_WIDTH, 3), nn.Conv2d(_WIDTH, _FINE_WIDTH, 1)
        self.broad = nn.Conv2d(_WIDTH, ANATOMY_CLASSES, 1)
        self.detail = nn.Conv2d(_FINE_WIDTH, ANATOMY_CLASSES, 1)

    def forward(self, fine: Tensor, middle: Tensor, coarse: Tensor) -> Tensor:
        coarse = self.coarse(coarse)
        mixed = self.mix(_enlarged(self.lift(coarse + self.context(coarse))) + self.middle(middle))
        detail = self.detail((_enlarged(self.narrow(mixed)) + self.fine(fine)).relu())
        return _enlarged(self.broad(mixed)) + detail


class Segmenter(nn.Module):
    """From bytes, shaped (batch, height, width, 3), to anatomy logits and features."""

    def __init__(self, pretrained: bool = True) -> None:
        super().__init__()
        # ReLU's gradient is several times quicker than ReLU6's.
        whole = timm.create_model(BACKBONE, pretrained=pretrained, act_layer=nn.ReLU)
        first = nn.Sequential(whole.conv_stem, whole.bn1, whole.blocks[0])
        self.backbone, self.decoder = nn.ModuleList([first, *whole.blocks[1:5]]), _Decoder()
        self.to(memory_format=torch.channels_last)

    def forward(self, rgb: Tensor) -> tuple[Tensor, Tensor]:
        fine = self.backbone[1](self.backbone[0]((rgb.float().permute(0, 3, 1, 2) - 160) / 58))
        before, last = self.backbone[2][:-1](fine), self.backbone[2][-1]
        # The wide activations inside this block tell the grade better than any block's output.
        texture = last.bn2(last.conv_dw(last.bn1(last.conv_pw(before))))
        middle = before + last.bn3(last.conv_pwl(texture))
        coarse = self.backbone[4](self.backbone[3](middle))
        return self.decoder(fine, middle, coarse), torch.cat([avg_pool2d(texture, 2), coarse], 1)


class Exported(nn.Module):
    """The graph of every tissue network. docs/network.md describes its four outputs."""

    def __init__(self, network: Segmenter, mean: Tensor, spread: Tensor) -> None:
        super().__init__()
        self.network, self.standard = network, nn.BatchNorm2d(FEATURE_COUNT, affine=False)
        self.standard.running_mean, self.standard.running_var = mean, spread**2
        self.heads = nn.Conv2d(FEATURE_COUNT, len(Head) + ANATOMY_CLASSES, 1)

    def forward(self, rgb: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        logits, features = self.network(rgb)
        features, ratio = self.standard(features), STRIDE // STEP
        heads = self.heads(features)
        corrected = logits + _enlarged(heads[:, len(Head) :], ratio)
        # ONNX Runtime's softmax is slow over so short an axis.
        odds = (corrected[:, 1:] - corrected[:, :1]).clamp(-30, 30).exp()
        squamous = 1 / (1 + odds.sum(1, keepdim=True))
        weights = avg_pool2d(squamous, ratio) + 1e-3

        def share(head: Head, blocks: int) -> Tensor:
            sums = avg_pool2d(torch.cat([heads[:, head, None] * weights, weights], 1), blocks, 1, blocks // 2)
            return _enlarged((sums[:, :1] / sums[:, 1:]).sigmoid(), ratio)

        high = squamous * share(Head.HIGH_GRADE_CELLS, _MAP_BLOCKS)
        low = (squamous - high) * share(Head.LOW_GRADE, _LOW_GRADE_BLOCKS)
        planes = 255 * torch.cat([high, low, squamous - high - low, odds * squamous], 1)
        return planes.to(torch.uint8), heads[:, : Head.HIGH_GRADE_CELLS], features, avg_pool2d(logits, ratio)
