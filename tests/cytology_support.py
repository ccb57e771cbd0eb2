"""Synthetic Pap images in the published layouts, and detectors that need little or no training."""

from importlib.util import find_spec

import numpy as np
import pytest
from PIL import Image

from cervipath.cytology.recipe import DetectorRecipe
from synthetic_smear import make_smear

needs_cytology = pytest.mark.skipif(
    not all(map(find_spec, ("torch", "ultralytics", "onnx"))), reason="needs the cytology extra"
)

CRIC_FIELD_UM, CRIC_WIDTH = 1376 * 0.228, 320
BRIEF = DetectorRecipe.load("quick").but(
    pixel_size_um=2, crop_px=64, batch_size=4, epochs=2, batches_per_epoch=2
)


def write_cric(folder, images, first=0, width=CRIC_WIDTH):
    """A resized copy of CRIC. Its table counts pixels from 1."""
    folder.mkdir(parents=True)
    lines = ["image_id,image_filename,image_doi,cell_id,bethesda_system,nucleus_x,nucleus_y"]
    for seed in range(first, first + images):
        smear, pixel_um = make_smear(seed, CRIC_FIELD_UM + 0.01), CRIC_FIELD_UM / width
        Image.fromarray(smear.render(pixel_um)).save(folder / f"{seed}.png")
        for (x, y), kind in zip((smear.nuclei_um // pixel_um + 1).astype(int), smear.kinds, strict=True):
            name = kind.replace("Negative", "Negative for intraepithelial lesion")
            lines.append(f"{seed},{seed}.png,doi,{len(lines)},{name},{x},{y}")
    (folder / "classifications.csv").write_text("\n".join(lines))
    return folder


def spots(size, centres, shades=0):
    """Dark squares of 8 px on glass, centred on multiples of 4."""
    rgb = np.full((size[1], size[0], 3), 245, np.uint8)
    for (x, y), shade in zip(centres, np.broadcast_to(shades, len(centres)), strict=True):
        rgb[max(0, y - 4) : y + 4, max(0, x - 4) : x + 4] = shade
    return rgb


def spot_detector(path, cameras=None):
    """A real ONNX detector at 1 µm/px. Several boxes fall round each spot; a black one is Positive."""
    torch = pytest.importorskip("torch")
    pytest.importorskip("onnx")
    from cervipath.cytology.model import OUTPUT, DetectorNotes
    from cervipath.networks.export import to_onnx
    from cervipath.networks.notes import with_notes
    from cervipath.networks.runtime import INPUT

    class Spots(torch.nn.Module):
        def forward(self, rgb):
            green = rgb[:, None, :, :, 1].float()
            shares = torch.cat([(green > 130) & (green < 200), green <= 50], 1).float()
            chances = torch.nn.functional.avg_pool2d(shares, 8, 4, 4)
            ones = chances[:, :1] * 0 + 1
            return torch.cat(
                [4 * ones.cumsum(3) - 4, 4 * ones.cumsum(2) - 4, 24 * ones, 24 * ones, chances], 1
            ).flatten(2)

    free = {INPUT: {1: "height", 2: "width"}, OUTPUT: {2: "anchors"}}
    content = to_onnx(Spots(), np.zeros((1, 32, 64, 3), np.uint8), INPUT, [OUTPUT], free)
    notes = DetectorNotes(
        classes=("Negative", "Positive"),
        pixel_size_um=1,
        stride_px=32,
        box_um=24,
        thresholds={"cell": 0.2, "abnormal": 0.2},
        cameras=cameras or {},
    )
    path.write_bytes(with_notes(content, notes.model_dump(mode="json")))
    return path
