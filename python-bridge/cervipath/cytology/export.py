"""From trained weights to ONNX that takes pixels of any width and height."""

import copy
from collections.abc import Iterable

import numpy as np
import torch

from cervipath.cytology.model import OUTPUT
from cervipath.cytology.network import C2f, first_convolution
from cervipath.networks.export import check_export, to_int8, to_onnx
from cervipath.networks.runtime import INPUT, Network
from cervipath.slides.slide import Rgb

_LARGEST_DIFFERENCE = 0.02


def checked_onnx(network: torch.nn.Module, picture: Rgb) -> bytes:
    """Traced at one size, and compared with torch on the picture, which has another."""
    free = {INPUT: {1: "height", 2: "width"}, OUTPUT: {2: "anchors"}}
    content = to_onnx(_ForRuntime(network), np.zeros((1, 32, 64, 3), np.uint8), INPUT, [OUTPUT], free)
    with torch.no_grad():
        expected = network.eval()(torch.from_numpy(picture[None]).permute(0, 3, 1, 2) / 255)[0].numpy()
    check_export(
        Network(content, "The export", allow_gpu=False)(picture[None])[0], expected, _LARGEST_DIFFERENCE
    )
    return content


def quantised(network: torch.nn.Module, content: bytes, pictures: Iterable[Rgb]) -> bytes:
    """The first layer is faster in float, and the last ones place the boxes and give the scores."""
    head = len(network.model) - 1
    body = [f"/network/model.{layer}/" for layer in range(1, head)]
    body += [f"/network/model.0/m.{stage}/" for stage in range(4, 7)]
    towers = [
        f"/network/model.{head}/{tower}.{scale}/{tower}.{scale}.{layer}/"
        for tower in ("cv2", "cv3")
        for scale in range(len(network.stride))
        for layer in (0, 1)
    ]
    return to_int8(content, (picture[None] for picture in pictures), (*body, *towers))


class _ForRuntime(torch.nn.Module):
    def __init__(self, network: torch.nn.Module) -> None:
        super().__init__()
        self.network = copy.deepcopy(network).eval().fuse(verbose=False)
        layers = self.network.model
        first_convolution(self.network).weight.data /= 255
        layers[-1].export, layers[-1].dynamic, layers[-1].format = True, True, "onnx"
        layers[-1].dfl = _Distances(layers[-1].reg_max)
        for at, layer in enumerate(layers):
            if isinstance(layer, C2f):
                layers[at] = _Unsplit(layer)

    def forward(self, rgb: torch.Tensor) -> torch.Tensor:
        return self.network(rgb.permute(0, 3, 1, 2).float())


class _Distances(torch.nn.Module):
    """The mean of each side's distribution. ONNX Runtime's softmax is slow over so short an axis."""

    def __init__(self, bins: int) -> None:
        super().__init__()
        self.sums = torch.stack([torch.arange(bins), torch.ones(bins)]).float()

    def forward(self, logits: torch.Tensor) -> torch.Tensor:
        sums = self.sums @ logits.view(4, self.sums.shape[1], -1).clamp(-60, 60).exp()
        return (sums[:, 0] / sums[:, 1])[None]


class _Unsplit(torch.nn.Module):
    """C2f with two convolutions for its split one. A split costs ONNX Runtime its blocked memory layout."""

    def __init__(self, block: torch.nn.Module) -> None:
        super().__init__()
        self.f, self.i, self.m, self.cv2 = block.f, block.i, block.m, block.cv2
        self.halves = torch.nn.ModuleList(copy.deepcopy(block.cv1) for _ in range(2))
        for at, half in enumerate(self.halves):
            half.conv.weight.data = half.conv.weight.data.chunk(2)[at].clone()
            half.conv.bias.data = half.conv.bias.data.chunk(2)[at].clone()

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        parts = [half(features) for half in self.halves]
        for bottleneck in self.m:
            parts.append(bottleneck(parts[-1]))
        return self.cv2(torch.cat(parts, 1))
