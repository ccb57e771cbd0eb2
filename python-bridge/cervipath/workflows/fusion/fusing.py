"""A family of models, each tuned to one dataset and taught the others."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from pydantic import ValidationError

from cervipath.cytology.dataset import MANIFEST
from cervipath.fusion.comparison import Comparison, compare
from cervipath.fusion.learner import Learner
from cervipath.fusion.schedule import Plan, train_family
from cervipath.networks.run_folder import start_or_resume
from cervipath.reports.fusion import model_file, write_fusion_report
from cervipath.slides.opening import PathLike, as_paths
from cervipath.support.errors import CervipathError
from cervipath.support.progress import Progress, no_progress
from cervipath.support.tables import plain

_STEPS_FOLDER = "steps"


def fuse(
    learner: Learner,
    out: PathLike,
    *,
    metric: str | None = None,
    rate_cap: float = 0.001,
    trainable_share: float = 0.35,
    transfer_epochs: int | None = None,
    with_source: bool = True,
    progress: Progress = no_progress,
) -> Comparison:
    """The same call resumes a run. With another `metric` it reports again, and trains nothing."""
    out, chosen = (
        Path(out),
        {plain(each): each for each in learner.metrics}.get(plain(metric or learner.metrics[0])),
    )
    if len(learner.names) < 2:
        raise CervipathError(
            "Fusion needs two datasets or more. Name more, or divide one with `cytology prepare --parts 2`."
        )
    if chosen is None:
        raise CervipathError(
            f"This model has no metric {metric}. Choose one of {', '.join(learner.metrics)}."
        )
    try:
        plan = Plan(
            rate_cap=rate_cap,
            trainable_share=trainable_share,
            transfer_epochs=learner.transfer_epochs if transfer_epochs is None else transfer_epochs,
            with_source=with_source,
        )
    except ValidationError as error:
        raise CervipathError(
            "Give a lambda and a trainable share above 0 and up to 1, and 1 or more transfer epochs."
        ) from error
    settings = {f"models' {name}": value for name, value in learner.settings.items()}
    start_or_resume(out, {"datasets": list(learner.names)} | settings | plan.model_dump())
    family = train_family(learner, plan, out / _STEPS_FOLDER, progress)
    for place, step in enumerate(family.fused):
        learner.export(out / _STEPS_FOLDER / step.model, out / model_file(place, learner.names[place]))
    comparison = compare(learner, family, chosen)
    write_fusion_report(out, comparison, plan, learner.description)
    return comparison


def learner_for(
    datasets: PathLike | Iterable[PathLike],
    preset: str | Path = "cpu",
    *,
    epochs: int | None = None,
    weights: PathLike | None = None,
    by: str | None = None,
    only: Sequence[str] = (),
    pixel_size_um: float | None = None,
    seed: int = 0,
    progress: Progress = no_progress,
) -> Learner:
    """The detector for prepared cytology datasets, or the patch model for one table with a column of labs."""
    paths, changes = as_paths(datasets), {} if epochs is None else {"epochs": epochs}
    if missing := [path for path in paths if not path.exists()]:
        raise CervipathError(f"There is no file or folder at {missing[0]}. Check the path.")
    if all(path.is_dir() for path in paths):
        if by or only or pixel_size_um:
            raise CervipathError("--by, --only and --pixel-size are for a table of patches. Leave them out.")
        from cervipath.cytology.recipe import DetectorRecipe
        from cervipath.workflows.fusion.detectors import DetectorLearner

        start = Path(weights) if weights else None
        return DetectorLearner(
            _named_folders(paths), DetectorRecipe.load(preset).but(**changes), start, seed, progress
        )
    if len(paths) > 1 or weights:
        raise CervipathError(
            "For the patch model, name one table that has a column of labs, and no --weights. For the "
            "detector, name only folders from `cytology prepare`."
        )
    from cervipath.patches.recipe import load_recipe
    from cervipath.workflows.fusion.patch_models import PatchLearner

    return PatchLearner(paths[0], load_recipe(preset).but(**changes), by, only, pixel_size_um, seed, progress)


def _named_folders(paths: Sequence[Path]) -> dict[str, Path]:
    """A folder of parts stands for them. Each is named by its path from where the paths differ."""
    parts = (sorted(file.parent for file in path.glob(f"*/{MANIFEST}")) or [path] for path in paths)
    folders = list(dict.fromkeys(folder.resolve() for some in parts for folder in some))
    shared = len(os.path.commonprefix([folder.parent.parts for folder in folders]))  # noqa: RUF071
    return {"/".join(folder.parts[shared:]): folder for folder in folders}
