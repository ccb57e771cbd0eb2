"""The patch model over the bridge: scoring an image, and explaining one patch."""

import base64

import orjson
from fastapi import APIRouter
from pydantic import Field

from cervipath.patches.stain import Stains
from cervipath.service.jobs import BridgeJob, Jobs
from cervipath.service.networks import ModelRequest, add_model_routes
from cervipath.service.schemas import JobState
from cervipath.service.supplied_slide import SuppliedSlide

_MAP_PX = 256


class ActivationRequest(ModelRequest):
    x: float
    y: float
    stains: Stains | None = Field(default=None, description="From `scores.json`, to save estimating them.")


def patch_routes(jobs: Jobs) -> APIRouter:
    router = APIRouter(tags=["The patch model"])
    code = "cervipath.patches.model:PatchModel", "cervipath.workflows.patches.predicting:predict_patches"
    models = add_model_routes(router, jobs, "patch model", "patches", "patches predict", *code)

    @router.post("/jobs/activation", status_code=202)
    def activation_map(request: ActivationRequest) -> JobState:
        """For the patch at a point. The result has its `x, y, width, height`, `probability` and `png`."""
        from cervipath.patches.prediction import explain
        from cervipath.reports.patches.pictures import activation_colors, png

        model = models[request.model]

        def work(job: BridgeJob) -> bytes:
            patch = explain(SuppliedSlide(request.image, job), model, request.x, request.y, request.stains)
            assert patch.activation is not None
            picture = base64.b64encode(png(activation_colors(patch.activation, _MAP_PX))).decode()
            return orjson.dumps(patch.region._asdict() | {"probability": patch.probability, "png": picture})

        return jobs.start(work, "application/json")

    return router
