"""Time grading through the extension against the command line, and its overlay against QuPath's own.

python benchmarks/extension.py QUPATH_FOLDER EXTENSION.jar SLIDE CLASSIFIER.json
"""

import argparse
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from cervipath import load_classifier, open_slide
from cervipath.slides.tissue_mask import OVERVIEW_UM, find_tissue
from cervipath.support.threads import usable_cores
from qupath_support import QuPath

SCREEN = (1920, 1080)
SCRIPT = Path(__file__).resolve().with_suffix(".groovy")

seconds: dict[str, list[float]] = defaultdict(list)


@contextmanager
def timing(name: str) -> Iterator[None]:
    start = time.perf_counter()
    yield
    seconds[name].append(time.perf_counter() - start)


def time_in_qupath(qupath: QuPath, *arguments: object) -> None:
    for name, value in re.findall(r"TIMED (.+)=([\d.]+)", qupath.script(SCRIPT, *arguments).stdout):
        seconds[name].append(float(value))


def fullest_screen(path: Path, pixel_size_um: float) -> list[int]:
    """The view with the most tissue, at one screen pixel for each of the classifier's."""
    with open_slide(path) as slide:
        size = np.rint(np.array(SCREEN) * pixel_size_um / OVERVIEW_UM).astype(int)
        tissue = find_tissue(slide).tissue.astype(np.float32)
        share = cv2.blur(tissue, size.tolist(), anchor=(0, 0), borderType=cv2.BORDER_CONSTANT)
        corner = cv2.minMaxLoc(share)[3]
        return [round(value * OVERVIEW_UM / slide.pixel_size_um) for value in (*corner, *size)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("qupath", "jar", "slide", "classifier"):
        parser.add_argument(name, type=lambda text: Path(text).absolute())
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--only", choices=["grade", "overlay"])
    options = parser.parse_args()
    classifier = load_classifier(options.classifier)

    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        qupath = QuPath(options.qupath, scratch / "qupath")
        qupath.set_preferences(**{"cervipath.python": sys.executable})
        shutil.copy(options.jar, qupath.extensions)
        project = qupath.make_project(scratch / "project", [options.slide])
        command = [sys.executable, "-m", "cervipath", "grade", options.slide]
        command += ["--classifier", options.classifier, "--out", scratch / "results"]
        # Untimed, so that neither side pays for compiling the inner loops.
        subprocess.run(command, check=True, capture_output=True)

        for _ in range(0 if options.only == "overlay" else options.runs):
            with timing("command line"):
                subprocess.run(command, check=True, capture_output=True)
            with timing("QuPath script, launch to exit"):
                qupath.script("grade_project.groovy", project, options.classifier)
            time_in_qupath(qupath, project, options.classifier, "grade")
        if options.only != "grade":
            view = fullest_screen(options.slide, classifier.pixel_size_um)
            time_in_qupath(qupath, project, options.classifier, "overlay", *view)

    print(f"{options.slide.name}, {classifier.forest.node_count:,} nodes, {usable_cores()} cores")
    for name, values in seconds.items():
        spread = f"{min(values):.2f} to {max(values):.2f}, n = {len(values)}"
        print(f"{name:34}{statistics.median(values):7.2f} s  ({spread})")


if __name__ == "__main__":
    main()
