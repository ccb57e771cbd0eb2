"""Time whole `train`, `segment` and `grade` processes beside real QuPath, in one run. Linux only.

python benchmarks/speed.py QUPATH_FOLDER DATA_FOLDER
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import tifffile
from PIL import Image

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from cervipath import open_slide
from cervipath.slides.tissue_mask import find_tissue
from cervipath.support.resources import MODELS
from qupath_support import QuPath

PIXEL_SIZE_UM = 1.172
PEER_SCRIPTS = Path(__file__).resolve().parent / "qupath"
# Linux counts a parent's memory in its child's peak, so a small process in between does the measuring.
METER = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL); "
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def measure(title: str, command: list[object], environment: dict[str, str], against: float = 0) -> float:
    start = time.perf_counter()
    done = subprocess.run(
        [sys.executable, "-c", METER, *map(str, command)], env=environment, capture_output=True, text=True
    )
    seconds = time.perf_counter() - start
    if done.returncode:
        sys.exit(f"{title} failed:\n{done.stderr}")
    speed_up = f"{against / seconds:.1f}x" if against else ""
    print(f"| {title} | {seconds:.1f} s | {int(done.stdout) / 2**20:.2f} GB | {speed_up} |", flush=True)
    return seconds


def list_tissue_tiles(slide_path: Path, out: Path) -> None:
    with open_slide(slide_path) as slide:
        mask, tiles = find_tissue(slide), slide.extent(PIXEL_SIZE_UM).tiles(512)
        wanted = [tile for tile in tiles if mask.sample(tile, PIXEL_SIZE_UM).any()]
    out.write_text("".join(f"{tile.x // 512},{tile.y // 512}\n" for tile in wanted))


def compare(qupath_folder: Path, data: Path, scratch: Path) -> None:
    tiles, slide = data / "cervix-tiles/images", data / "slides/oesophagus-papillae.tif"
    qupath, theirs, ours = QuPath(qupath_folder, scratch / "qupath"), scratch / "q.json", scratch / "c.json"
    variables = os.environ | {"CERVIPATH_CACHE": str(scratch), "NUMBA_CACHE_DIR": str(scratch / "kernels")}

    def peer(title: str, script: str, *arguments: object) -> float:
        command = [qupath.launcher, "script", PEER_SCRIPTS / script, *(f"--args={a}" for a in arguments)]
        return measure(title, command, qupath.environment)

    def cervipath(title: str, against: float, *arguments: object) -> None:
        measure(title, [sys.executable, "-m", "cervipath", *arguments], variables, against)

    print("| Process | Time | Peak memory | Against QuPath |\n| --- | --- | --- | --- |")
    trained = peer(
        "QuPath, train `paper`", "train.groovy", tiles, PIXEL_SIZE_UM, MODELS / "recipes/paper.json", theirs
    )
    training = ("train", tiles, "--pixel-size", PIXEL_SIZE_UM, "--out", ours)
    cervipath("`train`, the first run ever, which compiles the kernels", trained, *training)
    cervipath("`train --features paper`", trained, *training, "--features", "paper")
    cervipath("`train`", trained, *training)

    list_tissue_tiles(slide, scratch / "tiles.txt")
    classified = peer(
        "QuPath, classify", "classify.groovy", slide, theirs, scratch / "tiles.txt", scratch / "q.png"
    )
    for title in ("`segment`, first use of the file", "`segment`"):
        cervipath(title, classified, "segment", slide, "--classifier", theirs, "--out", scratch / "c.tif")
    for path in (slide, slide.with_name("oesophagus-reactive.tif"), slide.with_name("skin.svs")):
        grading = ("grade", path, "--classifier", ours, "--out", scratch / "results")
        cervipath(f"`grade {path.name}`", classified if path == slide else 0, *grading)
    grading = (
        "grade",
        tiles,
        "--pixel-size",
        PIXEL_SIZE_UM,
        "--classifier",
        ours,
        "--out",
        scratch / "tiles",
    )
    cervipath(f"`grade`, {len(list(tiles.glob('*.jpeg')))} tiles", 0, *grading)
    large = ("segment", slide.with_name("oesophagus-reactive.tif"), "--classifier", theirs)
    cervipath("`segment oesophagus-reactive.tif`", 0, *large, "--out", scratch / "large.tif")

    labels, reference = tifffile.imread(scratch / "c.tif"), np.asarray(Image.open(scratch / "q.png"))
    print(
        f"\nThe two maps agree on {(labels == reference)[labels != 255].mean():.1%} of the pixels classified."
    )
    print(
        f"QuPath's file: {theirs.stat().st_size / 1e6:.0f} MB. `texture`: {ours.stat().st_size / 1e6:.1f} MB."
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("qupath", type=Path)
    parser.add_argument("data", type=Path)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        compare(options.qupath, options.data.resolve(), Path(folder))
