"""Time, memory and scratch disk of training a network on many whole slides.

python benchmarks/archive.py COUNT OUT_FOLDER SLIDE...

Each of the COUNT slides is one of the real ones given, cropped a little differently so that it counts as
a slide of its own. Every third is called HSIL, so the model is of no use.
"""

import resource
import sys
import time
from collections import defaultdict
from functools import partial
from pathlib import Path

import numpy as np

import cervipath
from cervipath.domain.diagnosis import Diagnosis
from cervipath.domain.region import Region
from cervipath.slides.slide import Level, Rgb, Slide
from cervipath.slides.tissue_mask import OVERVIEW_UM, find_tissue
from cervipath.tissue_maps.painted import TrainingImage
from cervipath.workflows.training import NETWORK, Method


class Cropped(Slide):
    """A slide without its last few columns and rows."""

    def __init__(self, path: Path, number: int) -> None:
        self._whole = whole = cervipath.open_slide(path)
        lost = 16 * (1 + number // 20), 16 * (1 + number % 20)
        levels = [Level(w - int(lost[0] / d), h - int(lost[1] / d), d) for w, h, d in whole.levels]
        super().__init__(str(number), levels, whole.pixel_width_um, whole.pixel_height_um)

    def read_level(self, level: int, region: Region) -> Rgb:
        return self._whole.read_level(level, region)

    def close(self) -> None:
        self._whole.close()
        super().close()


if __name__ == "__main__":
    count, out, files = int(sys.argv[1]), Path(sys.argv[2]), list(map(Path, sys.argv[3:]))
    areas = [np.count_nonzero(find_tissue(Cropped(each, 0)).tissue) * OVERVIEW_UM**2 / 1e6 for each in files]
    kinds = Diagnosis.HSIL, Diagnosis.LSIL, Diagnosis.NORMAL
    images = [
        TrainingImage(str(n), partial(Cropped, files[n // 3 % len(files)], n), [], kinds[n % 3])
        for n in range(count)
    ]
    seconds, last = defaultdict[str, float](float), time.perf_counter()

    def progress(stage: str, done: int, total: int) -> None:
        global last
        seconds[stage], last = seconds[stage] + time.perf_counter() - last, time.perf_counter()

    model = Method(NETWORK).train(images, out, progress)
    used = resource.getrusage(resource.RUSAGE_SELF)
    print(f"{count} slides of {np.mean(areas):.1f} mm² of tissue on average, at most {max(areas):.1f}")
    print(f"{sum(seconds.values()):.0f} s, and {used.ru_utime + used.ru_stime:.0f} s of CPU time:")
    print({stage: round(each) for stage, each in seconds.items()})
    scratch = sum(each.stat().st_size for each in out.iterdir())
    print(f"Memory {used.ru_maxrss / 1e6:.1f} GB, scratch {scratch / 1e6:.0f} MB")
    print(f"Model {len(model.to_bytes()) / 1e6:.0f} MB")
