"""Time every feature through every interface, beside its peer, in one run. Linux only.

python benchmarks/speed QUPATH EXTENSION.jar DATA [--network FILE] [--cells RUN]
    [--patches RUN MODEL.onnx PYTHON]
"""

import argparse
import re
import shutil
import sys
import tempfile
from itertools import chain
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[2] / "tests"))

from jobs import Row, analysis_rows, cell_rows, patch_rows, pixel_rows
from samples import make_samples
from timing import Bench

from qupath_support import QuPath

HEADINGS = ("Job", "Input", "CLI", "Memory", "Python", "HTTP", "QuPath", "Peer", "Faster by")


def measure(row: Row) -> list[object]:
    cli, python, http, qupath, peer = (
        timer and timer() for timer in (row.cli, row.python, row.http, row.qupath, row.peer)
    )
    gains = []
    if peer:
        pairs = (peer.cold, (cli or qupath).cold), (peer.warm, (python or qupath or cli).warm)
        gains = [f"{theirs / ours:.1f}x" for theirs, ours in pairs if theirs and ours]
    memory = cli and f"{cli.peak_gb:.1f} GB"
    return [row.job, row.sample.title, cli, memory, python, http, qupath, peer, " / ".join(gains)]


def show(cells: list[object]) -> None:
    print("|", " | ".join(str(cell or "") for cell in cells), "|", flush=True)


def main(options: argparse.Namespace, scratch: Path) -> None:
    qupath = QuPath(options.qupath, scratch / "qupath")
    qupath.set_preferences(**{"cervipath.python": sys.executable})
    shutil.copy(options.jar, qupath.extensions)
    bench, samples = Bench(scratch, qupath), make_samples(options.data, scratch, qupath)
    # Untimed, so that only the row that says so pays for compiling the kernels.
    classifier, painted = scratch / "texture.json", samples["painted"][1]
    bench.cli("train", *painted.arguments, "--out", classifier)
    bench.cli("grade", samples["slides"][0].folder, "--classifier", classifier, "--out", scratch / "first")

    rows = chain(
        pixel_rows(bench, samples, classifier, options.network),
        analysis_rows(bench, samples, classifier, options.data / "cervix-tiles/labels.csv"),
        patch_rows(bench, samples["slides"][:2], *options.patches) if options.patches else (),
        cell_rows(bench, samples["smears"], options.cells) if options.cells else (),
    )
    show([*HEADINGS])
    show(["---"] * len(HEADINGS))
    for row in rows:
        if re.search(options.only, f"{row.job}, {row.sample.title}"):
            show(measure(row))


def absolute(text: str) -> Path:
    return Path(text).absolute()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("qupath", "jar", "data"):
        parser.add_argument(name, type=absolute)
    parser.add_argument("--network", type=absolute, help="a tissue network")
    parser.add_argument("--cells", type=absolute, help="a run of `cytology train`")
    parser.add_argument(
        "--patches", type=absolute, nargs=3, help="a run, its model, and a Python with WSInfer"
    )
    parser.add_argument("--only", default="", help="a regular expression that chooses rows")
    with tempfile.TemporaryDirectory() as folder:
        main(parser.parse_args(), Path(folder))
