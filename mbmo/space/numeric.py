"""Real and integer parameters. Each takes one coordinate of the unit cube."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from decimal import Decimal
from functools import cached_property
from typing import Any, Self

import numpy as np

from mbmo.arrays import Array
from mbmo.errors import InputError, is_number, require


@dataclass(frozen=True)
class Real:
    """A parameter that takes a float between two bounds, both included.

    Parameters
    ----------
    low : float
        The smallest value.
    high : float
        The largest value, which must be above `low`.
    log : bool, default=False
        Whether to search on a log scale, so that all orders of magnitude count alike. `low` must be positive.
    step : float, default=None
        If given, the values are `low`, `low + step`, `low + 2 * step` and so on.
    when : dict, default=None
        Makes the parameter conditional. With `{"kernel": ["poly"]}` it is active only if `kernel` has one of the
        listed values, and is otherwise absent from `params`. Each key names a categorical, ordinal, integer or
        stepped parameter, and all conditions must hold.
    default : float, default=None
        The value in the study's first trial. If you add the parameter to a stored study, its earlier trials are
        taken to have had this value.
    fidelity : bool, default=False
        Whether a trial is cheaper at lower values and the real thing at `high`, as with a share of the rows.
        Under a time budget, the search then tries configurations cheaply and promotes the promising ones.

    Examples
    --------
    >>> import mbmo
    >>> space = {
    ...     "optimizer": mbmo.Categorical(["adam", "sgd"]),
    ...     "rate": mbmo.Real(1e-5, 1, log=True, default=1e-3),
    ...     "momentum": mbmo.Real(0, 0.9, step=0.1, when={"optimizer": ["sgd"]}),
    ... }
    >>> mbmo.Study(space, {"loss": "min"}).ask()[0].params
    {'optimizer': 'adam', 'rate': 0.001}
    """

    low: float
    high: float
    _: KW_ONLY
    log: bool = False
    step: float | None = None
    when: Mapping[str, Any] | None = None
    default: float | None = None
    fidelity: bool = False

    def __post_init__(self) -> None:
        kind = type(self).__name__
        require(is_number(self.low), f"{kind}'s low", "a finite number", self.low)
        above_low = is_number(self.high) and self.high > self.low
        require(above_low, f"{kind}'s high", f"a finite number above low ({self.low})", self.high)
        require(self.log in (True, False), f"{kind}'s log", "True or False", self.log)
        require(not self.log or self.low > 0, f"{kind}'s low", "positive on a log scale", self.low)
        require(self.fidelity in (True, False), f"{kind}'s fidelity", "True or False", self.fidelity)
        if self.step is not None:
            fits = is_number(self.step) and self.step > 0 and self._last_level >= 1
            require(fits, f"{kind}'s step", "a positive number no larger than high − low", self.step)
        if self.has_default:
            self.check(f"{kind}'s default", self.default)

    @property
    def discrete(self) -> bool:
        return self.step is not None

    @property
    def has_default(self) -> bool:
        return self.default is not None

    @property
    def middle(self) -> float:
        return self.decode(0.5)

    def without_default(self) -> Self:
        return replace(self, default=None)

    def excludes(self, value: Any) -> bool:
        """Whether the value is a number beyond the bounds."""
        return is_number(value) and not self.low <= value <= self.high

    def check(self, name: str, value: Any) -> float:
        """The value as the objective gets it, or an error if it is not in this parameter's range."""
        inside = is_number(value) and self.low <= value <= self.high
        require(inside, name, f"a number from {self.low} to {self.high}", value)
        if self.step is None:
            return float(value)
        if (level := self._level_of(value)) is None:
            raise InputError(f"{name} must be {self.low} plus a multiple of {self.step}; got {value!r}")
        return self._value_at(level)

    def encode(self, values: Sequence[float] | Array) -> Array:
        start, end = self._ends
        numbers = np.asarray(values, dtype=float)
        scaled: Array = np.log(np.maximum(numbers, math.ulp(0))) if self.log else numbers
        return ((scaled - start) / (end - start)).clip(0, 1)

    def decode(self, unit: float) -> float:
        if self.step is not None:
            return self._value_at(int(self._levels(np.array(unit))))
        # exp(log(bound)) can miss the bound by a rounding error, on either side.
        value = self.low if unit <= 0 else self.high if unit >= 1 else float(self._stretch(np.array(unit)))
        return float(min(max(value, self.low), self.high))

    def decode_all(self, units: Array) -> list[float]:
        """`decode` in bulk."""
        if self.step is not None:
            return list(map(self._value_at, map(int, self._levels(units).tolist())))
        values = self._stretch(units).clip(self.low, self.high)
        return list(np.where(units <= 0, self.low, np.where(units >= 1, self.high, values)).tolist())

    def snap(self, units: Array) -> Array:
        """Move coordinates to those of the nearest legal values."""
        return units if self.step is None else self.encode(self.low + self._levels(units) * self.step)

    def features(self, units: Array, active: Any) -> Array:
        return units[:, None]

    def levels(self) -> Iterator[float]:
        """Every value of a discrete parameter."""
        return map(self._value_at, range(self._last_level + 1))

    def to_json(self, value: Any) -> Any:
        return value

    def describe(self) -> dict[str, Any]:
        bounds = {"low": self.low, "high": self.high, "log": self.log, "step": self.step}
        return {"type": type(self).__name__.lower(), **bounds}

    @cached_property
    def _last_level(self) -> int:
        assert self.step is not None
        return math.floor((self.high - self.low) / self.step + 1e-9)

    @cached_property
    def _ends(self) -> tuple[float, float]:
        """The ends of the range, on its own scale. Half a step of margin gives the outer values a fair share."""
        low, high = self.low, self.high
        if self.step is not None:
            high = low + (self._last_level + 0.5) * self.step
            low = max(low - self.step / 2, low / 2) if self.log else low - self.step / 2
        return (math.log(low), math.log(high)) if self.log else (low, high)

    def _stretch(self, units: Array) -> Array:
        start, end = self._ends
        scaled = start + units * (end - start)
        return np.exp(scaled) if self.log else scaled

    def _levels(self, units: Array) -> Array:
        assert self.step is not None
        return np.clip(np.rint((self._stretch(units) - self.low) / self.step), 0, float(self._last_level))

    def _level_of(self, value: float) -> int | None:
        """The number of steps from `low` to the value, or None if it lies between two levels."""
        assert self.step is not None
        level = (value - self.low) / self.step
        return round(level) if abs(level - round(level)) < 1e-6 else None

    def _value_at(self, level: int) -> float:
        # In decimal, so that three steps of 0.1 give 0.3.
        return float(min(Decimal(str(self.low)) + level * Decimal(str(self.step)), Decimal(str(self.high))))


@dataclass(frozen=True, kw_only=True)
class Integer(Real):
    """A parameter that takes an int between two bounds, both included.

    Parameters
    ----------
    low : int
        The smallest value.
    high : int
        The largest value, which must be above `low`.
    log, when, fidelity
        As for `Real`.
    step : int, default=1
        The values are `low`, `low + step`, `low + 2 * step` and so on.
    default : int, default=None
        The value in the study's first trial, as with `Real`.
    """

    step: int = 1

    def __post_init__(self) -> None:
        for name in ("low", "high", "step"):
            value = getattr(self, name)
            whole = is_number(value) and value == int(value)
            require(whole, f"Integer's {name}", "a whole number", value)
        super().__post_init__()
        is_distinct = float(self.low) < float(self.high)  # the search works in floats
        require(is_distinct, "Integer's high", f"above low ({self.low}) as a float too", self.high)

    # Levels are counted in integers, since floats skip some beyond 2⁵³, as in a range of seeds.

    @cached_property
    def _last_level(self) -> int:
        return (int(self.high) - int(self.low)) // int(self.step)

    def _level_of(self, value: float) -> int | None:
        if value != int(value):
            return super()._level_of(value)
        level, rest = divmod(int(value) - int(self.low), int(self.step))
        return None if rest else level

    def _value_at(self, level: int) -> int:
        return int(self.low) + min(level, self._last_level) * int(self.step)
