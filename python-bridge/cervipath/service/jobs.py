"""Work that runs on its own thread and asks the client for pixels as it goes."""

import itertools
import logging
import secrets
import threading
import time
from collections.abc import Callable
from contextvars import ContextVar

from fastapi import HTTPException

from cervipath.domain.region import Region
from cervipath.results.record import encodable
from cervipath.service.schemas import JobState, WantedRegion
from cervipath.support.errors import CervipathError

MOST_JOBS = 8
_ABANDONED_AFTER_S = 600

Work = Callable[["BridgeJob"], bytes]

running_job: ContextVar["BridgeJob | None"] = ContextVar("running_job", default=None)
_log = logging.getLogger(__name__)


class CancelledError(Exception):
    """Unwinds a job's threads."""


class BridgeJob:
    def __init__(self, work: Work, media_type: str) -> None:
        self.id, self.media_type = secrets.token_hex(8), media_type
        self._state = JobState(id=self.id)
        self._changed = threading.Condition()
        self._region_ids = itertools.count()
        self._awaited_bytes: dict[int, int] = {}
        self._supplied: dict[int, bytes] = {}
        self._result = b""
        self._cancelled = False
        self._polled_at = time.monotonic()
        self._thread = threading.Thread(target=self._run, args=(work,), daemon=True)
        self._thread.start()

    def _run(self, work: Work) -> None:
        running_job.set(self)
        error = None
        try:
            self._result = work(self)
        except CancelledError:
            error = "The job was cancelled."
        except CervipathError as fault:
            error = str(fault)
        except MemoryError:
            error = "Cervipath ran out of memory. Close other programs, or grade a selection."
        except Exception as fault:
            _log.exception("A job failed")
            error = f"Cervipath failed unexpectedly ({fault!r}). Please report this, with the engine's log."
        with self._changed:
            self._state.state, self._state.error = (
                "done" if error is None else "failed",
                error and encodable(error),
            )
            self._changed.notify_all()

    def progress(self, stage: str, done: int, total: int) -> None:
        with self._changed:
            if self.is_unwanted:
                raise CancelledError
            self._state.stage, self._state.done, self._state.total = stage, done, total

    def warn(self, message: str) -> None:
        with self._changed:
            self._state.warnings.append(encodable(message))

    def fetch(self, image: int, level: int, region: Region) -> bytes:
        """Wait for the client to supply a region's RGB bytes."""
        with self._changed:
            wanted = WantedRegion(id=next(self._region_ids), image=image, level=level, **region._asdict())
            self._awaited_bytes[wanted.id] = 3 * region.width * region.height
            self._state.wanted.append(wanted)
            self._changed.notify_all()
            while wanted.id not in self._supplied:
                if self.is_unwanted:
                    raise CancelledError
                self._changed.wait(timeout=10)
            return self._supplied.pop(wanted.id)

    def poll(self, wait_s: float) -> JobState:
        """Returns as soon as pixels are wanted or the job ends."""
        with self._changed:
            self._polled_at = time.monotonic()
            self._changed.wait_for(lambda: self._state.wanted or self._state.state != "running", wait_s)
            state = self._state.model_copy()
            self._state.wanted = []
            return state

    def supply(self, region_id: int, rgb: bytes) -> None:
        with self._changed:
            size = self._awaited_bytes.get(region_id)
            if size is None:
                raise HTTPException(404, f"Region {region_id} is not wanted.")
            if size != len(rgb):
                raise CervipathError(f"Region {region_id} has {size} bytes of RGB, not {len(rgb)}.")
            del self._awaited_bytes[region_id]
            self._supplied[region_id] = rgb
            self._changed.notify_all()

    def result(self) -> bytes:
        if self._state.state != "done":
            raise HTTPException(409, self._state.error or "The job is still running.")
        return self._result

    def cancel(self) -> None:
        with self._changed:
            self._cancelled = True
            self._changed.notify_all()

    @property
    def is_unwanted(self) -> bool:
        return self._cancelled or time.monotonic() - self._polled_at > _ABANDONED_AFTER_S

    def join(self) -> None:
        self._thread.join()


class Jobs:
    def __init__(self) -> None:
        self._jobs: dict[str, BridgeJob] = {}
        self._lock = threading.Lock()

    def start(self, work: Work, media_type: str) -> JobState:
        with self._lock:
            self._jobs = {job.id: job for job in self._jobs.values() if not job.is_unwanted}
            if len(self._jobs) >= MOST_JOBS:
                raise HTTPException(429, f"{MOST_JOBS} jobs are open. Wait for one to end, or cancel it.")
            job = BridgeJob(work, media_type)
            self._jobs[job.id] = job
        return JobState(id=job.id)

    def __getitem__(self, job_id: str) -> BridgeJob:
        job = self._jobs.get(job_id)
        if job is None or job.is_unwanted:
            raise HTTPException(404, "There is no such job. It was deleted, or not polled for ten minutes.")
        return job

    def close(self) -> None:
        """Waits for each job to remove its scratch files."""
        for job in self._jobs.values():
            job.cancel()
        for job in self._jobs.values():
            job.join()
