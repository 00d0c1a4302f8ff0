"""Plain lists, ranges and constants as parameters."""

import os
from collections.abc import Sequence
from enum import Enum
from numbers import Number
from numbers import Real as RealNumber
from typing import Any

import numpy as np

from mbmo.errors import require
from mbmo.space.categorical import Categorical, Ordinal
from mbmo.space.numeric import Integer, Real
from mbmo.space.stored import is_literal

Parameter = Real | Categorical

MIN_ORDERED = 4  # the fewest numbers in a list for their order to help more than it restricts
CONSTANTS = (type(None), str, bytes, Number, np.generic, Enum, os.PathLike)


def as_parameter(name: str, given: Any) -> Parameter:
    if isinstance(given, Parameter):
        return given
    if isinstance(given, range) and given[1:]:
        low, high = sorted((given[0], given[-1]))
        return Integer(low, high, step=abs(given.step))
    if isinstance(given, list | range) or (isinstance(given, np.ndarray) and given.ndim):
        require(len(given), f"parameter {name!r}", "a non-empty list", given)
        return _one_of(given.tolist() if isinstance(given, np.ndarray) and given.ndim == 1 else list(given))
    # A tuple, a dict or a distribution is more likely meant as a range than as a value.
    constant = isinstance(given, CONSTANTS) or (callable(given) and not hasattr(given, "rvs"))
    accepted = "an mbmo.Real, Integer, Ordinal or Categorical, a list of choices (one will do) or a constant"
    require(constant, f"parameter {name!r}", accepted, given)
    return Categorical([given])


def _one_of(values: Sequence[Any]) -> Parameter:
    distinct = list({_identity(value): value for value in values}.values())
    numbers = all(isinstance(v, RealNumber) and not isinstance(v, bool) and v == v for v in distinct)
    if numbers and len(distinct) >= MIN_ORDERED:
        return Ordinal(sorted(distinct))
    return Categorical(distinct) if len(distinct) <= Categorical.MAX_CHOICES else Ordinal(distinct)


def _identity(value: Any) -> str | int:
    """A key to find repeats by: a plain value's repr, or else the id, as objects that print alike may differ."""
    value = value.item() if isinstance(value, np.generic) and is_literal(value.item()) else value
    return repr(value) if is_literal(value) else id(value)
