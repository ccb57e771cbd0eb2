"""The Pap-cell detector over the bridge."""

from fastapi import APIRouter

from cervipath.service.jobs import Jobs
from cervipath.service.networks import add_model_routes


def cell_routes(jobs: Jobs) -> APIRouter:
    router = APIRouter(tags=["Pap cells"])
    code = "cervipath.cytology.model:Detector", "cervipath.workflows.cytology.detecting:detect_cells"
    add_model_routes(router, jobs, "cell detector", "cells", "cytology detect", *code)
    return router
