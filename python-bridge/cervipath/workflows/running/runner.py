"""Bringing a results folder up to date with a job and its slides."""

import os
import shutil
import time
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from cervipath.reports.evaluation.age import evaluation_state
from cervipath.results.folder_names import INDEX_FILE, SUMMARY_FILE, folder_name
from cervipath.results.receipts import FAILURE_FILE, RECEIPT_FILE, Receipt, folders_with, read_receipt
from cervipath.slides.inputs import Input
from cervipath.slides.opening import PathLike
from cervipath.support.errors import CervipathError, CervipathWarning
from cervipath.support.files import PARTIAL, DiskFullError, check_folder, writing
from cervipath.support.progress import Progress, no_progress
from cervipath.support.threads import usable_cores
from cervipath.workflows.running.attempt import attempt
from cervipath.workflows.running.job import (
    DEFAULT_TIMEOUT_S,
    CohortJob,
    Outcome,
    Resources,
    Row,
    RunError,
    Task,
)
from cervipath.workflows.running.local import Outcomes, run_locally, worker_count
from cervipath.workflows.running.naming import assign_receipts, doubts_about
from cervipath.workflows.running.slide_in_run import SlideInRun
from cervipath.workflows.running.worker_pool import packed

_LOCK_FILE, _STAGING = ".lock", ".staging"
# Folders from QuPath, and from functions for one slide, have no receipt to say what they hold.
_KIND_OF_RECORD = {"result.json": "grades", "scores.json": "patch scores", "cells.json": "cell detections"}
_LEAST_LISTING_INTERVAL_S = 30
_MOST_LISTING_SHARE = 0.05


def run_job(
    job: CohortJob[Row],
    images: Sequence[Input],
    out: PathLike,
    cases: Mapping[str, str],
    resources: Resources,
    progress: Progress = no_progress,
) -> list[Row]:
    """Returns these images' rows of the folder's summary, in its order."""
    check_folder(Path(out))
    out = Path(out).resolve()
    _check_nothing_is_overwritten(job, images, out)
    with _locked(out), ExitStack() as stack:
        client = None
        if resources.scheduler:
            from cervipath.workflows.running.cluster import connected

            client = stack.enter_context(connected(resources.scheduler))
        slides, others = _plan(job, images, cases, out, progress)
        for message in (each for slide in slides if not slide.is_stale for each in slide.receipt.warnings):
            warnings.warn(message, CervipathWarning, stacklevel=2)
        stack.enter_context(_staging(out))
        _begin(job, slides, out)
        try:
            # The largest go first, so that none is left running alone at the end.
            tasks = [slide.task for slide in sorted(slides, key=lambda slide: -slide.size) if slide.task]
            if len(images) == 1 and resources == Resources():
                outcomes = _in_this_process(job, tasks, progress)
            else:
                outcomes = _in_workers(job, tasks, resources, client)
            with closing(outcomes):
                _collect(job, slides, out, outcomes, progress)
        except BaseException:
            with suppress(CervipathError):
                job.summarise(out)
            raise
        for message in doubts_about(others, [slide.receipt for slide in slides], out):
            warnings.warn(message, CervipathWarning, stacklevel=2)
        folders = {slide.folder.name for slide in slides}
        return [row for row in job.summarise(out) if row.folder in folders]


def _check_nothing_is_overwritten(job: CohortJob, images: Sequence[Input], out: Path) -> None:
    manifests = {each.manifest for each in images}
    for file in filter(os.path.isfile, (out / name for name in job.summaries)):
        if file in manifests:
            raise CervipathError(f"{file} is an input, and would be overwritten. Choose another folder.")
        if file.name in (SUMMARY_FILE, INDEX_FILE) and not _is_own_summary(file):
            raise CervipathError(
                f"{file} is not Cervipath's, and would be overwritten. Choose another folder."
            )


def _is_own_summary(file: Path) -> bool:
    """Excel may have saved it again, so beside a slide's folder anything counts."""
    if folders_with(file.parent, RECEIPT_FILE, FAILURE_FILE, *_KIND_OF_RECORD):
        return True
    with writing(file):
        content = file.read_bytes()
    return b"Cervipath" in content or (content.startswith(b"slide,") and b",folder," in content)


@contextmanager
def _locked(out: Path) -> Iterator[None]:
    """The system drops the lock when its holder dies, however that happens."""
    import filelock

    lock = filelock.FileLock(out / _LOCK_FILE, timeout=0)
    with writing(out):
        try:
            lock.acquire()
        except filelock.Timeout:
            raise CervipathError(
                f"Another run is writing to {out}. Wait for it to end, or choose another folder."
            ) from None
    try:
        yield
    finally:
        lock.release()


@contextmanager
def _staging(out: Path) -> Iterator[None]:
    """Clears what a killed run left, too."""
    shutil.rmtree(out / _STAGING, ignore_errors=True)
    with writing(out):
        for leftover in out.glob(f".*{PARTIAL}"):
            leftover.unlink()
    try:
        yield
    finally:
        shutil.rmtree(out / _STAGING, ignore_errors=True)


def _plan(
    job: CohortJob, images: Sequence[Input], cases: Mapping[str, str], out: Path, progress: Progress
) -> tuple[list[SlideInRun], list[Receipt]]:
    """With the receipts of the folder's other slides."""
    stored, slides = _stored_receipts(job, out), []
    receipts = assign_receipts(job.kind, images, cases, out, list(stored.values()))
    for image, receipt in zip(images, receipts, strict=True):
        slides.append(SlideInRun(job, out, receipt, stored.pop(receipt.slide, None)))
        slides[-1].check_method()
        slides[-1].examine(image, out / _STAGING)
        if receipt.source:
            progress("Checking earlier results", len(slides), len(images))
    return slides, list(stored.values())


def _stored_receipts(job: CohortJob, out: Path) -> dict[str, Receipt]:
    stored, kinds = {}, set()
    for folder in folders_with(out, RECEIPT_FILE, *_KIND_OF_RECORD):
        receipt = read_receipt(folder)
        if receipt and folder.name == folder_name(receipt.slide):
            stored[receipt.slide] = receipt
            kinds.add(receipt.kind)
        elif (out / SUMMARY_FILE).exists():
            kinds |= {kind for record, kind in _KIND_OF_RECORD.items() if (folder / record).exists()}
    if others := kinds - {job.kind}:
        raise CervipathError(
            f"{out} holds {min(others)}, whose summary would be overwritten. Choose another folder."
        )
    return stored


def _begin(job: CohortJob, slides: list[SlideInRun], out: Path) -> None:
    """From here on, nothing stale is on show, whatever becomes of the run."""
    changing = [slide for slide in slides if slide.will_change]
    stale = [out / name for name in job.summaries if changing and (out / name).exists()]
    with writing(out):
        if any(slide.is_stale for slide in slides):
            evaluation_state(out)
        for summary in stale:
            # One that Excel holds open is dealt with when it is written.
            with suppress(PermissionError):
                summary.unlink()
    try:
        for slide in changing:
            slide.begin()
        with writing(out):
            (out / _STAGING).mkdir(exist_ok=True)
    except DiskFullError:
        for slide in changing:
            if slide.is_stale:
                slide.set_aside()
        raise
    if stale and any(slide.task for slide in slides):
        job.summarise(out)


def _in_this_process(job: CohortJob, tasks: list[Task], progress: Progress) -> Outcomes:
    """A lone slide has no others to endanger, and is spared the wait for a worker."""
    for task in tasks:
        yield task, attempt(job.work, task, progress)


def _in_workers(job: CohortJob, tasks: list[Task], resources: Resources, client: Any) -> Outcomes:
    if not tasks:
        return
    work, timeout_s = packed(job.work), resources.timeout_s or DEFAULT_TIMEOUT_S
    if client:
        from cervipath.workflows.running.cluster import run_on_cluster

        yield from run_on_cluster(client, work, tasks, timeout_s)
    else:
        cores = resources.workers or usable_cores()
        workers = 1 if job.on_gpu else worker_count(cores, len(tasks))
        yield from run_locally(work, tasks, cores, workers, timeout_s)


def _collect(
    job: CohortJob, slides: list[SlideInRun], out: Path, outcomes: Outcomes, progress: Progress
) -> None:
    waiting = {slide.folder: slide for slide in slides if slide.task}
    next_listing = time.monotonic() + _LEAST_LISTING_INTERVAL_S
    progress(job.stage, len(slides) - len(waiting), len(slides))
    for event in outcomes:
        if event:
            _store(waiting.pop(event[0].folder), event[1])
        progress(job.stage, len(slides) - len(waiting), len(slides))
        if event and waiting and (start := time.monotonic()) > next_listing:
            job.summarise(out)
            next_listing = start + max(
                _LEAST_LISTING_INTERVAL_S, (time.monotonic() - start) / _MOST_LISTING_SHARE
            )


def _store(slide: SlideInRun, outcome: Outcome) -> None:
    if isinstance(outcome.error, RunError):
        raise outcome.error
    if outcome.staged and outcome.source:
        slide.finish(outcome.staged, outcome.source, outcome.warnings)
        shutil.rmtree(outcome.staged, ignore_errors=True)
    else:
        slide.fail(str(outcome.error))
    for message in slide.receipt.warnings if outcome.staged else outcome.warnings:
        warnings.warn(message, CervipathWarning, stacklevel=2)
