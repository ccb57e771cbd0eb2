"""Training a tissue model on annotated slides and projects."""

import os
import shutil
import warnings
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from cervipath.domain.names import tidy_name
from cervipath.evaluation.truth import TruthRow, match_rows, read_truth, unmatched_rows
from cervipath.results.folder_names import RESULT_FILE
from cervipath.results.receipts import read_receipt
from cervipath.results.record import Record
from cervipath.results.slide_folder import read_record
from cervipath.review.folder import read_review
from cervipath.slides.cases import CASE_METADATA
from cervipath.slides.inputs import FileInput, Input, find_inputs
from cervipath.slides.opening import PathLike
from cervipath.support.errors import CervipathError, CervipathWarning
from cervipath.support.files import check_output
from cervipath.support.fingerprints import sample_of
from cervipath.support.progress import Progress, no_progress
from cervipath.tissue_maps.adoption import Sensitivity
from cervipath.tissue_maps.model import TissueModel
from cervipath.tissue_maps.painted import TrainingImage
from cervipath.workflows.evaluating import read_records
from cervipath.workflows.inputs import loaded
from cervipath.workflows.lessons import ReviewedImage, suspects_in, with_lessons
from cervipath.workflows.tissue_models import load_classifier

NETWORK = "network"
"""In place of a forest's feature recipe."""
_MOST_ROUNDS = 12


@dataclass(frozen=True)
class Method:
    """What to train. The last four are for a network."""

    features: str = "texture"
    classes: int = 8
    seed: int = 0
    start: TissueModel | None = None
    preset: PathLike = "cpu"
    steps: int | None = None
    trust_diagnoses: bool = False

    def __post_init__(self) -> None:
        if self.seed < 0:
            raise CervipathError(f"The seed is {self.seed}. Give a whole number from 0 up.")
        if self.features == NETWORK:
            if self.classes != 8:
                raise CervipathError("A network learns the eight classes. Leave out --classes.")
            if self.start and self.start.suffix != ".onnx":
                raise CervipathError(f"{self.start.name} is a forest. Give --start an earlier network.")
        elif self.start or self.steps or self.preset != "cpu":
            raise CervipathError("--start, --steps and --preset are for a network. End --out in .onnx.")
        else:
            from cervipath.forest.recipes import load_recipe

            load_recipe(self.features)

    def train(
        self, images: Sequence[TrainingImage], checkpoints: Path | None, progress: Progress
    ) -> TissueModel:
        """In order of name, so that the order of the input does not change the model."""
        images = sorted(images, key=lambda image: image.name)
        if self.features != NETWORK:
            from cervipath.forest import recipes, training

            return training.train(
                images, recipes.load_recipe(self.features), self.classes, self.seed, progress=progress
            )
        from cervipath.tissue_network.model import TissueNetwork
        from cervipath.tissue_network.recipe import NetworkRecipe
        from cervipath.tissue_network.training import train

        recipe = NetworkRecipe.load(str(self.preset))
        if self.steps is not None:
            recipe = recipe.but(rounds=min(self.steps, _MOST_ROUNDS))
        start = self.start if isinstance(self.start, TissueNetwork) else None
        return train(
            images,
            recipe,
            self.seed,
            start=start,
            trust_diagnoses=self.trust_diagnoses,
            checkpoints=checkpoints,
            progress=progress,
        )


def train_classifier(
    inputs: PathLike | Iterable[PathLike],
    classes: int = 8,
    features: str | None = None,
    *,
    out: PathLike | None = None,
    truth: PathLike | None = None,
    start: TissueModel | PathLike | None = None,
    graded: PathLike | None = None,
    preset: PathLike = "cpu",
    steps: int | None = None,
    trust_diagnoses: bool = False,
    pixel_size_um: float | None = None,
    images_in: PathLike | Iterable[PathLike] = (),
    icc: bool = False,
    seed: int = 0,
    synthetic: bool = False,
    progress: Progress = no_progress,
) -> TissueModel:
    """Train on projects, or on the slides and folders that have `<stem>.geojson` or a row in `truth`.

    An `out` that ends in .onnx, or `features="network"`, gives a network, and otherwise it is a forest.
    With `out`, the model is saved there, and the same call resumes a network's training.
    With `start`, diagnoses that it contradicts, or a result that flags less HSIL, need `trust_diagnoses`.
    `graded` is a results folder of these slides, which spares `start` a search of all of each.
    With `icc`, it learns and grades through the ICC profile of each slide that has one.
    `notes["classes"]` gives each class's accuracy on held-out patients.
    """
    file = None if out is None else Path(out)
    if file:
        check_output(file, (".json", ".onnx"), [Path(start)] if isinstance(start, str | os.PathLike) else [])
    wants_network = file.suffix.lower() == ".onnx" if file else features == NETWORK or start is not None
    if features and wants_network != (features == NETWORK):
        raise CervipathError(f"--features {features} is for the other kind of model. Leave it out.")
    earlier = None if start is None else loaded(start, load_classifier)
    recipe = NETWORK if wants_network else features or "texture"
    method = Method(recipe, classes, seed, earlier, preset, steps, trust_diagnoses)
    images = find_inputs(inputs, pixel_size_um, images_in)
    for image in images:
        image.icc = image.icc or icc
    rows = {} if truth is None else _rows_for(images, Path(truth))
    checkpoints = file.with_name(f"{file.name}.unfinished") if file and wants_network else None
    model = train_on(images, method, rows, checkpoints, progress, _graded(Path(graded)) if graded else {})
    model = model.with_notes(synthetic=synthetic or bool(earlier and earlier.notes.get("synthetic")))
    if checkpoints:
        shutil.rmtree(checkpoints, ignore_errors=True)
    compared = Sensitivity(*model.notes.get("compared", (0, 0, 0)))
    if earlier and compared.is_worse and not trust_diagnoses:
        raise CervipathError(
            f"Keep to {earlier.name}: nothing was written. {compared.objection} Check the diagnoses and "
            "strokes. If they are right, give --trust-diagnoses."
        )
    if file:
        model.save(file)
    return model


def _rows_for(images: Sequence[Input], truth: Path) -> dict[str, TruthRow]:
    cases = read_truth(truth)
    rows = match_rows([each.name for each in images], cases)
    if not rows:
        raise CervipathError(
            f"No row of {truth} names an image, such as {images[0].name}. Name them as their files are."
        )
    if spare := unmatched_rows(rows, cases):
        message = f"{len(spare)} rows of {truth} name no image, such as line {spare[0].line}."
        warnings.warn(message, CervipathWarning, stacklevel=3)
    return rows


def train_on(
    inputs: Sequence[Input],
    method: Method,
    rows: Mapping[str, TruthRow],
    checkpoints: Path | None,
    progress: Progress,
    graded: Mapping[str, Record] = {},
) -> TissueModel:
    slides = [_with_review(each, rows.get(each.name), graded) for each in inputs]
    takes_diagnoses = method.features == NETWORK or rows
    images = [
        each for each in with_lessons(slides) if each.annotations or (takes_diagnoses and each.diagnosis)
    ]
    used = {each.name for each in images}
    icc_examples = {each.icc: each.name for each in inputs if each.name in used}
    if not any(each.annotations or method.features == NETWORK for each in images):
        raise CervipathError(
            "None of the images has annotations. A network (--out FILE.onnx) needs only diagnoses, "
            "given with --truth. Otherwise annotate and save them in QuPath. Outside a project, use "
            "File > Export objects as GeoJSON, and save <stem>.geojson beside the image."
        )
    if bare := sorted({each.name for each in inputs} - {each.name for each in images}):
        examples = ", ".join(bare[:3]) + (", ..." if len(bare) > 3 else "")
        lacking = "annotations or diagnosis" if rows else "annotations"
        message = f"{len(bare)} of {len(inputs)} images have no {lacking} and were not used ({examples})."
        warnings.warn(message, CervipathWarning, stacklevel=2)
    icc = shared_icc_setting(icc_examples, method.start)
    try:
        return method.train(images, checkpoints, progress).with_notes(icc=icc)
    finally:
        if checkpoints:
            with suppress(OSError):
                checkpoints.rmdir()  # if it is empty, as after a refusal


def _graded(results: Path) -> dict[str, Record]:
    """Returns the results by their images' fingerprints, so that a namesake's are never used."""
    receipts = ((read_receipt(results / folder), record) for folder, record in read_records(results).items())
    return {each.sample: record for each, record in receipts if each and each.sample and "findings" in record}


def _projects_record(folder: Path | None) -> Record:
    """Returns the result that a project keeps there, which is empty if there is none."""
    return read_record(folder) if folder and (folder / RESULT_FILE).is_file() else {}


def _with_review(source: Input, row: TruthRow | None, graded: Mapping[str, Record]) -> ReviewedImage:
    """A project's reclassified findings and signed-out diagnoses count too, unless the table has a row."""
    image = TrainingImage(
        source.name, source.open, source.annotations, row and row.diagnosis, row.patient if row else ""
    )
    image = replace(image, sample=sample_of(source.path) if isinstance(source, FileInput) else None)
    own = _projects_record(source.results_folder)
    if "findings" in (record := graded.get(image.sample or "", own)):
        image = replace(image, suspects_um=suspects_in(record["findings"]))
    review = source.results_folder and read_review(source.results_folder)
    if not (review and review.events):
        return ReviewedImage(image, None, None)
    share = None if row else own.get("assessed_share")
    patient = image.patient or tidy_name(source.metadata.get(CASE_METADATA, ""))
    return ReviewedImage(replace(image, patient=patient), review, share)


def shared_icc_setting(examples: dict[bool, str], start: TissueModel | None = None) -> bool:
    """Whether training reads colours through ICC profiles, given one image's name for each setting in use."""
    if start:
        examples = {start.notes.get("icc", False): f"the training set of {start.name}"} | examples
    if len(examples) > 1:
        raise CervipathError(
            f"{examples[True]} is read with an ICC colour profile and {examples[False]} without, so their "
            "colours differ. Turn QuPath's OpenSlide ICC preference off, and add the first one again."
        )
    return True in examples
