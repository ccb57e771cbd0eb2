"""The network: a timm backbone, the mean of some of its layers, and a head that gives one logit."""

import torch
from timm.data import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD
from timm.models import create_feature_extractor
from torch import Tensor, nn

from cervipath.networks.backbones import timm_backbone
from cervipath.networks.checkpoints import Weights
from cervipath.patches.recipe import PatchRecipe
from cervipath.support.errors import CervipathError

TRUNK = "trunk"
_MAP_STRIDE = 16


class PaperHead(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.hidden, self.out = nn.Linear(width, 512), nn.Linear(512, 1)
        self.drop_features, self.drop_hidden = nn.Dropout(0.5), nn.Dropout(0.3)

    def forward(self, pooled: Tensor) -> Tensor:
        return self.out(self.drop_hidden(self.hidden(self.drop_features(pooled)).relu()))[:, 0]

    def slopes(self, pooled: Tensor) -> Tensor:
        """The logit's gradient, written out so that ONNX can hold it."""
        return ((self.hidden(pooled) > 0).to(pooled.dtype) * self.out.weight) @ self.hidden.weight


class LinearHead(nn.Module):
    centre: Tensor
    spread: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.out = nn.Linear(width, 1)
        self.register_buffer("centre", torch.zeros(width))
        self.register_buffer("spread", torch.ones(width))

    def forward(self, pooled: Tensor) -> Tensor:
        return self.out((pooled - self.centre) / self.spread)[:, 0]

    def slopes(self, pooled: Tensor) -> Tensor:
        return (self.out.weight / self.spread).expand_as(pooled)


class PatchNetwork(nn.Module):
    """Takes prepared patches: bytes, shaped (batch, height, width, 3)."""

    mean: Tensor
    gain: Tensor

    def __init__(self, recipe: PatchRecipe, start: Weights | None = None) -> None:
        """`start` holds a whole network, or a trunk alone."""
        super().__init__()
        self.register_buffer("mean", 255 * torch.tensor(IMAGENET_DEFAULT_MEAN)[:, None, None], False)
        self.register_buffer("gain", 1 / 255 / torch.tensor(IMAGENET_DEFAULT_STD)[:, None, None], False)
        self.trunk = _trunk(recipe, pretrained=recipe.imagenet and start is None).eval()
        with torch.no_grad():
            self.widths = [each.shape[1] for each in self.maps(torch.zeros(1, 32, 32, 3))]
        self.head = (PaperHead if recipe.head == "paper" else LinearHead)(sum(self.widths))
        if start is not None:
            self._load(start, recipe)
        self.to(memory_format=torch.channels_last).eval()

    def _load(self, start: Weights, recipe: PatchRecipe) -> None:
        new_head = self.head.state_dict(prefix="head.")
        try:
            self.load_state_dict({**new_head, **start})
        except RuntimeError as error:
            raise CervipathError(
                f"The starting weights are not those of {recipe.backbone} with this preset's layers. "
                "Use the same --preset for pretraining and for training."
            ) from error

    def maps(self, rgb: Tensor) -> list[Tensor]:
        return list(self.trunk((rgb.permute(0, 3, 1, 2).float() - self.mean) * self.gain).values())

    def forward(self, rgb: Tensor) -> Tensor:
        return self.head(pool(self.maps(rgb)))

    def features(self, rgb: Tensor) -> Tensor:
        return pool(self.maps(rgb))

    def begin_training(self, recipe: PatchRecipe) -> list[nn.Parameter]:
        """Freeze the early layers, and return the parameters that are left to train."""
        self.train()
        budget = recipe.trainable_share * sum(each.numel() for each in self.parameters())
        self.requires_grad_(True)
        budget -= sum(each.numel() for each in self.head.parameters())
        for module in reversed(list(self.trunk.modules())):
            own = list(module.parameters(recurse=False))
            trains = budget > 0
            budget -= sum(each.numel() for each in own)
            for each in own:
                each.requires_grad_(trains)
            if isinstance(module, nn.BatchNorm2d):
                module.train(trains)
        return [each for each in self.parameters() if each.requires_grad]


class Explaining(nn.Module):
    """The network as it is exported: the logit, and Grad-CAM with its sign kept."""

    def __init__(self, network: PatchNetwork, input_px: int) -> None:
        super().__init__()
        self.network, self.side = network, input_px // _MAP_STRIDE

    def forward(self, rgb: Tensor) -> tuple[Tensor, Tensor]:
        maps = self.network.maps(rgb)
        pooled = pool(maps)
        logit, slopes = self.network.head(pooled), self.network.head.slopes(pooled)
        parts = [
            nn.functional.interpolate(
                (each * slope[:, :, None, None]).sum(1, keepdim=True), (self.side,) * 2, mode="bilinear"
            )
            for each, slope in zip(maps, slopes.split(self.network.widths, 1), strict=True)
        ]
        summed = torch.cat(parts, 1).sum(1)
        # Shifted so that its mean is the logit, and so 0 is a probability of one half.
        return logit, summed - summed.mean((1, 2), keepdim=True) + logit[:, None, None]


def pool(maps: list[Tensor]) -> Tensor:
    return torch.cat([nn.functional.adaptive_avg_pool2d(each, 1).flatten(1) for each in maps], 1)


def _trunk(recipe: PatchRecipe, pretrained: bool) -> nn.Module:
    backbone = timm_backbone(recipe.backbone, pretrained, "start from an earlier run with --init")
    try:
        return create_feature_extractor(backbone, list(recipe.layers))
    except ValueError as error:
        raise CervipathError(
            f"{recipe.backbone} lacks one of the layers {', '.join(recipe.layers)}. Name its modules."
        ) from error
