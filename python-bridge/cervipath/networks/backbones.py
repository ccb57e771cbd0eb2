"""Pretrained networks from timm."""

from pathlib import Path

import timm
import torch

from cervipath.support.errors import CervipathError


def timm_backbone(
    name: str, pretrained: bool, offline_remedy: str, file: Path | None = None
) -> torch.nn.Module:
    """The weights come from `file`, or else from the model hub."""
    try:
        source = {"file": str(file)} if file else None
        return timm.create_model(name, pretrained=pretrained, pretrained_cfg_overlay=source)
    except Exception as error:  # timm and the hub's client each have their own kinds
        if file:
            raise CervipathError(
                f"{file} does not hold the weights of {name}. Copy it from huggingface.co/timm/{name}."
            ) from error
        raise CervipathError(
            f"Cannot get the backbone {name} ({error}). Check its name. Its ImageNet weights "
            f"come from huggingface.co on first use; offline, {offline_remedy}."
        ) from error
