"""A family's space, in coordinates in which a good configuration stays good on more rows or another scaling."""

import math
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from mbmo.arrays import Array, Mask
from mbmo.errors import InputError
from mbmo.space import Categorical, Params, Real, Space
from mbmo.tasks.learners import SETTINGS
from mbmo.tasks.records import USUAL_ROWS, Learner
from mbmo.tasks.task import Task

MAX_STEP = 0.2  # the standard deviation of a usual mutation, as a share of a range; or else a factor of e
MUTATED = 2.0  # parameters that a mutation changes, on average
PREFERRED_SCALINGS = ("tfidf", "relevance", "robust")  # the usual one is the first that suits the rows


class Coordinates:
    """Converts a family's configurations to points (k, d) and back.

    A point is the position in the unit cube, less each parameter's drift with the rows, and γ's with the variance.
    """

    def __init__(self, task: Task, learners: list[Learner]) -> None:
        self._task, self._learners, self.all_rows = task, learners, task.rows
        self._fixed = learners[0].fixed
        self.space = Space(
            {name: p for name, p in task.space_of(learners).items() if name not in self._fixed}
        )
        self.column = {name: j for j, name in enumerate(self.space.parameters)}
        parameters = self.space.parameters.items()
        # The logarithm of a value changes by so much from one end of its range to the other.
        self._widths = np.array(
            [math.log(p.high / p.low) if isinstance(p, Real) and p.log else 1 for _, p in parameters]
        )
        own = [SETTINGS.get(name) for name in self.column]
        self._drifts = np.array([setting.drift if setting else 0 for setting in own]) / self._widths
        self._time_powers = np.array([setting.time_power if setting else 0 for setting in own]) * self._widths
        # For trees, predicting a validation row takes about half as long as training on one.
        self._fixed_rows = learners[0].family.is_trees * len(task.split.folds[0].validation) / 2
        self._fidelity_powers = (
            np.array([setting.fidelity if setting else 0 for setting in own]) * self._widths
        )
        self._importances = np.array([setting.importance if setting else 1 for setting in own])
        self._usual = np.array([p.encode([self._usual_value(name)])[0] for name, p in parameters])

    def start(self, changes: Params) -> Array:
        """The point (d,) of the usual values with these changes."""
        point = self._usual.copy()
        for name in changes.keys() & self.column.keys():
            point[self.column[name]] = self.space.parameters[name].encode([changes[name]])[0]
        return point

    def adopted(self, configurations: Sequence[Params], max_count: int) -> list[Array]:
        """The points of the first `max_count` of another study's configurations that fit this space."""
        found: list[Params] = []
        for params in configurations:
            shared = {name: value for name, value in params.items() if name in self.column}
            if "share" in shared:
                shared["share"] = max(shared["share"], self._task.min_rows / self.all_rows)
            with suppress(InputError):
                if len(found) < max_count and "solver" in shared:
                    found.append(
                        self.space.check({name: self._usual_value(name) for name in self.column} | shared)
                    )
        return list(self.encode(found))

    def encode(self, configurations: list[Params]) -> Array:
        return self._relative(self.space.encode(configurations))

    def decode(self, point: Array) -> Params:
        """The configuration at a point (d,), with floats cut to four digits to hide the cube's rounding errors."""
        params = self.space.decode(self._absolute(point[None])[0])
        rounded = {name: float(f"{value:.4g}") for name, value in params.items() if isinstance(value, float)}
        return (
            self._fixed | params | {name: v for name, v in rounded.items() if self.space.contains({name: v})}
        )

    def are_new(self, points: Array, known: Array) -> Mask:
        """Which points (k,) differ from each of the `known` ones by more than a rounding."""
        return np.asarray(
            cdist(points * self._widths, known * self._widths, "chebyshev").min(1, initial=1) > 0.02
        )

    def legal(self, points: Array) -> Array:
        return self._relative(self._absolute(points))

    def log_rows(self, points: Array) -> Array:
        j = self.column.get("share")
        missing = np.zeros(len(points)) if j is None else (1 - points[:, j]) * self._widths[j]
        return math.log(self._task.rows) - missing

    def fidelity(self, points: Array) -> Array:
        """The logarithm (k,) of the rows, adjusted for more or fewer rounds or epochs than usual."""
        return np.asarray(self.log_rows(points) + (points - self._usual) @ self._fidelity_powers)

    def longer(self, points: Array, log_factor: Array | float) -> Array:
        """The points with their rounds or epochs set to take exp(`log_factor`) times as long as the usual ones."""
        moved = points.copy()
        for j in np.flatnonzero(self._fidelity_powers):
            moved[:, j] = self._usual[j] + log_factor / self._time_powers[j]
        return self.legal(moved)

    def at_fidelity_of(self, points: Array, reference: Array) -> Array:
        is_fidelity = (self._fidelity_powers != 0) | (
            np.arange(self.space.dimension) == self.column.get("share")
        )
        return self.legal(np.where(is_fidelity, reference, points))

    def with_log_rows(self, points: Array, log_rows: Array | float) -> Array:
        moved = points.copy()
        if (j := self.column.get("share")) is not None:
            moved[:, j] = np.clip(1 - (math.log(self._task.rows) - log_rows) / self._widths[j], 0, 1)
        return self.legal(moved)

    def log_time(self, points: Array) -> Array:
        """The logarithm (k,) of a trial's time as the registry expects it, up to a constant."""
        rows = np.log(
            (np.exp(self.log_rows(points)) + self._fixed_rows) / (self._task.min_rows + self._fixed_rows)
        )
        return np.asarray((points - self._usual) @ self._time_powers + self._row_powers(points) * rows)

    def log_rows_for(self, points: Array, more: Array) -> Array:
        """The logarithm (k,) of the rows at which `log_time` is higher by `more`, within the task's range."""
        rows = (np.exp(self.log_rows(points)) + self._fixed_rows) * np.exp(more / self._row_powers(points))
        return np.asarray(np.log(np.clip(rows - self._fixed_rows, self._task.min_rows, self._task.rows)))

    def _row_powers(self, points: Array) -> Array:
        return self._by_choice(points, "solver", [learner.time_power for learner in self._learners])

    def mutations(self, parents: Array, n: int, rng: np.random.Generator) -> Array:
        """Legal points (n, d) near the parents, on the same rows."""
        points = parents[rng.integers(len(parents), size=n)]
        movable = self.space.active(points) & (np.arange(points.shape[1]) != self.column.get("share"))
        draws = np.where(movable, rng.random(points.shape) / self._importances, np.inf)
        threshold = np.maximum(MUTATED / movable.sum(axis=1, keepdims=True), draws.min(axis=1, keepdims=True))
        sizes = np.minimum(1 / self._widths, MAX_STEP) * np.exp(rng.uniform(-1, 0.6, (n, 1)))
        # Categories have no neighbours, so they jump, and less often than numbers move.
        jumps = (rng.random(points.shape) - points) * (rng.random(points.shape) < 0.4)
        steps = np.where(self.space.categorical, jumps, sizes * rng.standard_normal(points.shape))
        return self.legal(points + (draws <= threshold) * steps)

    def _relative(self, points: Array) -> Array:
        """Points from positions in the unit cube.

        Inactive parameters get their usual values, to start from when they become active.
        """
        return np.where(self.space.active(points), points - self._offsets(points), self._usual)

    def _absolute(self, points: Array) -> Array:
        snapped = self.space.snap(points)
        return self.space.snap(points + self._offsets(snapped))

    def _offsets(self, points: Array) -> Array:
        offsets = np.outer(self.log_rows(points) - math.log(USUAL_ROWS), self._drifts)
        if (j := self.column.get("gamma")) is not None:
            solver, choices = self._learners[0].name, self.choices("scaling") or ["range"]
            variances = [self._task.encoded({"solver": solver, "scaling": each}).variance for each in choices]
            offsets[:, j] -= (
                np.log(self._by_choice(points, "scaling", variances).clip(1e-9)) / self._widths[j]
            )
        return offsets

    def choices(self, name: str) -> list[object]:
        parameter = self.space.parameters.get(name)
        return list(parameter.choices) if isinstance(parameter, Categorical) else []

    def _by_choice(self, points: Array, name: str, values: list[float]) -> Array:
        units = points[:, self.column[name]] if name in self.column else np.zeros(len(points))
        return np.asarray(np.take(values, (units * len(values)).astype(int), mode="clip"))

    def _usual_value(self, name: str) -> Any:
        if name in SETTINGS:
            return SETTINGS[name].usual
        choices = self.choices(name) or [1.0]
        return next((choice for choice in PREFERRED_SCALINGS if choice in choices), choices[0])
