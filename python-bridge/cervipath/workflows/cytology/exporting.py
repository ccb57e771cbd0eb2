"""From trained weights to a detector's ONNX file, in int8 if that costs next to no accuracy."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from cervipath.cytology.candidates import Thresholds
from cervipath.cytology.dataset import Dataset, LabelledImage, cameras
from cervipath.cytology.detection import candidates_of
from cervipath.cytology.export import checked_onnx, quantised
from cervipath.cytology.model import Detector, DetectorNotes
from cervipath.cytology.network import Weights, build, input_stride, ultralytics_bytes
from cervipath.cytology.pictures import padded, whole_picture
from cervipath.cytology.recipe import DetectorRecipe
from cervipath.cytology.runs import FLOAT_MODEL_FILE, MODEL_FILE, ULTRALYTICS_FILE
from cervipath.cytology.scoring import choose_thresholds, tallies, total
from cervipath.networks.notes import with_notes
from cervipath.networks.runtime import Network
from cervipath.slides.appearance import cool_dyes
from cervipath.slides.slide import Rgb
from cervipath.support.files import write_atomically
from cervipath.tissue_maps.familiarity import COOL_DYE

_MOST_INT8_LOSS = 0.02
_APPEARANCE_IMAGES = 200
_FEWEST_ABNORMAL_TO_JUDGE = 30
_CALIBRATION_IMAGES, _CALIBRATION_PX = 24, 512


def export_detector(data: Dataset, recipe: DetectorRecipe, weights: Weights, out: Path) -> Detector:
    """Writes the float32 model, and as the run's own either that or its int8 form."""
    network, training = build(recipe, len(data.classes), weights), data.split("train")
    write_atomically(out / ULTRALYTICS_FILE, ultralytics_bytes(network, data.classes))
    notes = DetectorNotes(
        classes=data.classes,
        pixel_size_um=recipe.pixel_size_um,
        stride_px=input_stride(network),
        box_um=data.box_um,
        thresholds=Thresholds(cell=1, abnormal=1),
        cameras=cameras(data),
        appearance=_appearance(training),
    )

    def picture(image: LabelledImage) -> Rgb:
        rgb = whole_picture(image, recipe.pixel_size_um)
        return padded(rgb[:_CALIBRATION_PX, :_CALIBRATION_PX], notes.stride_px)

    exact, validation = checked_onnx(network, picture(training[0])), data.split("val")
    chosen, scores = _tuned(exact, notes, validation)
    write_atomically(out / FLOAT_MODEL_FILE, chosen)
    if sum(np.count_nonzero(image.cells.classes) for image in validation) >= _FEWEST_ABNORMAL_TO_JUDGE:
        pictures = map(picture, training[:: max(1, len(training) // _CALIBRATION_IMAGES)])
        notes = notes.model_copy(update={"precision": "int8"})
        rounded, rounded_scores = _tuned(quantised(network, exact, pictures), notes, validation)
        if (scores - rounded_scores <= _MOST_INT8_LOSS).all():
            chosen = rounded
    write_atomically(out / MODEL_FILE, chosen)
    return Detector(Network(chosen, MODEL_FILE))


def _appearance(images: Sequence[LabelledImage]) -> dict[str, list[float]]:
    some = images[:: max(1, len(images) // _APPEARANCE_IMAGES)]
    dyes = [dye for image in some for dye in cool_dyes(whole_picture(image, 2), 2)]
    return {COOL_DYE: np.percentile(dyes, [1, 99]).round(4).tolist()} if dyes else {}


def _tuned(content: bytes, notes: DetectorNotes, images: Sequence[LabelledImage]) -> tuple[bytes, np.ndarray]:
    """The file with thresholds from the images, and its F1 for all their cells and F2 for the abnormal."""
    detector, truths = Detector(Network(content, MODEL_FILE), notes), [image.cells for image in images]
    found = [candidates_of(image, detector) for image in images]
    thresholds = choose_thresholds(found, truths)
    pairs = zip(map(thresholds.call, found), truths, strict=True)
    counts = np.sum([tallies(*pair, len(notes.classes))[0] for pair in pairs], axis=0)
    stated = notes.model_copy(update={"thresholds": thresholds}).model_dump(mode="json")
    return with_notes(content, stated), np.array([total(counts[0]).f1, total(counts[1]).f2])
