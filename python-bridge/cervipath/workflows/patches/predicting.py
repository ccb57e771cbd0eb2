"""Scoring slides and patients with an exported patch model. Nothing here needs torch."""

from collections.abc import Iterable
from pathlib import Path

from cervipath.patches.model import PatchModel, load_patch_model
from cervipath.patches.patients import find_patients
from cervipath.patches.prediction import Prediction, predict
from cervipath.reports.cohort import folder_name, refuse_other_results
from cervipath.reports.patch_cohort import ScoredSlide, write_patch_cohort
from cervipath.reports.patch_slide import remove_patch_folder, write_patch_folder
from cervipath.reports.record import encodable
from cervipath.slides.inputs import find_inputs
from cervipath.slides.opening import PathLike, open_slide
from cervipath.slides.slide import Slide
from cervipath.support.errors import CervipathError
from cervipath.support.files import check_folder
from cervipath.support.progress import Progress, no_progress


def predict_patches(
    slide: Slide | PathLike,
    model: PatchModel | PathLike,
    *,
    out: PathLike | None = None,
    pixel_size_um: float | None = None,
    progress: Progress = no_progress,
) -> Prediction:
    """Score one slide's patches. With `out`, write its heat map, tiles and report there."""
    model = _loaded(model)
    if not isinstance(slide, Slide):
        with open_slide(slide, pixel_size_um) as opened:
            return predict_patches(opened, model, out=out, progress=progress)
    prediction = predict(slide, model, progress)
    if out is not None:
        write_patch_folder(Path(out), prediction, slide, model)
    return prediction


def predict_patch_cohort(
    inputs: PathLike | Iterable[PathLike],
    model: PatchModel | PathLike,
    out: PathLike,
    *,
    patients: PathLike | None = None,
    patient_key: str | None = None,
    pixel_size_um: float | None = None,
    images_in: Iterable[PathLike] = (),
    progress: Progress = no_progress,
) -> list[ScoredSlide]:
    """Score slides, and return them most suspicious first. One bad slide stops no other."""
    model, out, found = _loaded(model), Path(out), find_inputs(inputs, pixel_size_um, images_in)
    whose = find_patients(found, Path(patients) if patients else None, patient_key)
    check_folder(out)
    refuse_other_results(out, "result.json", "grades")
    slides = []
    for done, each in enumerate(found):
        progress("Scoring slides", done, len(found))
        row = ScoredSlide(encodable(each.name), whose.get(each.name), folder_name(each.name))
        try:
            with each.open(icc=False) as slide:
                slides.append(
                    row.scored(predict_patches(slide, model, out=out / row.folder, progress=progress))
                )
        except CervipathError as error:
            remove_patch_folder(out / row.folder)
            slides.append(row._replace(error=encodable(str(error))))
    progress("Scoring slides", len(found), len(found))
    return write_patch_cohort(out, slides, model)


def _loaded(model: PatchModel | PathLike) -> PatchModel:
    return model if isinstance(model, PatchModel) else load_patch_model(Path(model))
