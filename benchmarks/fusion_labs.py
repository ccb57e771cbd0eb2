"""Fusion of the patch model across the four largest labs of the TissueNet tiles: SIL against normal.

python benchmarks/fusion_labs.py DATA OUT
"""

import sys
from pathlib import Path

from patches_accuracy import PIXEL_SIZE_UM, read_tiles

from cervipath.cli.main import main

LABS = ("C01", "C11", "C12", "C13")

if __name__ == "__main__":
    data, out = map(Path, sys.argv[1:])
    out.mkdir(parents=True, exist_ok=True)
    read_tiles(data).query(f"centre in {LABS}").to_csv(out / "labs.csv", index=False)
    options = ["--out", out / "run", "--pixel-size", PIXEL_SIZE_UM, "--epochs", 3]
    main(["fuse", *map(str, [out / "labs.csv", *options])])
