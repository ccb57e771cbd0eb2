"""The patch model over the bridge: scoring an image, and explaining one patch."""

import base64
import hashlib
import threading
from typing import TYPE_CHECKING

import orjson
from fastapi import APIRouter, HTTPException
from pydantic import BaseModel, ConfigDict, Field

from cervipath.patches.stain import Stains
from cervipath.service.archives import ZIP, pack, scratch_folder
from cervipath.service.bodies import BYTES, RawBody, takes
from cervipath.service.jobs import Job, Jobs
from cervipath.service.schemas import Image, JobState
from cervipath.service.supplied_slide import SuppliedSlide

if TYPE_CHECKING:
    from cervipath.patches.model import PatchModel

_MOST_HELD = 2
_MAP_PX = 256


class PatchModelFacts(BaseModel):
    sha256: str


class ScoreRequest(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    model: str = Field(pattern="^[0-9a-f]{64}$", description="The SHA-256 of an uploaded patch model.")
    image: Image


class ActivationRequest(ScoreRequest):
    x: float
    y: float
    stains: Stains | None = Field(default=None, description="From `scores.json`, to save estimating them.")


class _Models:
    """ONNX Runtime is imported when the first one arrives, so that the bridge starts no later for it."""

    def __init__(self) -> None:
        self._oldest_first: dict[str, PatchModel] = {}
        self._lock = threading.Lock()

    def add(self, content: bytes, name: str) -> str:
        from cervipath.networks.runtime import Network
        from cervipath.patches.model import PatchModel

        sha256 = hashlib.sha256(content).hexdigest()
        with self._lock:
            model = self._oldest_first.pop(sha256, None) or PatchModel(Network(content, name))
            self._oldest_first = dict([*self._oldest_first.items(), (sha256, model)][-_MOST_HELD:])
        return sha256

    def __getitem__(self, sha256: str) -> "PatchModel":
        with self._lock:
            if sha256 not in self._oldest_first:
                raise HTTPException(404, "The bridge does not hold that patch model. Upload it again.")
            return self._oldest_first[sha256]


def patch_routes(jobs: Jobs) -> APIRouter:
    router, models = APIRouter(tags=["The patch model"]), _Models()

    @router.post("/patch-models", openapi_extra=takes(BYTES))
    def upload_patch_model(content: RawBody, name: str) -> PatchModelFacts:
        """Takes a file from `cervipath patches export`. `name` is for messages and reports."""
        return PatchModelFacts(sha256=models.add(content, name))

    @router.post("/jobs/patches", status_code=202)
    def score_patches(request: ScoreRequest) -> JobState:
        """The result is a zip of the slide's folder, as `cervipath patches predict` writes it."""
        from cervipath.workflows.patches.predicting import predict_patches

        model = models[request.model]

        def work(job: Job) -> bytes:
            if request.image.icc_applied:
                job.warn(
                    f"{request.image.name} is read through an ICC profile, and training patches are not."
                )
            with scratch_folder() as folder:
                predict_patches(SuppliedSlide(request.image, job), model, out=folder, progress=job.progress)
                return pack(folder)

        return jobs.start(work, ZIP)

    @router.post("/jobs/activation", status_code=202)
    def activation_map(request: ActivationRequest) -> JobState:
        """For the patch at a point. The result has its `x, y, width, height`, `probability` and `png`."""
        from cervipath.patches.prediction import explain
        from cervipath.reports.patch_pictures import activation_colors, png

        model = models[request.model]

        def work(job: Job) -> bytes:
            patch = explain(SuppliedSlide(request.image, job), model, request.x, request.y, request.stains)
            assert patch.activation is not None
            picture = base64.b64encode(png(activation_colors(patch.activation, _MAP_PX))).decode()
            return orjson.dumps(patch.region._asdict() | {"probability": patch.probability, "png": picture})

        return jobs.start(work, "application/json")

    return router
