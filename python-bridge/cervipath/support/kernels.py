"""The one way that inner loops are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile on first use and keep the machine code on disk. Division by zero gives IEEE results."""
    return numba.njit(function, cache=True, nogil=True, error_model="numpy", fastmath={"contract"})
