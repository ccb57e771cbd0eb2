"""The one way that inner loops are compiled."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

import numba
from numba.core.caching import FunctionCache

Function = TypeVar("Function", bound=Callable[..., Any])


class _ForgivingCache(FunctionCache):
    """The cache only saves time, so a full disk or a damaged entry is no fault."""

    def load_overload(self, *arguments: Any) -> Any:
        with suppress(Exception):
            return super().load_overload(*arguments)
        with suppress(OSError):
            self.flush()
        return None

    def save_overload(self, *arguments: Any) -> None:
        with suppress(Exception):
            super().save_overload(*arguments)


def kernel(function: Function) -> Function:
    """Compile on first use and keep the machine code on disk. Division by zero gives IEEE results."""
    compiled = numba.njit(function, nogil=True, error_model="numpy", fastmath={"contract"})
    # Numba raises if it finds no folder that it can write, as in a container.
    with suppress(RuntimeError, OSError):
        compiled._cache = _ForgivingCache(function)
    return compiled
