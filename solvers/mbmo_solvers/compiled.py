"""The one way in which this package compiles a function."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

# Enough freedom to vectorise sums, while infinities and comparisons keep their meaning.
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "fastmath": {"contract", "reassoc", "nsz"}}


def compiled(function: Function) -> Function:
    """Compile `function` at its first call, and keep the machine code on disk for later processes.

    numba renews the stored code only when the function's own file changes. After editing a compiled
    function that another file calls, delete the `__pycache__` folders.
    """
    try:
        return cast(Function, numba.njit(cache=True, **_OPTIONS)(function))
    except RuntimeError:  # No cache folder is writable; NUMBA_CACHE_DIR can name one.
        return cast(Function, numba.njit(**_OPTIONS)(function))
