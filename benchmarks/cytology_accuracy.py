"""The cpu preset on CRIC: its test scores with intervals, and which Bethesda classes it misses.

python benchmarks/cytology_accuracy.py CRIC OUT    # a finished run in OUT/run is not trained again
"""

import sys
import tempfile
from pathlib import Path

import numpy as np

import cervipath
from cervipath.cytology.detection import candidates_of
from cervipath.cytology.scoring import lumped, row_names, tally, total
from cervipath.evaluation.bootstrap import bootstrap
from cervipath.workflows.cytology.evaluating import tally_images


def main(cric: Path, out: Path, scratch: Path) -> None:
    (binary,) = cervipath.prepare_cytology(cric, scratch / "binary").values()
    (bethesda,) = cervipath.prepare_cytology(cric, scratch / "bethesda", bethesda=True).values()
    cervipath.train_detector(binary, out / "run")
    detector, images = cervipath.load_detector(out / "run" / "model.onnx"), binary.split("test")
    counts = tally_images(detector, images)
    for row, name in enumerate(row_names(binary.classes)):
        box, nucleus = counts[:, 0, row], total(counts[:, 1, row])
        f1 = bootstrap(lambda items, box=box: {"f1": total(box[items]).f1}, range(len(images)))["f1"]
        print(
            f"{name:30}{nucleus.labelled:5} cells, precision {total(box).precision:.3f}, recall "
            f"{total(box).recall:.3f}, F1 {f1.value:.3f} ({f1.low:.2f} to {f1.high:.2f}), "
            f"by nucleus {nucleus.f1:.3f}"
        )
    found = [detector.notes.thresholds.call(candidates_of(image, detector)) for image in images]
    for number, name in enumerate(bethesda.classes):
        flagged = np.array(
            [
                tally(
                    lumped(cells.take(cells.classes > 0), 0),
                    lumped(truth.take(truth.classes == number), 0),
                    1,
                )[0]
                for cells, (_, _, truth) in zip(found, bethesda.split("test"), strict=True)
            ]
        )
        right, _, labelled = flagged.T
        print(
            f"{name:10}{right.sum():4} of {labelled.sum():3} cells called Positive, in "
            f"{np.count_nonzero(right)} of {np.count_nonzero(labelled)} images"
        )
    clean = [cells for cells, image in zip(found, images, strict=True) if not image.cells.classes.any()]
    print(f"{sum(cells.classes.any() for cells in clean)} of {len(clean)} normal images get a Positive call")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(sys.argv[1]), Path(sys.argv[2]), Path(temporary))
