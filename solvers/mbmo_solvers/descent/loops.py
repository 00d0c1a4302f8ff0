"""Compiled inner loops, built all at once so that no later fit pays for a compilation."""

from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

from mbmo_solvers.compiled import compiled

Loop = TypeVar("Loop", bound=Callable[..., Any])

_LOOPS: list[tuple[Any, str]] = []


def loop(arguments: str) -> Callable[[Loop], Loop]:
    """Compile a function whose numba argument types are `arguments`; "real" stands for either float."""

    def register(function: Loop) -> Loop:
        dispatcher = compiled(function)
        _LOOPS.append((dispatcher, arguments))
        return dispatcher

    return register


@cache
def compile_loops() -> None:
    """Build every loop for both precisions, whichever optimiser and input the first fit has."""
    for dispatcher, arguments in _LOOPS:
        for precision in ("float32", "float64"):
            dispatcher.compile(f"({arguments},)".replace("real", precision))
