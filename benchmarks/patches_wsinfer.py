"""WSInfer's side of patches_speed.py."""

import json
import os
import sys
import time
from pathlib import Path

from wsinfer.modellib.models import LocalModelTorchScript
from wsinfer.modellib.run_inference import run_inference
from wsinfer.patchlib import segment_and_patch_one_slide
from wsinfer_zoo.client import ModelConfiguration

slides, network, settings, out, speedup = sys.argv[1:]
config = ModelConfiguration.from_dict(json.loads(Path(settings).read_bytes()))
start = time.perf_counter()
# What `wsinfer run` calls, with its defaults, less its look-up of the online model zoo.
for slide in Path(slides).iterdir():
    segment_and_patch_one_slide(slide, out, config.patch_size_pixels, config.spacing_um_px)
model = LocalModelTorchScript(config, network)
run_inference(
    slides, out, model, batch_size=32, num_workers=min(os.cpu_count(), 8), speedup=speedup == "True"
)
patches = sum(len(table.read_text().splitlines()) - 1 for table in Path(out, "model-outputs-csv").iterdir())
print(patches, time.perf_counter() - start)
