"""From a finished run to an ONNX file."""

import math
import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np

import cervipath.workflows.patches.extra  # noqa: F401
from cervipath.networks.checkpoints import load_tensors
from cervipath.networks.notes import with_notes
from cervipath.networks.run_folder import WEIGHTS_FILE
from cervipath.patches.export import Int8Check, checked_onnx, try_int8
from cervipath.patches.model import ModelNotes
from cervipath.patches.network import PatchNetwork
from cervipath.patches.preprocessing import Preprocessing
from cervipath.patches.runs import Run, read_run
from cervipath.patches.samples import Samples
from cervipath.patches.table import read_patch_table
from cervipath.slides.appearance import measure_appearance
from cervipath.slides.opening import PathLike, stored_pixels
from cervipath.slides.slide import ArraySlide
from cervipath.support.errors import CervipathError, CervipathWarning
from cervipath.support.files import check_output, write_atomically
from cervipath.support.progress import Progress, no_progress
from cervipath.tissue_maps.familiarity import appearance_ranges

_APPEARANCE_PATCHES = 200


class Export(NamedTuple):
    notes: ModelNotes
    difference_from_torch: float
    int8: Int8Check | None
    """None if int8 was not tried."""


def export_patch_model(
    run: PathLike,
    out: PathLike,
    *,
    int8: bool = True,
    synthetic: bool = False,
    progress: Progress = no_progress,
) -> Export:
    """Write one ONNX file. With `int8` it is quantised on the run's patches, if that passes a check."""
    record, out = read_run(Path(run)), Path(out)
    if record.preprocessing is None:
        raise CervipathError(
            f"{run} learnt cytology, not tissue. Pass it to `cervipath patches train --init`."
        )
    check_output(out, (".onnx",))
    network = PatchNetwork(record.recipe, load_tensors(Path(run, WEIGHTS_FILE))[0])
    samples, side = _samples(record, record.preprocessing), record.preprocessing.input_px
    if samples:
        pictures = np.stack([samples.load(index) for index in samples.everything[:4]])
    else:
        pictures = np.random.default_rng(0).integers(100, 200, (2, side, side, 3), np.uint8)
    content, difference = checked_onnx(network, pictures)

    check = None
    if int8 and samples:
        validation, logits = np.array(record.validation, np.intp), np.array(record.validation_logits)
        if tried := try_int8(content, samples, validation, logits, progress):
            check = tried[1]
            content = tried[0] if check.passed else content
    training = record.model_dump(include={"patches", "positives", "patients"})
    training |= {
        "backbone": record.recipe.backbone,
        "validation_auc": None if math.isnan(record.validation_auc) else record.validation_auc,
        "int8_check": check._asdict() if check and check.passed else None,
    }
    notes = ModelNotes(
        preprocessing=record.preprocessing,
        threshold=record.threshold,
        precision="int8" if check and check.passed else "float32",
        synthetic=synthetic,
        training=training,
        appearance=_appearance(record.source, record.preprocessing) if samples else {},
    )
    write_atomically(out, with_notes(content, notes.model_dump(mode="json")))
    return Export(notes, difference, check)


def _appearance(table: Path, preprocessing: Preprocessing) -> dict[str, list[float]]:
    images = read_patch_table(table, preprocessing.pixel_size_um).images
    middle = np.full((1, 2), preprocessing.patch_px * preprocessing.pixel_size_um / 2)
    some = images[:: max(1, len(images) // _APPEARANCE_PATCHES)]
    slides = (ArraySlide(each.name, stored_pixels(each), preprocessing.pixel_size_um) for each in some)
    return appearance_ranges([measure_appearance(slide, middle) for slide in slides])


def _samples(run: Run, preprocessing: Preprocessing) -> Samples | None:
    """None if the patches have moved or changed since the run."""
    try:
        samples = read_patch_table(run.source, preprocessing.pixel_size_um).samples(preprocessing)
    except CervipathError:
        samples = None
    if samples and samples.fingerprint == run.fingerprint:
        return samples
    message = f"{run.source} has moved or changed, so int8 is not tried and torch is compared on noise."
    warnings.warn(message, CervipathWarning, stacklevel=3)
    return None
