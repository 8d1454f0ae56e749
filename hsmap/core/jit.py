"""The one way that kernels are compiled. Importing numba is slow, so import kernels where they are called."""

from collections.abc import Callable
from typing import Any

import numba


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile without the GIL, since Dask owns the threads, and cache wherever a folder is writable."""
    try:
        return numba.njit(function, nogil=True, cache=True, error_model="numpy")
    except RuntimeError:
        return numba.njit(function, nogil=True, error_model="numpy")
