"""Make every figure of docs/accuracy.md. Models are kept in OUT, so a second run only scores.

python benchmarks/accuracy DATA_FOLDER OUT_FOLDER ANATOMY.onnx STITCHED_FOLDER [--only SECTION ...]

ANATOMY.onnx is from tools/anatomy, without the slides that folds.py names. STITCHED_FOLDER holds those
slides, each as NAME.tif.
"""

import argparse
import warnings
from pathlib import Path

import anatomy
import labs
import small_lesions
import teaching
import tiles
import whole_slides
from folds import Data

from cervipath import CervipathWarning

SECTIONS = {
    "network": lambda data: tiles.grades(data, data.network),
    "forest": lambda data: tiles.grades(data, data.forest),
    "recipes": tiles.recipes,
    "steadiness": tiles.steadiness,
    "spoilt": tiles.spoilt,
    "size": tiles.wrong_size,
    "small": small_lesions.lost,
    "labs": labs.from_diagnoses,
    "slides": whole_slides.five_looks,
    "teaching": teaching.five_days,
    "anatomy": anatomy.painted,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("anatomy", type=Path)
    parser.add_argument("stitched", type=Path)
    parser.add_argument("--only", nargs="+", choices=SECTIONS, default=SECTIONS)
    options = parser.parse_args()
    warnings.simplefilter("ignore", CervipathWarning)
    data = Data(options.data.resolve(), options.out.resolve(), options.anatomy, options.stitched)
    for name in options.only:
        print(f"\n## {name}")
        SECTIONS[name](data)
