"""YOLOv8 from Ultralytics: its layers, its loss and its weight average. No other module imports it.

Its `YOLO` class, trainer, validator, predictor and exporter are what report usage, check for updates, fetch
fonts and weights, and start third-party loggers. None of them is used.
"""

import copy
import io
import math
import os
import tempfile
from collections.abc import Sequence
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import safetensors.torch
import torch
from torchvision.models.resnet import BasicBlock

from cervipath.cytology.recipe import DetectorRecipe
from cervipath.networks.backbones import timm_backbone
from cervipath.networks.checkpoints import Weights
from cervipath.support.errors import CervipathError
from cervipath.support.resources import read_model_data

# On import it probes DNS, writes a settings file, may start crash reports, and changes the environment.
with tempfile.TemporaryDirectory(prefix="cervipath-") as _settings, patch.dict(os.environ):
    os.environ.update(YOLO_OFFLINE="1", YOLO_AUTOINSTALL="0", YOLO_VERBOSE="0", YOLO_CONFIG_DIR=_settings)
    from ultralytics.nn import tasks
    from ultralytics.nn.modules import C2f as C2f
    from ultralytics.utils import torch_utils

WeightAverage = torch_utils.ModelEMA


def build(recipe: DetectorRecipe, classes: int, weights: Weights | None = None) -> torch.nn.Module:
    """The head's class layers stay random if the weights had other classes."""
    layers = (
        f"{recipe.network}.yaml"
        if "yolo" in recipe.network
        else read_model_data(f"cytology/{recipe.network}.json")
    )
    network = tasks.DetectionModel(layers, nc=classes, verbose=False)
    network.args = SimpleNamespace(box=7.5, cls=recipe.class_gain, dfl=1.5)
    if weights is not None:
        own = network.state_dict()
        fitting = {key: each for key, each in weights.items() if key in own and each.shape == own[key].shape}
        if len(fitting) < 0.85 * len(own):
            raise CervipathError(
                f"The starting weights are not those of the {recipe.network} network. Choose a recipe whose "
                "`network` is theirs: the paper preset's is yolov8n."
            )
        network.load_state_dict(fitting, strict=False)
    elif recipe.imagenet and recipe.network == "resnet18":
        _start_from_imagenet(network.model[0].m)
    return network


@torch.no_grad()
def _start_from_imagenet(layers: torch.nn.Sequential) -> None:
    """Ultralytics feeds values from 0 to 1, so ImageNet's scaling goes into the first layer."""
    resnet = timm_backbone("resnet18.a1_in1k", True, "give --weights an earlier run")
    for own, given in zip(layers, resnet.children(), strict=False):
        own.load_state_dict(given.state_dict())
    mean, deviation = (torch.tensor(resnet.pretrained_cfg[name])[:, None, None] for name in ("mean", "std"))
    layers[0].weight /= deviation
    layers[1].running_mean += (layers[0].weight * mean).sum((1, 2, 3))


def first_convolution(network: torch.nn.Module) -> torch.nn.Conv2d:
    return next(each for each in network.modules() if isinstance(each, torch.nn.Conv2d))


def input_stride(network: torch.nn.Module) -> int:
    """The backbone's coarsest step, which may be coarser than the head's."""
    return network.yaml.get("stride") or math.prod(
        arguments[2] for _, _, kind, arguments in network.yaml["backbone"] if kind == "Conv"
    )


def ultralytics_bytes(network: torch.nn.Module, classes: Sequence[str]) -> bytes:
    """A file that Ultralytics' `YOLO` class opens."""
    stand_alone, file = copy.deepcopy(network), io.BytesIO()
    del stand_alone.args
    stand_alone.names = dict(enumerate(classes))
    torch.save({"model": stand_alone}, file)
    return file.getvalue()


def freeze(network: torch.nn.Module, trainable_share: float) -> list[torch.nn.Module]:
    """Freeze the early convolutions, so that the share left comes closest to the one asked for."""
    blocks = [module for module in network.modules() if isinstance(module, tasks.Conv | BasicBlock)]
    sizes = torch.tensor([0] + [sum(each.numel() for each in block.parameters()) for block in blocks])
    left = 1 - sizes.cumsum(0) / sum(each.numel() for each in network.parameters())
    return [block.requires_grad_(False) for block in blocks[: int((left - trainable_share).abs().argmin())]]


def weight_bytes(weights: Weights) -> bytes:
    return safetensors.torch.save({name: each.contiguous() for name, each in weights.items()})


def read_weights(path: Path) -> Weights:
    """A run's .safetensors, or Ultralytics' .pt. That is a pickle, so reading it can run code."""
    # Ultralytics would download a missing file that has a name it knows.
    if not path.is_file():
        raise CervipathError(f"There is no file at {path}. Name weights that you have: none are downloaded.")
    try:
        if path.suffix == ".safetensors":
            return safetensors.torch.load_file(path)
        checkpoint, _ = tasks.torch_safe_load(str(path.resolve()))
        return (checkpoint.get("ema") or checkpoint["model"]).float().state_dict()
    except Exception as error:  # each format has its own kinds
        raise CervipathError(
            f"Cannot read the weights in {path} ({error}). Name a run's weights.safetensors or a YOLOv8 .pt."
        ) from error
