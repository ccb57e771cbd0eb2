"""The order of training: a baseline for each dataset, the global model, then a chain from each baseline."""

import math
import secrets
import shutil
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from cervipath.fusion.equations import chain, transfer_rate
from cervipath.fusion.learner import HeldOutAnswers, Learner, Transfer
from cervipath.support.errors import CervipathError
from cervipath.support.files import write_atomically
from cervipath.support.progress import Progress, no_progress

_STEP_FILE = "step.json"


class Plan(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    rate_cap: float = Field(gt=0, le=1)
    trainable_share: float = Field(gt=0, le=1)
    transfer_epochs: int = Field(ge=1)
    with_source: bool
    """Each step trains on its chain's source too (the paper's section 3.2), or on the new dataset alone."""


class Step(BaseModel):
    """Written last, so a step that has one is finished."""

    name: str
    datasets: list[int]
    model: str
    """The step whose folder holds the model: an earlier one, if there was no error to learn from."""
    start: str | None = None
    error: float | None = None
    learning_rate: float | None = None
    token: str = Field(default_factory=secrets.token_hex)
    start_token: str | None = None
    """These tell whether the step before has been taken again since."""
    evidence: list[HeldOutAnswers] = []
    """On each dataset's test items, for the models that the matrices need."""


class Family(NamedTuple):
    baselines: list[Step]
    overall: Step
    chains: list[list[Step]]

    @property
    def fused(self) -> list[Step]:
        return [steps[-1] for steps in self.chains]


def train_family(learner: Learner, plan: Plan, folder: Path, progress: Progress = no_progress) -> Family:
    """Each step has a folder in `folder`. Those that are finished are not trained again."""
    count, finished = len(learner.names), 0

    def take(name: str, datasets: list[int], previous: Step | None = None, *, tested: bool = True) -> Step:
        nonlocal finished
        progress("Fusion steps", finished, count**2 + 1)
        finished += 1
        file = folder / name / _STEP_FILE
        step = Step(
            name=name, datasets=datasets, model=name, start_token=previous.token if previous else None
        )
        if file.exists():
            if (earlier := _read_step(file)).start_token == step.start_token:
                return earlier
            shutil.rmtree(folder / name)
        if previous:
            _transfer(learner, plan, folder, step, previous)
        else:
            learner.train(datasets, folder / name, None)
        if tested:
            step.evidence = [learner.test(folder / step.model, dataset) for dataset in range(count)]
        write_atomically(file, step.model_dump_json())
        return step

    baselines = [take(f"baseline-{source + 1}", [source]) for source in range(count)]
    family = Family(baselines, take("global", list(range(count))), [])
    for source, step in enumerate(baselines):
        family.chains.append([])
        for place, new in enumerate(chain(source, count), 1):
            datasets = [source, new] if plan.with_source else [new]
            step = take(f"chain-{source + 1}-step-{place}", datasets, step, tested=place == count - 1)
            family.chains[-1].append(step)
    return family


def _transfer(learner: Learner, plan: Plan, folder: Path, step: Step, previous: Step) -> None:
    start = folder / previous.model
    step.start, step.error = previous.name, learner.error(start, step.datasets[-1])
    step.learning_rate = rate = transfer_rate(step.error, plan.rate_cap)
    if not rate:
        step.model = previous.model
        return
    transfer = Transfer(start, rate, plan.trainable_share, plan.transfer_epochs)
    held = learner.train(step.datasets, folder / step.name, transfer)
    if not math.isclose(held, rate, rel_tol=1e-6):
        raise CervipathError(
            f"In {step.name} the optimiser held a learning rate of {held:g}, not the computed {rate:g}. "
            "Make the model's training use the rate that it is given."
        )


def _read_step(file: Path) -> Step:
    try:
        return Step.model_validate_json(file.read_bytes())
    except (OSError, ValidationError) as error:
        raise CervipathError(f"{file} is damaged. Delete its folder to take that step again.") from error
