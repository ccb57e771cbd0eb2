"""Starting jobs, feeding them pixels and collecting what they made."""

import hashlib
import shutil
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from cervipath.domain.names import tidy_name
from cervipath.domain.region import Region
from cervipath.forest.training import add_training_notes
from cervipath.service.archives import ZIP, pack, scratch_folder
from cervipath.service.bodies import BYTES, gives, takes
from cervipath.service.classifiers import Classifiers
from cervipath.service.jobs import Job, Jobs
from cervipath.service.schemas import (
    AnnotatedImage,
    ClassifyRequest,
    GradeRequest,
    JobState,
    NotesRequest,
    TrainRequest,
)
from cervipath.service.supplied_slide import SuppliedSlide
from cervipath.slides.annotations import parse_annotations
from cervipath.support.errors import CervipathError
from cervipath.support.resources import cache_folder
from cervipath.tissue_maps.model import TissueModel, check_colours
from cervipath.tissue_maps.painted import TrainingImage
from cervipath.tissue_maps.tiling import preview_region
from cervipath.workflows.grading import grade_slide
from cervipath.workflows.training import NETWORK, Method, shared_icc_setting


def starting_routes(jobs: Jobs, classifiers: Classifiers) -> APIRouter:
    router = APIRouter(prefix="/jobs", tags=["Starting a job"])

    @router.post("/classify", status_code=202)
    def classify(request: ClassifyRequest) -> JobState:
        """The result is one byte for each cell, row by row: an index into the classifier's classes."""
        classifier = classifiers[request.classifier]

        def work(job: Job) -> bytes:
            slide, cells = SuppliedSlide(request.image, job), Region(**request.cells.model_dump())
            check_colours(slide, classifier)
            return preview_region(slide, classifier, cells).tobytes()

        return jobs.start(work, BYTES)

    @router.post("/grade", status_code=202)
    def grade(request: GradeRequest) -> JobState:
        """The result is a zip of the slide's folder, as `cervipath grade` writes it."""
        classifier = classifiers[request.classifier]

        def work(job: Job) -> bytes:
            with scratch_folder() as folder:
                grade_slide(SuppliedSlide(request.image, job), classifier, out=folder, progress=job.progress)
                return pack(folder)

        return jobs.start(work, ZIP)

    @router.post("/train", status_code=202)
    def train_classifier(request: TrainRequest) -> JobState:
        """The result is a QuPath pixel classifier, or a network's ONNX file. The same request resumes one."""
        start = classifiers[request.start] if request.start else None
        method = Method(request.recipe, request.classes, request.seed, start, steps=request.steps)
        icc, is_network = _icc_setting(request.images, start), request.recipe == NETWORK
        checkpoints = (
            cache_folder("training") / hashlib.sha256(ascii(request.model_dump()).encode()).hexdigest()[:16]
        )

        def work(job: Job) -> bytes:
            model = method.train(_training_images(request.images, job), checkpoints, job.progress)
            shutil.rmtree(checkpoints, ignore_errors=True)
            return model.with_notes(
                icc=icc, synthetic=bool(start and start.notes.get("synthetic"))
            ).to_bytes()

        return jobs.start(work, BYTES if is_network else "application/json")

    @router.post("/notes", status_code=202)
    def add_notes(request: NotesRequest) -> JobState:
        """For a classifier trained in QuPath. The result is its file, with how its training slides look."""
        classifier, icc = classifiers[request.classifier], _icc_setting(request.images)

        def work(job: Job) -> bytes:
            noted = add_training_notes(classifier, _training_images(request.images, job))
            return noted.with_notes(icc=classifier.notes.get("icc", icc)).to_bytes()

        return jobs.start(work, "application/json")

    return router


def _icc_setting(supplied: list[AnnotatedImage], start: TissueModel | None = None) -> bool:
    return shared_icc_setting({each.image.icc_applied: each.image.name for each in supplied}, start)


def _training_images(supplied: list[AnnotatedImage], job: Job) -> list[TrainingImage]:
    images = []
    for index, each in enumerate(supplied):
        try:
            annotations = parse_annotations(each.annotations)
        except ValueError as error:
            raise CervipathError(f"In {each.image.name}, {error}. Draw it again.") from error
        opener = partial(SuppliedSlide, each.image, job, index)
        images.append(
            TrainingImage(each.image.name, opener, annotations, each.diagnosis, tidy_name(each.patient))
        )
    return sorted(images, key=lambda image: image.name)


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
