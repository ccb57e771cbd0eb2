"""Worker processes, watched so that one that crashes or hangs costs only its own slide.

They are new programs rather than `multiprocessing` children, which would run the caller's script again.
"""

import os
import pickle
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import IO, Any, cast

from cervipath.support.errors import CervipathError
from cervipath.support.version import __version__
from cervipath.workflows.running.job import CrashError, Outcome, RunError, Task, Work

_PROGRAM = "from cervipath.workflows.running.worker import serve; serve()"
_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OPENCV_FOR_THREADS_NUM")
_LONGEST_START_S = 900
_LONGEST_DEATH_S = 5

PackedWork = tuple[str, bytes]


def packed(work: Work) -> PackedWork:
    return __version__, pickle.dumps(work)


class WorkerPool:
    """Each thread that calls `run` gets a process, which is kept for the next call."""

    def __init__(self, work: PackedWork, timeout_s: float, cores_each: int) -> None:
        self._work, self._timeout_s, self._cores_each = work, timeout_s, cores_each
        self._by_thread: dict[int, _Worker] = {}
        self._lock, self.closed = threading.Lock(), False

    def run(self, task: Task) -> Outcome:
        name = task.image.name
        try:
            return self._own_worker().ask(pickle.dumps(task), self._timeout_s)
        except TimeoutError:
            error = CervipathError(
                f"{name} was stopped after {self._timeout_s:g} seconds. If it is sound but very large, "
                "allow more with --timeout (timeout_s in Python)."
            )
        except EOFError as death:
            error = CrashError(
                f"The worker for {name} {death}. If memory ran out, allow the job more; "
                "if not, the file is probably damaged."
            )
        except RunError as refusal:
            error = refusal
        with self._lock:
            self._by_thread.pop(threading.get_ident(), None)
        return Outcome(error=error)

    def _own_worker(self) -> "_Worker":
        with self._lock:
            if self.closed:
                raise RunError("The run was stopped.")
            if worker := self._by_thread.get(threading.get_ident()):
                return worker
            worker = self._by_thread[threading.get_ident()] = _Worker(self._cores_each)
        try:
            refusal = worker.ask(self._work, _LONGEST_START_S)
        except TimeoutError:
            refusal = f"it was not ready in {_LONGEST_START_S} seconds"
        if refusal:
            worker.kill()
            raise RunError(f"A worker cannot start: {refusal}. Install the same Cervipath on every node.")
        return worker

    def share(self, cores_each: int) -> None:
        with self._lock:
            changed, self._cores_each = cores_each != self._cores_each, cores_each
            workers = list(self._by_thread.values()) if changed else []
        for worker in workers:
            worker.tell(cores_each)

    def close(self) -> None:
        with self._lock:
            self.closed = True
            for worker in self._by_thread.values():
                worker.kill()


class _Worker:
    def __init__(self, cores: int) -> None:
        environment = os.environ | dict.fromkeys(_THREAD_VARIABLES, str(cores))
        environment["PYTHONPATH"] = os.pathsep.join(str(Path(each).absolute()) for each in sys.path)
        try:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-c", _PROGRAM],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=environment,
            )
        except OSError as error:
            raise RunError(f"A worker cannot start: {error}. Try fewer --workers.") from error
        self._orders, self._sending = cast(IO[bytes], self._process.stdin), threading.Lock()
        self._answers: SimpleQueue[Any] = SimpleQueue()
        threading.Thread(target=self._listen, daemon=True).start()
        self.tell(cores)

    def tell(self, order: object) -> None:
        # The listener reports a process that has died.
        with self._sending, suppress(OSError, ValueError):
            pickle.dump(order, self._orders)
            self._orders.flush()

    def ask(self, order: object, timeout_s: float) -> Any:
        self.tell(order)
        try:
            answer = self._answers.get(timeout=min(timeout_s, threading.TIMEOUT_MAX / 2))
        except Empty:
            self.kill()
            raise TimeoutError from None
        if answer is EOFError:
            self.kill()
            code = self._process.returncode or 0
            raise EOFError(f"died ({signal.strsignal(-code) if code < 0 else f'exit code {code}'})")
        return answer

    def kill(self) -> None:
        self._process.kill()
        # A process that waits on a dead file server may not even die.
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(_LONGEST_DEATH_S)
        with suppress(OSError):
            self._orders.close()

    def _listen(self) -> None:
        with suppress(Exception), cast(IO[bytes], self._process.stdout) as answers:
            while True:
                self._answers.put(pickle.load(answers))
        self._answers.put(EOFError)
