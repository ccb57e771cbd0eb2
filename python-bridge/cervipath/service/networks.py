"""What the routes of the patch model and the cell detector share."""

from collections.abc import Callable
from pkgutil import resolve_name
from typing import Any

from fastapi import APIRouter
from pydantic import BaseModel, ConfigDict, Field

from cervipath.service.archives import ZIP, pack, scratch_folder
from cervipath.service.bodies import BYTES, RawBody, takes
from cervipath.service.jobs import BridgeJob, Jobs
from cervipath.service.schemas import Image, JobState
from cervipath.service.supplied_slide import SuppliedSlide
from cervipath.service.uploads import Uploads

_MOST_MODELS_HELD = 2


class ModelFacts(BaseModel):
    sha256: str


class ModelRequest(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    model: str = Field(pattern="^[0-9a-f]{64}$", description="The SHA-256 of an uploaded model.")
    image: Image


def add_model_routes(
    router: APIRouter, jobs: Jobs, noun: str, job_name: str, command: str, wrapper: str, apply: str
) -> Uploads[Any]:
    """One route takes an ONNX file, and one runs it on an image.

    `wrapper` and `apply` are `module:name`, and are imported on first use so that the bridge starts no later.
    """

    def parse(content: bytes, name: str) -> object:
        from cervipath.networks.runtime import Network

        return resolve_name(wrapper)(Network(content, name))

    models = Uploads(noun, parse, _MOST_MODELS_HELD)

    @router.post(f"/{noun.replace(' ', '-')}s", name=f"Upload {noun}", openapi_extra=takes(BYTES))
    def upload(content: RawBody, name: str) -> ModelFacts:
        """Takes the model's ONNX file. `name` is for messages and reports."""
        return ModelFacts(sha256=models.add(content, name)[0])

    gives = f"The result is a zip of the slide's folder, as `cervipath {command}` writes it."

    @router.post(f"/jobs/{job_name}", name=f"Run {noun}", description=gives, status_code=202)
    def run(request: ModelRequest) -> JobState:
        return _start(jobs, request.image, resolve_name(apply), models[request.model])

    return models


def _start(jobs: Jobs, image: Image, apply: Callable[..., object], model: object) -> JobState:
    """The result is a zip of what `apply(slide, model, out=, progress=)` writes."""

    def work(job: BridgeJob) -> bytes:
        if image.icc_applied:
            job.warn(f"{image.name} is read through an ICC profile, and training images are not.")
        with scratch_folder() as folder:
            apply(SuppliedSlide(image, job), model, out=folder, progress=job.progress)
            return pack(folder)

    return jobs.start(work, ZIP)
