"""Time train_classifier.groovy against QuPath's own trainer, on the same tiles, recipe and sample count.

python benchmarks/groovy_training.py QUPATH_FOLDER FOLDER_OF_ANNOTATED_JPEG_TILES --pixel-size 1.172
"""

import argparse
import os
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from cervipath import load_classifier
from qupath_support import SCRIPTS, QuPath


def timed(qupath: QuPath, script: Path, *arguments: object) -> tuple[float, float]:
    """Seconds on the clock and on the CPUs, with QuPath's start-up."""
    start, before = time.perf_counter(), os.times()
    qupath.script(script, *arguments, timeout=7200)
    after = os.times()
    cpu = after.children_user + after.children_system - before.children_user - before.children_system
    return time.perf_counter() - start, cpu


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("qupath", type=Path)
    parser.add_argument("tiles", type=Path)
    parser.add_argument("--pixel-size", type=float, required=True)
    parser.add_argument("--recipes", nargs="+", default=["paper", "texture"])
    parser.add_argument("--every", type=int, default=1, help="use only every nth tile")
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as name:
        scratch, tiles = Path(name), Path(name, "tiles")
        tiles.mkdir()
        for file in sorted(options.tiles.glob("*.geojson"))[:: options.every]:
            for each in (file, file.with_suffix(".jpeg")):
                (tiles / each.name).symlink_to(each.resolve())
        images = sorted(tiles.glob("*.jpeg"))
        qupath = QuPath(options.qupath, scratch / "qupath")
        project = qupath.make_project(scratch / "project", images, options.pixel_size)
        ours, theirs = project.parent / "classifiers/pixel_classifiers/ours.json", scratch / "theirs.json"
        peer = Path(__file__).resolve().parent / "qupath" / "train.groovy"

        print(f"{len(images)} tiles, {len(os.sched_getaffinity(0))} cores")
        for recipe in options.recipes:
            recipe_file = SCRIPTS.parent / "models" / "recipes" / f"{recipe}.json"
            runs = {
                "Cervipath": (ours, SCRIPTS / "train_classifier.groovy", project, 8, recipe, ours.stem),
                "QuPath": (theirs, peer, tiles, options.pixel_size, recipe_file, theirs),
            }
            seconds = {}
            for trainer, (file, *command) in runs.items():
                seconds[trainer], cpu = timed(qupath, *command)
                size = (
                    f"{load_classifier(file).forest.node_count:,} nodes, {file.stat().st_size / 1e6:.0f} MB"
                )
                print(
                    f"{recipe}, {trainer}: {seconds[trainer]:.0f} s ({cpu:.0f} s of CPU), {size}", flush=True
                )
            print(f"{recipe}: {seconds['QuPath'] / seconds['Cervipath']:.2f} times as fast", flush=True)


if __name__ == "__main__":
    main()
