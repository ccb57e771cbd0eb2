"""Sharing this machine's cores among slides."""

from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from queue import Empty, SimpleQueue
from typing import Any

from cervipath.support.machine_limits import given_memory_bytes
from cervipath.workflows.running.job import CrashError, Outcome, Task
from cervipath.workflows.running.worker_pool import PackedWork, WorkerPool

_WORKER_BYTES = 10**9
_HEARTBEAT_S = 1

Outcomes = Generator[tuple[Task, Outcome] | None, None, None]
"""In the order that they finish. None comes after each second without one."""


def worker_count(cores: int, slides: int) -> int:
    return max(1, int(min(cores, slides, given_memory_bytes() / _WORKER_BYTES)))


def run_locally(
    work: PackedWork, tasks: Sequence[Task], cores: int, workers: int, timeout_s: float
) -> Outcomes:
    crashed = []
    for event in _run(work, tasks, cores, workers, timeout_s):
        if event and isinstance(event[1].error, CrashError):
            crashed.append(event[0])
        else:
            yield event
    if crashed:
        # Alone, since the others may have taken the memory that it needed.
        yield from _run(work, crashed, cores, 1, timeout_s)


def _run(work: PackedWork, tasks: Sequence[Task], cores: int, workers: int, timeout_s: float) -> Outcomes:
    processes, pool, left = (
        WorkerPool(work, timeout_s, cores // workers),
        ThreadPoolExecutor(workers),
        len(tasks),
    )
    try:
        by_future = {pool.submit(processes.run, task): task for task in tasks}
        for future in as_finished(list(by_future)):
            if future and (left := left - 1):
                processes.share(cores // min(workers, left))
            yield future and (by_future.pop(future), future.result())
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
        processes.close()


def as_finished(futures: Sequence[Any]) -> Iterator[Any]:
    """For Python's futures or Dask's. The heartbeat lets the caller show progress, or cancel."""
    finished: SimpleQueue[Any] = SimpleQueue()
    for future in futures:
        future.add_done_callback(finished.put)
    left = len(futures)
    while left:
        try:
            future = finished.get(timeout=_HEARTBEAT_S)
            left -= 1
        except Empty:
            future = None
        yield future
