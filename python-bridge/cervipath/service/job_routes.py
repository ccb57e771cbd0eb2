"""Starting jobs, feeding them pixels and collecting what they made."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from cervipath.domain.region import Region
from cervipath.service.archives import ZIP, pack, scratch_folder
from cervipath.service.bodies import BYTES, gives, takes
from cervipath.service.classifiers import Classifiers
from cervipath.service.jobs import BridgeJob, Jobs
from cervipath.service.schemas import (
    ClassifyRequest,
    GradeRequest,
    JobState,
    MeasureRequest,
)
from cervipath.service.supplied_slide import SuppliedSlide
from cervipath.slides.annotations import parse_annotations
from cervipath.support.errors import CervipathError
from cervipath.tissue_maps.model import check_colours
from cervipath.tissue_maps.tiling import preview_region
from cervipath.workflows.grading import grade_slide
from cervipath.workflows.measuring import measure_slide


def starting_routes(jobs: Jobs, classifiers: Classifiers) -> APIRouter:
    router = APIRouter(prefix="/jobs", tags=["Starting a job"])

    @router.post("/classify", status_code=202)
    def classify(request: ClassifyRequest) -> JobState:
        """The result is one byte for each cell, row by row: an index into the classifier's classes."""
        classifier = classifiers[request.classifier]

        def work(job: BridgeJob) -> bytes:
            slide, cells = SuppliedSlide(request.image, job), Region(**request.cells.model_dump())
            check_colours(slide, classifier)
            return preview_region(slide, classifier, cells).tobytes()

        return jobs.start(work, BYTES)

    @router.post("/grade", status_code=202)
    def grade(request: GradeRequest) -> JobState:
        """The result is a zip of the slide's folder, as `cervipath grade` writes it."""
        classifier = classifiers[request.classifier]

        def work(job: BridgeJob) -> bytes:
            with scratch_folder() as folder:
                grade_slide(SuppliedSlide(request.image, job), classifier, out=folder, progress=job.progress)
                return pack(folder)

        return jobs.start(work, ZIP)

    @router.post("/measure", status_code=202)
    def measure(request: MeasureRequest) -> JobState:
        """The result is a zip of the slide's folder, as `cervipath measure` writes it."""
        try:
            annotations = parse_annotations(request.annotations)
        except ValueError as error:
            raise CervipathError(f"In {request.image.name}, {error}. Draw it again.") from error

        def work(job: BridgeJob) -> bytes:
            with scratch_folder() as folder:
                slide = SuppliedSlide(request.image, job)
                measure_slide(slide, out=folder, annotations=annotations, progress=job.progress)
                return pack(folder)

        return jobs.start(work, ZIP)

    return router


def running_routes(jobs: Jobs) -> APIRouter:
    router = APIRouter(prefix="/jobs/{job_id}", tags=["Running a job"])

    @router.get("")
    def poll(job_id: str, wait: Annotated[float, Query(ge=0, le=30)] = 1) -> JobState:
        """Answers as soon as the job wants pixels or ends, and otherwise after `wait` seconds."""
        return jobs[job_id].poll(wait)

    @router.put("/regions/{region_id}", status_code=204, openapi_extra=takes(BYTES))
    async def supply(job_id: str, region_id: int, request: Request) -> None:
        """A wanted region's pixels, row by row, as red, green and blue bytes."""
        jobs[job_id].supply(region_id, await request.body())

    @router.get("/result", response_class=Response, responses=gives(BYTES, ZIP, "application/json"))
    async def result(job_id: str) -> Response:
        job = jobs[job_id]
        return Response(job.result(), media_type=job.media_type)

    @router.delete("", status_code=204)
    async def delete(job_id: str) -> None:
        """Cancels the job if it is running, and frees its place."""
        jobs[job_id].cancel()

    return router
