"""Writes a patch run's weights for WSInfer to load. Arguments: RUN and OUT."""

import json
import sys
from pathlib import Path

import torch
from timm.data import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD

from cervipath.networks.checkpoints import load_tensors
from cervipath.networks.run_folder import WEIGHTS_FILE
from cervipath.patches.network import PatchNetwork, pool
from cervipath.patches.runs import read_run


class ForWsinfer(torch.nn.Module):
    def __init__(self, network: PatchNetwork) -> None:
        super().__init__()
        self.network = network.to(memory_format=torch.contiguous_format)

    def forward(self, scaled: torch.Tensor) -> torch.Tensor:
        return self.network.head(pool(list(self.network.trunk(scaled).values())))[:, None]


def write_for_wsinfer(run_folder: Path, out: Path) -> None:
    run = read_run(run_folder)
    side, network = run.recipe.input_px, PatchNetwork(run.recipe, load_tensors(run_folder / WEIGHTS_FILE)[0])
    torch.jit.trace(ForWsinfer(network).eval(), torch.zeros(1, 3, side, side)).save(out / "network.pt")
    settings = {
        "spec_version": "1.0",
        "architecture": run.recipe.backbone,
        "num_classes": 1,
        "class_names": ["lesion"],
        "patch_size_pixels": run.preprocessing.patch_px,
        "spacing_um_px": run.preprocessing.pixel_size_um,
        "transform": [
            {"name": "Resize", "arguments": {"size": side}},
            {"name": "ToTensor"},
            {"name": "Normalize", "arguments": {"mean": IMAGENET_DEFAULT_MEAN, "std": IMAGENET_DEFAULT_STD}},
        ],
    }
    (out / "settings.json").write_text(json.dumps(settings))


if __name__ == "__main__":
    write_for_wsinfer(*map(Path, sys.argv[1:]))
