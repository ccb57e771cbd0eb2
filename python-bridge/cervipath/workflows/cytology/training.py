"""From a prepared dataset to a detector, with its scores on the test images."""

import hashlib
from pathlib import Path

import cervipath.workflows.cytology.extra  # noqa: F401
from cervipath.cytology.dataset import SHARES, Dataset, load_dataset
from cervipath.cytology.network import Weights, read_weights, weight_bytes
from cervipath.cytology.recipe import DetectorRecipe
from cervipath.cytology.runs import MODEL_FILE, SCORES_FILE, Run, read_run
from cervipath.cytology.training import DetectorFitting
from cervipath.networks.run_folder import CHECKPOINT_FILE, RECORD_FILE, WEIGHTS_FILE, start_or_resume
from cervipath.slides.opening import PathLike
from cervipath.support.errors import CervipathError
from cervipath.support.files import write_atomically
from cervipath.support.progress import Progress, no_progress
from cervipath.workflows.cytology.evaluating import score_images, write_scores
from cervipath.workflows.cytology.exporting import export_detector


def train_detector(
    dataset: Dataset | PathLike,
    out: PathLike,
    preset: DetectorRecipe | str | Path = "cpu",
    *,
    weights: PathLike | None = None,
    seed: int = 0,
    progress: Progress = no_progress,
) -> Run:
    """`weights` is a run's folder or a YOLOv8 file to start from. The same call resumes a run."""
    recipe, out = DetectorRecipe.load(preset), Path(out)
    data = dataset if isinstance(dataset, Dataset) else load_dataset(Path(dataset))
    check_trainable(data, "The dataset")
    start = starting_weights(Path(weights)) if weights else None
    fitting = DetectorFitting(data, recipe, seed, start)
    settings = {"data": data.fingerprint(), "weights": start and origin_of(start), "seed": seed}
    start_or_resume(out, settings | recipe.model_dump())
    if all((out / name).exists() for name in (RECORD_FILE, MODEL_FILE, WEIGHTS_FILE)):
        return read_run(out)
    trained = fitting.run(out / CHECKPOINT_FILE, progress)
    write_atomically(out / WEIGHTS_FILE, weight_bytes(trained.weights))
    detector = export_detector(data, recipe, trained.weights, out)
    run = Run(
        recipe=recipe,
        notes=detector.notes,
        started_from=Path(weights).name if weights else None,
        trained_share=trained.trained_share,
        images={split: len(data.split(split)) for split in SHARES},
        history=trained.history,
        test=score_images(detector, data.split("test")),
    )
    write_scores(out / SCORES_FILE, run.test)
    write_atomically(out / RECORD_FILE, run.model_dump_json(indent=1))
    (out / CHECKPOINT_FILE).unlink()
    return run


def starting_weights(path: Path) -> Weights:
    return read_weights(path / WEIGHTS_FILE if path.is_dir() else path)


def origin_of(weights: Weights) -> str:
    return hashlib.sha256(weight_bytes(weights)).hexdigest()


def check_trainable(dataset: Dataset, name: str) -> None:
    """Before a long run, so that it cannot fail at its end."""
    for split in SHARES:
        if not any(len(image.cells.boxes) for image in dataset.split(split)):
            raise CervipathError(f"{name} has no labelled cells in its {split} images. Prepare more images.")
    for image in dataset.images:
        if not image.path.is_file():
            raise CervipathError(f"{image.path} is missing. Prepare the dataset again.")
