"""Tiny outlined slides, and a job whose slides misbehave as their names say."""

import csv
import ctypes
import json
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from PIL import Image

from cervipath.results.receipts import listed_folders, read_listed
from cervipath.slides.inputs import find_inputs
from cervipath.support.threads import usable_cores
from cervipath.workflows.running.job import CohortJob, Resources
from cervipath.workflows.running.runner import run_job

_OUTLINES = {
    "No SIL": {"Normal": (60, 200)},
    "LSIL": {"LSIL": (60, 200)},
    "HSIL": {"Normal": (60, 200), "HSIL": (90, 200)},
}


def slide(path, grade="No SIL", shade=0, pixel_size_um=4):
    """Uncompressed, so that another `shade` gives other bytes of the same size."""
    rgb = np.full((75, 100, 3), 245, np.uint8)
    rgb[15:] = 200 - shade, 120, 180
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(rgb).save(path, compress_level=0, dpi=(25400 / pixel_size_um,) * 2)
    features = [
        {
            "type": "Feature",
            "geometry": {"type": "Polygon", "coordinates": [[[0, a], [100, a], [100, b], [0, b], [0, a]]]},
            "properties": {"classification": {"name": name}},
        }
        for name, (a, b) in ((name, np.divide(um, pixel_size_um)) for name, um in _OUTLINES[grade].items())
    ]
    path.with_suffix(".geojson").write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    return path


def table(path):
    with path.open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def grades(out):
    return {row["slide"]: row["grade"] for row in table(out / "summary.csv")}


def contents(out):
    """Every file but the receipts, which hold dates, and the lock."""
    files = (path for path in out.rglob("*") if path.is_file() and path.name not in ("receipt.json", ".lock"))
    return {path.relative_to(out).as_posix(): path.read_bytes() for path in files}


def wait_until(condition):
    for _ in range(3000):
        if value := condition():
            return value
        time.sleep(0.02)
    raise TimeoutError


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def start_python(code, *arguments, **options):
    paths = filter(None, (str(Path(__file__).parent), os.environ.get("PYTHONPATH")))
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(paths)}
    return subprocess.Popen([sys.executable, "-c", code, *map(str, arguments)], env=environment, **options)


def blanks(folder, *names):
    folder.mkdir(exist_ok=True)
    for name in names:
        (folder / f"{name}.png").write_text(name)
    return folder


def tries(folder, name):
    """The worker's and its parent's process ids, for each time that the slide was begun."""
    log = folder / f"{name}.log"
    return [tuple(map(int, line.split())) for line in log.read_text().splitlines()] if log.exists() else []


def misbehave(image, folder, progress):
    name = image.path.stem
    with image.path.with_suffix(".log").open("a") as log:
        log.write(f"{os.getpid()} {os.getppid()}\n")
    is_first_try = len(tries(image.path.parent, name)) == 1
    print("Libraries print things.", flush=True)
    progress("Working", 0, 1)
    if name == "segfault":
        ctypes.string_at(0)
    elif name == "killed once" and is_first_try:
        os.kill(os.getpid(), 9)
    elif name == "hang" or (name == "hang once" and is_first_try):
        ctypes.PyDLL(None).sleep(600)  # with the GIL held
    elif name == "bug":
        raise IndexError("off the end")
    elif name == "growing":
        image.path.write_text("more of the scan")
    elif name == "last of all":
        wait_until(lambda: usable_cores() > 1)
    record = {"slide": image.name, "cores": usable_cores(), "blas": os.environ.get("OMP_NUM_THREADS")}
    (folder / "toy.json").write_text(json.dumps(record))


def run_toy(slides, out, progress=lambda *_: None, **resources):
    """Each slide's error, or else its record."""

    def listing(out):
        return [read_listed(folder, "toy.json")[0] for folder in listed_folders(out, "toy.json")]

    job = CohortJob("toys", "Playing", misbehave, ("toy.json",), {}, listing, ())
    run_job(job, find_inputs(slides), out, {}, Resources(**resources), progress)
    return {e.name[:-4]: e.error or json.loads((e.folder / "toy.json").read_text()) for e in listing(out)}
