"""Running work that releases the GIL on the cores this process may use."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from typing import TypeVar

from cervipath.support.machine_limits import given_cores

Item = TypeVar("Item")
Result = TypeVar("Result")

_share: int | None = None


def usable_cores() -> int:
    return _share or given_cores()


def set_share(cores: int) -> None:
    """For one of several worker processes. Its share grows as the others run out of slides."""
    global _share
    _share = cores


def map_in_threads(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Yield results in order, holding only a few at a time so that memory stays bounded."""
    workers = 0
    pending: deque[Future[Result]] = deque()
    with ExitStack() as pools:
        for item in items:
            if workers < (_share or 1):
                workers = usable_cores()
                pool = ThreadPoolExecutor(workers)
                pools.callback(pool.shutdown, cancel_futures=True)
            pending.append(pool.submit(work, item))
            if len(pending) > 4 * workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
