"""The errors that users can act on, and the checks that raise them."""

import math
from collections.abc import Iterable
from numbers import Integral, Real


class MbmoError(Exception):
    """The base class of mbmo's errors. The command line prints their message without a traceback."""


class InputError(MbmoError, ValueError):
    """An invalid space, objective, option or file. It is also a `ValueError`."""


class RunError(MbmoError, RuntimeError):
    """A run that cannot continue or has no result. It is also a `RuntimeError`."""


def require(condition: object, name: str, accepted: str, given: object) -> None:
    if not condition:
        raise InputError(f"{name} must be {accepted}; got {given!r}")


def is_number(value: object) -> bool:
    """Whether the value is a finite float, or can become one."""
    try:
        return isinstance(value, float | int | Real) and not isinstance(value, bool) and math.isfinite(value)
    except OverflowError:
        return False


def require_count(name: str, value: object, minimum: int = 1) -> None:
    whole = isinstance(value, Integral) and not isinstance(value, bool)
    require(whole and int(value) >= minimum, name, f"a whole number of at least {minimum}", value)  # type: ignore[call-overload]


def require_seconds(name: str, value: float) -> None:
    require(is_number(value) and value > 0, name, "a positive number of seconds", value)


def require_methods(name: str, part: object, *methods: str) -> None:
    """Check that a user's object fits a role."""
    fits = not isinstance(part, type) and all(callable(getattr(part, method, None)) for method in methods)
    require(fits, name, f"an object (not a class) with {' and '.join(f'{m}()' for m in methods)}", part)


def listing(values: Iterable[object]) -> str:
    return ", ".join(map(repr, values))
