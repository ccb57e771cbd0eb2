"""Running slides on a Dask cluster. Each Dask thread watches a worker process, as on one machine."""

import secrets
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from typing import Any

from cervipath.results.folder_names import folder_name
from cervipath.support.errors import CervipathError
from cervipath.workflows.running.job import CrashError, Outcome, RunError, Task
from cervipath.workflows.running.local import Outcomes, as_finished
from cervipath.workflows.running.worker_pool import PackedWork, WorkerPool

try:
    import distributed
except ImportError as error:
    raise CervipathError(
        "A scheduler needs Dask. Install it with: pip install 'cervipath[cluster]'"
    ) from error

_LONGEST_CONNECTING_S = 30


class _CrewPlugin(distributed.WorkerPlugin):
    """The scheduler hands it to every worker, also to one that joins later."""

    def __init__(self, run: str, work: PackedWork, timeout_s: float) -> None:
        self.run, self._work, self._timeout_s = run, work, timeout_s

    def setup(self, worker: Any) -> None:
        self.pool = WorkerPool(self._work, self._timeout_s, cores_each=1)

    def teardown(self, worker: Any) -> None:
        self.pool.close()


@contextmanager
def connected(scheduler: Any) -> Iterator[Any]:
    if isinstance(scheduler, distributed.Client):
        yield scheduler
        return
    where = {"scheduler_file": str(scheduler)} if str(scheduler).endswith(".json") else {"address": scheduler}
    try:
        # Dask would wait for ever for the file to appear.
        if "scheduler_file" in where:
            open(scheduler).close()  # noqa: PTH123
        client = distributed.Client(**where, timeout=_LONGEST_CONNECTING_S, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise CervipathError(
            f"Cannot reach a Dask scheduler at {scheduler} ({error}). Give its address, "
            "such as tcp://head:8786, or its --scheduler-file."
        ) from error
    with client:
        yield client


def run_on_cluster(client: Any, work: PackedWork, tasks: Sequence[Task], timeout_s: float) -> Outcomes:
    # Named for the folder, it takes the place of any that a killed run left on the cluster.
    name, run = f"cervipath-{folder_name(str(tasks[0].folder.parent))}", secrets.token_hex(8)
    try:
        client.register_plugin(_CrewPlugin(run, work, timeout_s), name=name)
    except Exception as error:  # whatever the scheduler or a worker raised
        raise RunError(
            f"The cluster refused the job ({error!r}). Install Cervipath on every node."
        ) from error
    futures = []
    try:
        keys = [f"cervipath-{run}-{number}" for number in range(len(tasks))]
        # Wrapped, because Dask would look for its own keys among the items of a tuple.
        futures = client.map(_run, [_Parcel(name, run, task) for task in tasks], key=keys)
        by_key = dict(zip(keys, tasks, strict=True))
        for future in as_finished(futures):
            if client.status != "running":
                raise _lost("the scheduler has gone")
            yield future and (by_key[future.key], _outcome(future, by_key[future.key]))
    finally:
        if client.status == "running":
            with suppress(OSError, ValueError):
                client.cancel(futures)
                client.unregister_worker_plugin(name)


class _Parcel:
    def __init__(self, plugin: str, run: str, task: Task) -> None:
        self.plugin, self.run, self.task = plugin, run, task


def _run(parcel: _Parcel) -> Outcome:
    plugin = distributed.get_worker().plugins[parcel.plugin]
    if plugin.run != parcel.run:
        return Outcome(error=RunError("Another run has taken this one's place."))
    outcome = plugin.pool.run(parcel.task)
    if isinstance(outcome.error, CrashError):
        outcome = plugin.pool.run(parcel.task)
    if plugin.pool.closed:
        raise distributed.Reschedule  # this worker is leaving, as at the end of its SLURM job
    return outcome


def _outcome(future: Any, task: Task) -> Outcome:
    try:
        outcome = future.result()
    except distributed.KilledWorker:
        message = (
            f"Every Dask worker that took {task.image.name} died. Allow the workers more memory or time."
        )
        outcome = Outcome(error=CervipathError(message))
    except (CancelledError, Exception) as error:  # a slide's own faults come back as outcomes
        raise _lost(repr(error)) from error
    future.release()
    return outcome


def _lost(cause: str) -> RunError:
    return RunError(f"The Dask cluster failed ({cause}). Start it again; the same command then carries on.")
