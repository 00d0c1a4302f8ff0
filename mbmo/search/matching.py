"""An earlier study's configurations as points of today's space, whose parameters and ranges may differ."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self, cast

import numpy as np

from mbmo.arrays import Array, Mask
from mbmo.errors import InputError, is_number
from mbmo.space import Categorical, Parameter, Params, Real, Space
from mbmo.space.space import INACTIVE

REACH = 3  # times today's range: values that are farther beyond it say nothing of it
MIN_SHARE = 0.1  # of a parameter's earlier values that must have a place today, for it to be the same one


@dataclass(frozen=True)
class Match:
    points: Array  # (n, d): beyond [0, 1] where a range was wider, and NaN for a value that has no place
    shared: Mask  # (d,): the parameters that both studies search. The others are at their default or middle
    known: Mask  # (d,): the shared parameters, and those with a default
    others: Array  # (n, e): the features of the parameters that only the earlier study searched

    @classmethod
    def of(cls, configurations: Sequence[Params], earlier: Space, today: Space) -> Self:
        points = np.full((len(configurations), today.dimension), INACTIVE)
        shared = np.zeros(today.dimension, dtype=bool)
        for j, (name, parameter) in enumerate(today.parameters.items()):
            rows = [row for row, params in enumerate(configurations) if name in params]
            if rows and not _is_constant(parameter):
                units = _units(
                    [configurations[row][name] for row in rows], earlier.parameters[name], parameter
                )
                shared[j] = np.isfinite(units).mean() >= MIN_SHARE
            if shared[j]:
                points[rows, j] = units
            elif parameter.has_default:
                points[:, j] = parameter.encode([cast(Any, parameter.default)])
        names = {name for name, is_shared in zip(today.parameters, shared, strict=True) if is_shared}
        own = earlier.encode(configurations)
        columns = zip(earlier.parameters.items(), own.T, earlier.active(own).T, strict=True)
        others = np.hstack(
            [
                own[:, :0],
                *(p.features(units, active) for (name, p), units, active in columns if name not in names),
            ]
        )
        known = shared | [parameter.has_default for parameter in today.parameters.values()]
        return cls(points, shared, known, others[:, (others != others[:1]).any(axis=0)])


def _is_constant(parameter: Parameter) -> bool:
    return isinstance(parameter, Categorical) and len(parameter.choices) == 1


def _units(values: list[Any], earlier: Parameter, today: Parameter) -> Array:
    if isinstance(today, Real):
        return _along_range(
            np.array([value if is_number(value) else np.nan for value in values], float), today
        )
    distinct = {id(value): value for value in values}  # choices need not be hashable
    units = {key: _of_choice(value, earlier, today) for key, value in distinct.items()}
    return np.array([units[id(value)] for value in values])


def _along_range(numbers: Array, parameter: Real) -> Array:
    ends = np.array([parameter.decode(0), parameter.decode(1)], dtype=float)
    first, last = parameter.encode(ends)
    if parameter.log:
        numbers, ends = np.log(np.where(numbers > 0, numbers, np.nan)), np.log(ends)
    units = first + (last - first) * (numbers - ends[0]) / (ends[1] - ends[0])
    return np.where(abs(units - 0.5) <= REACH + 0.5, units, np.nan)


def _of_choice(value: Any, earlier: Parameter, today: Categorical) -> float:
    if today.excludes(value):
        return np.nan
    with suppress(InputError):
        return float(today.encode([value])[0])
    with suppress(InputError):  # a journal has only a stand-in for an object
        return float(today.encode([today.from_json(earlier.to_json(value))])[0])
    if today.ordered and all(map(is_number, [value, *today.choices])):
        levels = sorted(today.choices)
        return float(np.interp(value, levels, today.encode(levels)))
    return np.nan
