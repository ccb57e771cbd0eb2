"""The patch model on synthetic biopsies: annotate some from their truth, train, and score others."""

from pathlib import Path

import cv2
import numpy as np
import orjson

from cervipath.domain.assessment import Grade
from cervipath.domain.tissue import Tissue
from cervipath.patches.recipe import PatchRecipe, load_recipe
from cervipath.phantom.biopsy import Biopsy, make_biopsy
from cervipath.reports.patches.cohort import ScoredSlide
from cervipath.support.files import write_atomically
from cervipath.support.progress import Progress, no_progress
from cervipath.support.tables import write_table
from cervipath.workflows.patches.exporting import export_patch_model
from cervipath.workflows.patches.extracting import extract_patches
from cervipath.workflows.patches.predicting import predict_patch_cohort
from cervipath.workflows.patches.training import train_patch_model

MODEL_FILE, RESULTS_FOLDER = "synthetic-patch-model.onnx", "patch-results"
_PIXEL_SIZE_UM = 0.5
_TO_ANNOTATE = (Grade.HSIL, Grade.LSIL, Grade.HSIL, Grade.LSIL)
_FIRST_SEED = 100


def run_patch_demo(
    out: Path, slides: Path, progress: Progress = no_progress, recipe: PatchRecipe | None = None
) -> list[ScoredSlide]:
    """Leaves a model in `out`, for QuPath to open, and scores the `slides` with it."""
    work = out / "patch-training"
    training = [work / "slides" / f"synthetic-outlined-{n + 1}.tif" for n in range(len(_TO_ANNOTATE))]
    for done, (path, grade) in enumerate(zip(training, _TO_ANNOTATE, strict=True)):
        progress("Making synthetic biopsies", done, len(training))
        biopsy = make_biopsy(grade, _FIRST_SEED + done)
        biopsy.save(path, _PIXEL_SIZE_UM)
        write_atomically(path.with_suffix(".geojson"), _lesion_outlines(biopsy))
    write_table(work / "patients.csv", ["slide", "patient"], [(path.name, path.stem) for path in training])
    extraction = extract_patches(
        training,
        work,
        "Lesion",
        coverage=0.25,
        unannotated_negative=True,
        patients=work / "patients.csv",
        least_tissue=0.1,
        least_sharpness=0,
        progress=progress,
    )
    recipe = recipe or load_recipe("cpu").but(epochs=3, patches_per_epoch=320)
    train_patch_model(extraction.table, work / "run", recipe, progress=progress)
    export_patch_model(work / "run", out / MODEL_FILE, int8=False, synthetic=True)
    return predict_patch_cohort(slides, out / MODEL_FILE, out / RESULTS_FOLDER, progress=progress)


def _lesion_outlines(biopsy: Biopsy) -> bytes:
    lesion = np.isin(biopsy.truth(_PIXEL_SIZE_UM), (Tissue.HSIL, Tissue.LSIL)).view(np.uint8)
    contours, _ = cv2.findContours(lesion, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_TC89_L1)
    features = [
        {
            "type": "Feature",
            "geometry": {"type": "Polygon", "coordinates": [[*ring, ring[0]]]},
            "properties": {"classification": {"name": "Lesion", "color": Tissue.HSIL.color}},
        }
        for ring in (contour[:, 0].tolist() for contour in contours if len(contour) > 2)
    ]
    return orjson.dumps({"type": "FeatureCollection", "features": features})
