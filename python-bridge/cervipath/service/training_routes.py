"""The jobs that make or improve a tissue model."""

import hashlib
import shutil
from dataclasses import replace
from functools import partial
from pathlib import Path

import orjson
from fastapi import APIRouter

from cervipath.domain.names import tidy_name
from cervipath.review.log import MALFORMED, parse_review
from cervipath.service.archives import ZIP, pack, scratch_folder
from cervipath.service.bodies import BYTES
from cervipath.service.classifiers import Classifiers
from cervipath.service.jobs import BridgeJob, Jobs
from cervipath.service.schemas import AnnotatedImage, JobState, NotesRequest, TeachRequest, TrainRequest
from cervipath.service.supplied_slide import SuppliedSlide
from cervipath.slides.annotations import parse_annotations
from cervipath.support.errors import CervipathError
from cervipath.support.resources import cache_folder
from cervipath.tissue_maps.model import TissueModel
from cervipath.tissue_maps.painted import TrainingImage
from cervipath.workflows.lessons import ReviewedImage, suspects_in, with_lessons
from cervipath.workflows.teaching import teach
from cervipath.workflows.training import NETWORK, Method, shared_icc_setting


def training_routes(jobs: Jobs, classifiers: Classifiers) -> APIRouter:
    router = APIRouter(prefix="/jobs", tags=["Starting a job"])

    def planned(request: TrainRequest) -> tuple[Method, bool, Path]:
        """With the ICC setting, and the folder from which the same request resumes."""
        start = classifiers[request.start] if request.start else None
        method = Method(
            request.recipe,
            request.classes,
            request.seed,
            start,
            steps=request.steps,
            trust_diagnoses=isinstance(request, TeachRequest) and request.trust_diagnoses,
        )
        key = hashlib.sha256(ascii(request.model_dump()).encode()).hexdigest()[:16]
        return method, _icc_setting(request.images, start), cache_folder("training") / key

    @router.post("/train", status_code=202)
    def train_classifier(request: TrainRequest) -> JobState:
        """The result is a QuPath pixel classifier, or a network's ONNX file. The same request resumes one."""
        method, _, checkpoints = plan = planned(request)

        def work(job: BridgeJob) -> bytes:
            images = with_lessons(_reviewed_images(request.images, job))
            images = [each for each in images if each.annotations or request.recipe == NETWORK]
            return _finished(method.train(images, checkpoints, job.progress), *plan)

        return jobs.start(work, BYTES if request.recipe == NETWORK else "application/json")

    @router.post("/teach", status_code=202)
    def teach_classifier(request: TeachRequest) -> JobState:
        """As `train`, but some signed-out cases are kept back. The zip has `model` and `comparison.json`."""
        method, _, checkpoints = plan = planned(request)
        old = classifiers[request.current] if request.current else None

        def work(job: BridgeJob) -> bytes:
            model, comparison = teach(
                _reviewed_images(request.images, job), method, old, checkpoints, job.progress
            )
            with scratch_folder() as folder:
                (folder / "model").write_bytes(_finished(model, *plan))
                (folder / "comparison.json").write_bytes(
                    orjson.dumps(comparison, lambda each: each._asdict())
                )
                return pack(folder)

        return jobs.start(work, ZIP)

    @router.post("/notes", status_code=202)
    def add_notes(request: NotesRequest) -> JobState:
        """For a classifier trained in QuPath. The result is its file, with how its training slides look."""
        from cervipath.forest.training import add_training_notes

        classifier, icc = classifiers[request.classifier], _icc_setting(request.images)

        def work(job: BridgeJob) -> bytes:
            noted = add_training_notes(
                classifier, [each.image for each in _reviewed_images(request.images, job)]
            )
            return noted.with_notes(icc=classifier.notes.get("icc", icc)).to_bytes()

        return jobs.start(work, "application/json")

    return router


def _finished(model: TissueModel, method: Method, icc: bool, checkpoints: Path) -> bytes:
    shutil.rmtree(checkpoints, ignore_errors=True)
    return model.with_notes(
        icc=icc, synthetic=bool(method.start and method.start.notes.get("synthetic"))
    ).to_bytes()


def _icc_setting(supplied: list[AnnotatedImage], start: TissueModel | None = None) -> bool:
    return shared_icc_setting({each.image.icc_applied: each.image.name for each in supplied}, start)


def _reviewed_images(supplied: list[AnnotatedImage], job: BridgeJob) -> list[ReviewedImage]:
    images = []
    for index, each in enumerate(supplied):
        try:
            annotations = parse_annotations(each.annotations)
        except ValueError as error:
            raise CervipathError(f"In {each.image.name}, {error}. Draw it again.") from error
        try:
            review = parse_review(each.review, each.scan.image, each.scan.graded) if each.review else None
        except MALFORMED as error:
            raise CervipathError(
                f"The review of {each.image.name} is damaged ({error!r}). Restore it."
            ) from error
        opener = partial(SuppliedSlide, each.image, job, index)
        image = TrainingImage(each.image.name, opener, annotations, each.diagnosis, tidy_name(each.patient))
        image = replace(image, sample=each.scan.image)
        if each.findings is not None:
            image = replace(image, suspects_um=suspects_in([place.model_dump() for place in each.findings]))
        images.append(ReviewedImage(image, review, each.assessed_share))
    return sorted(images, key=lambda each: each.image.name)
