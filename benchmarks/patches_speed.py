"""Patches a second from slide to heat map, beside WSInfer with the same network and weights.

    python benchmarks/patches_speed.py SLIDE RUN MODEL.onnx

Run it where both are installed. WSInfer needs TorchScript, and so an older torch, such as 2.9.
Each side runs in a new process. "Job" is from loading the model to the written results, and "process"
adds starting Python and importing. WSInfer normalises no stains and draws no heat map.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import torch
from timm.data import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD

from cervipath.patches.network import PatchNetwork, pool
from cervipath.patches.runs import WEIGHTS_FILE, read_run
from cervipath.patches.tensor_files import load_tensors

CERVIPATH = """
import sys, time
from cervipath import predict_patch_cohort
start = time.perf_counter()
(slide,) = predict_patch_cohort(*sys.argv[1:])
print(len(slide.probabilities), time.perf_counter() - start)
"""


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


def measure(name: str, *command: object) -> None:
    start = time.perf_counter()
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)
    process_s = time.perf_counter() - start
    if done.returncode:
        sys.exit(done.stderr)
    patches, job_s = map(float, done.stdout.splitlines()[-1].split())
    print(
        f"{name}: {patches:.0f} patches, job {patches / job_s:.1f}/s, process {patches / process_s:.1f}/s",
        flush=True,
    )


def main(slide: Path, run: Path, model: Path) -> None:
    with tempfile.TemporaryDirectory() as name:
        out = Path(name)
        (out / "slides").mkdir()
        (out / "slides" / slide.name).symlink_to(slide.resolve())
        write_for_wsinfer(run, out)
        script = Path(__file__).with_name("patches_wsinfer.py")
        wsinfer = (sys.executable, script, out / "slides", out / "network.pt", out / "settings.json")
        for label, speedup in (("WSInfer", False), ("WSInfer --speedup", True)):
            measure("Cervipath", sys.executable, "-c", CERVIPATH, slide, model, out / "cervipath")
            measure(label, *wsinfer, out / f"wsinfer-{speedup}", speedup)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
