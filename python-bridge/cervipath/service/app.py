"""The bridge's HTTP interface."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import FastAPI, Security
from fastapi.security import HTTPBearer

from cervipath.service import result_routes, review_routes
from cervipath.service.audit_routes import audit_routes
from cervipath.service.bodies import BYTES, RawBody, takes
from cervipath.service.cell_routes import cell_routes
from cervipath.service.classifiers import Classifiers, classifier_facts
from cervipath.service.guard import Guard
from cervipath.service.job_routes import running_routes, starting_routes
from cervipath.service.jobs import Jobs
from cervipath.service.patch_routes import patch_routes
from cervipath.service.refusals import REFUSALS
from cervipath.service.schemas import PROTOCOL, ClassifierFacts, Version
from cervipath.service.training_routes import training_routes
from cervipath.support.version import __version__

_DESCRIPTION = (
    "Start a job, poll it, PUT the pixels of each region that it wants, GET its result, and DELETE it. "
    "A refusal is JSON whose `detail` is a sentence for the user."
)


def make_app(token: str, port: int) -> FastAPI:
    jobs, classifiers = Jobs(), Classifiers()

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        yield
        jobs.close()

    app = FastAPI(
        title="Cervipath bridge",
        version=__version__,
        description=_DESCRIPTION,
        lifespan=lifespan,
        redoc_url=None,
        # This puts the token in the OpenAPI document. The guard is what checks it.
        dependencies=[Security(HTTPBearer(auto_error=False))],
        **REFUSALS,
    )
    app.add_middleware(Guard, token=token, port=port)

    @app.get("/version", tags=["Setting up"])
    async def version() -> Version:
        """A client goes on only if it speaks this `protocol`."""
        return Version(version=__version__, protocol=PROTOCOL, trains_networks=True)

    @app.post("/classifiers", tags=["Setting up"], openapi_extra=takes(BYTES))
    def upload_classifier(content: RawBody, name: str) -> ClassifierFacts:
        """Takes a QuPath pixel classifier or a tissue network. `name` is for messages and reports."""
        return classifier_facts(classifiers.add(content, name)[1])

    for router in (
        starting_routes(jobs, classifiers),
        training_routes(jobs, classifiers),
        patch_routes(jobs),
        cell_routes(jobs),
        running_routes(jobs),
        result_routes.router,
        review_routes.router,
        audit_routes(classifiers),
    ):
        app.include_router(router)
    return app
