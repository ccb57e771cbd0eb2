"""The tissue network's layers, untrained, in a plain PyTorch loop, on only the 512 px tiles that hold tissue.

Arguments: a slide, a network, a file of "column,row" lines, the PNG to write.
"""

import sys
from pathlib import Path

import numpy as np
import openslide
import torch
from PIL import Image

import cervipath
from cervipath.tissue_network.layout import FEATURE_COUNT, PIXEL_SIZE_UM, STEP

sys.path.append(str(Path(__file__).parents[2] / "tools/anatomy"))
from architecture import Exported, Segmenter

TILE = 512

path, model_file, tiles_file, out = sys.argv[1:]
model, slide = cervipath.load_classifier(model_file), openslide.OpenSlide(path)
network = Exported(Segmenter(pretrained=False), torch.zeros(FEATURE_COUNT), torch.ones(FEATURE_COUNT)).eval()
margin = model.header.margin_px
with cervipath.open_slide(path) as opened:
    scale = PIXEL_SIZE_UM / opened.pixel_size_um
level, side, cells = slide.get_best_level_for_downsample(scale), TILE + 2 * margin, TILE // STEP
labels = np.zeros([(int(each / scale) + TILE) // STEP for each in slide.dimensions[::-1]], np.uint8)
for line in Path(tiles_file).read_text().split():
    column, row = map(int, line.split(","))
    corner = [round((TILE * each - margin) * scale) for each in (column, row)]
    size = [round(side * scale / slide.level_downsamples[level])] * 2
    rgb = slide.read_region(corner, level, size).convert("RGB").resize((side, side), Image.BILINEAR)
    with torch.no_grad():
        found = network(torch.from_numpy(np.array(rgb))[None])[0][0].argmax(0)
    inner = slice(margin // STEP, margin // STEP + cells)
    labels[row * cells : (row + 1) * cells, column * cells : (column + 1) * cells] = found[inner, inner]
Image.fromarray(labels).save(out)
