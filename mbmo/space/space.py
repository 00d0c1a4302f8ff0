"""A search space: named parameters and the conditions between them.

A *configuration* is the dict that the objective gets. A *point* has one coordinate in [0, 1] per parameter.
*Features* are what surrogates see of a point.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import compress
from typing import Any, Self

import numpy as np

from mbmo.arrays import Array, Indices, Mask
from mbmo.errors import InputError, listing, require
from mbmo.space.categorical import Categorical, Ordinal
from mbmo.space.conditions import Conditions, Params
from mbmo.space.numeric import Integer, Real
from mbmo.space.shorthand import Parameter, as_parameter
from mbmo.space.stored import Renaming, stand_in

INACTIVE = 0.5  # the one coordinate that stands for every value of an inactive parameter
MAX_PARAMETERS = 1000


class Space:
    """A study's parameters, and the map between configurations and points of the unit cube.

    A study makes one from the dict that it is given. Methods and infill optimisers work with its points.

    Attributes
    ----------
    parameters : dict
        The `Real`, `Integer`, `Ordinal` or `Categorical` of each name.
    dimension : int
        The number of parameters, d. A point has one coordinate in [0, 1] for each.
    """

    def __init__(self, parameters: Mapping[str, Any]) -> None:
        require(isinstance(parameters, Mapping) and parameters, "space", "a non-empty dict", parameters)
        count = len(parameters)
        require(count <= MAX_PARAMETERS, "the number of parameters", f"at most {MAX_PARAMETERS}", count)
        for name in parameters:
            require(isinstance(name, str), "a parameter's name", "a string", name)
        self.parameters = {name: as_parameter(name, given) for name, given in parameters.items()}
        self.dimension = count
        self._choosing = {name: p for name, p in self.parameters.items() if isinstance(p, Categorical)}
        self.categorical: Mask = np.array(
            [isinstance(p, Categorical) and not p.ordered for p in self.parameters.values()]
        )
        self.fidelities: Mask = np.array([p.fidelity for p in self.parameters.values()], dtype=bool)
        self._renamings = {
            name: Renaming(name, p.describe()["choices"]) for name, p in self._choosing.items()
        }
        self._column = {name: column for column, name in enumerate(parameters)}
        self.conditions = Conditions(self.parameters)
        # (child's column, parent's column, the parent's coordinates that activate the child), parents first
        self._gates = [
            (self._column[name], self._column[parent], self.parameters[parent].encode(values))
            for name in self.conditions.parents_first
            for parent, values in self.conditions.of[name].items()
        ]
        self.defaults: Params = {
            name: p.check(name, p.default) for name, p in self.parameters.items() if p.has_default
        }
        self._hash_weights = np.random.default_rng(0).integers(2**62, size=count) * 2 + 1

    @cached_property
    def top(self) -> Array:
        """The coordinates (d,) of each parameter's highest value or last choice."""
        return np.concatenate([parameter.snap(np.ones(1)) for parameter in self.parameters.values()])

    @cached_property
    def fidelity_features(self) -> Indices:
        """The columns of `features` that belong to fidelities."""
        widths = [p.features(np.ones(1), np.ones(1, dtype=bool)).shape[1] for p in self.parameters.values()]
        return np.flatnonzero(np.repeat(self.fidelities, widths))

    @classmethod
    def described_by(cls, descriptions: Mapping[str, Any]) -> Self:
        """The inverse of `describe`, with stand-ins for the choices that JSON cannot hold."""
        parameters: dict[str, Parameter] = {}
        for name, fields in descriptions.items():
            when = {parent: list(map(stand_in, values)) for parent, values in fields.get("when", {}).items()}
            options: dict[str, Any] = {"when": when}
            options |= {key: stand_in(fields[key]) for key in ("default", "fidelity") if key in fields}
            if "choices" in fields:
                choosing = Ordinal if fields["type"] == "ordinal" else Categorical
                parameters[name] = choosing(list(map(stand_in, fields["choices"])), **options)
            else:
                kind = Integer if fields["type"] == "integer" else Real
                parameters[name] = kind(
                    **{key: fields[key] for key in ("low", "high", "log", "step")}, **options
                )
        return cls(parameters)

    def to_json(self, params: Params) -> dict[str, Any]:
        return {name: self.parameters[name].to_json(value) for name, value in params.items()}

    def from_json(self, stored: Mapping[str, Any]) -> Params:
        params = dict(stored)
        for name, parameter in self._choosing.items():
            if name in stored:
                params[name] = parameter.from_json(self._renamings[name](stored[name]), name)
        return params

    def recognise(self, descriptions: Mapping[str, Any]) -> None:
        """Let `from_json` read the choices of an earlier run, whose space had these descriptions."""
        for name, renaming in self._renamings.items():
            renaming.learn(descriptions.get(name, {}).get("choices", []))

    def check(self, params: Mapping[str, Any]) -> Params:
        """A user's configuration without its inactive parameters, or an error that says what is wrong."""
        require(isinstance(params, Mapping), "params", "a dict", params)
        self.require_known(params)

        def checked(name: str) -> Any:
            if name not in params:
                raise InputError(f"parameter {name!r} is missing from {dict(params)!r}")
            return self.parameters[name].check(f"parameter {name!r}", params[name])

        return self.conditions.completed(checked)

    def require_known(self, params: Mapping[str, Any]) -> None:
        for name in params.keys() - self.parameters.keys():
            raise InputError(f"parameter {name!r} is not in the space, which has {listing(self.parameters)}")

    def contains(self, params: Params) -> bool:
        """Whether a configuration of an earlier run is within today's ranges."""
        return not any(name in params and p.excludes(params[name]) for name, p in self.parameters.items())

    def encode(self, configurations: Sequence[Params]) -> Array:
        """Map configurations to points.

        Parameters
        ----------
        configurations : list of dict
            n valid configurations.

        Returns
        -------
        ndarray of shape (n, d)
            Their points. An inactive parameter has the coordinate 0.5.
        """
        points = np.full((len(configurations), self.dimension), INACTIVE)
        for column, (name, parameter) in enumerate(self.parameters.items()):
            rows = [row for row, params in enumerate(configurations) if name in params]
            points[rows, column] = parameter.encode([configurations[row][name] for row in rows])
        return points

    def decode(self, point: Array) -> Params:
        """Map a point to the nearest configuration.

        Parameters
        ----------
        point : ndarray of shape (d,)
            A point of the unit cube.

        Returns
        -------
        dict
            A value for each active parameter.
        """
        return self.check({name: self.parameters[name].decode(point[j]) for name, j in self._column.items()})

    def decode_all(self, points: Array) -> list[Params]:
        """`decode` in bulk, for legal points (n, d)."""
        names = list(self.parameters)
        columns = [p.decode_all(units) for p, units in zip(self.parameters.values(), points.T, strict=True)]
        rows = (zip(names, values, strict=False) for values in zip(*columns, strict=True))
        return list(map(dict, map(compress, rows, self.active(points).tolist()) if self._gates else rows))

    def snap(self, points: Array) -> Array:
        """The nearest legal points (n, d): equal configurations get equal coordinates."""
        snapped = np.clip(points, 0, 1)
        for column, parameter in enumerate(self.parameters.values()):
            if parameter.discrete:
                snapped[:, column] = parameter.snap(snapped[:, column])
        if self._gates:
            np.copyto(snapped, INACTIVE, where=~self.active(snapped))
        return snapped

    def active(self, points: Array) -> Mask:
        """Which coordinates (n, d) of legal points matter."""
        active = np.ones(points.shape, dtype=bool)
        for child, parent, units in self._gates:
            holds = points[:, parent] == units[0] if len(units) == 1 else np.isin(points[:, parent], units)
            active[:, child] &= holds & active[:, parent]
        return active

    def at_the_top(self, points: Array) -> Mask:
        """Which legal points (n, d) have every active fidelity at its highest value."""
        return np.asarray(((points >= self.top - 1e-9) | ~self.fidelities | ~self.active(points)).all(axis=1))

    def features(self, points: Array) -> Array:
        """The models' input (n, f) for legal points, in [0, 1]."""
        if not self.categorical.any():
            return points
        columns = zip(self.parameters.values(), points.T, self.active(points).T, strict=True)
        return np.hstack([parameter.features(units, active) for parameter, units, active in columns])

    def keys(self, points: Array) -> Indices:
        """A 64-bit hash (n,) of legal points that ignores rounding errors, to recognise repeats in bulk."""
        return np.rint(points * 2**32).astype(np.int64) @ self._hash_weights

    def keys_of(self, configurations: Sequence[Params]) -> list[int]:
        return list(self.keys(self.encode(configurations)).tolist())

    def latin_hypercube(self, n: int, rng: np.random.Generator) -> Array:
        """Points (n, d) with one coordinate in each of n equal slices of every axis."""
        slices = rng.random((n, self.dimension)).argsort(axis=0)
        return (slices + rng.random(slices.shape)) / n

    def configurations(self, rng: np.random.Generator) -> Iterator[Params]:
        """Every combination of the discrete parameters, each with a random value for the continuous ones."""

        def branches(params: Params, names: list[str]) -> Iterator[tuple[Params, list[str]]]:
            parameter = self.parameters[names[0]]
            for value in parameter.levels() if parameter.discrete else [parameter.decode(rng.random())]:
                yield {**params, names[0]: value}, names[1:]

        # A stack, since a large space has more parameters than Python allows nested calls.
        stack: list[Iterator[tuple[Params, list[str]]]] = [iter([({}, self.conditions.parents_first)])]
        while stack:
            if (branch := next(stack[-1], None)) is None:
                stack.pop()
                continue
            params, names = branch
            while names and not self.conditions.is_active(names[0], params):
                names = names[1:]
            if names:
                stack.append(branches(params, names))
            else:
                yield params

    def describe(self) -> dict[str, Any]:
        """The space as JSON values."""
        descriptions = {name: parameter.describe() for name, parameter in self.parameters.items()}
        for name, condition in self.conditions.of.items():
            for parent, values in condition.items():
                stored = [self.parameters[parent].to_json(value) for value in values]
                descriptions[name].setdefault("when", {})[parent] = stored
        for name, stored_default in self.to_json(self.defaults).items():
            descriptions[name]["default"] = stored_default
        for name in compress(self.parameters, self.fidelities):
            descriptions[name]["fidelity"] = True
        return descriptions
