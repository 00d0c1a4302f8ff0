"""How a family's loss and time grow with the fidelities, as power laws that reach beyond the rows seen."""

import math

import numpy as np

from mbmo.arrays import Array
from mbmo.pareto import nondominated
from mbmo.search.seconds import SecondsModel, ridge_slope
from mbmo.tasks.search.coordinates import Coordinates
from mbmo.tasks.search.observations import Observation

MAX_OBSERVATIONS = 250  # beyond so many, the models keep the latest and the best of the rest, half each
LOSS_SLOPE = -0.12  # per factor of e in rows, as a share of what has been gained on the baseline
MAX_LEAP = 10  # a trial gets at most so many times the most rows so far
UNSTALLED = 4  # a training that was still improving is taken to need so many times its steps
NEARLY_ALL = 0.7  # a trial with this share of the rows gets all, which take little longer


class Models:
    """A family's models of loss, time and cost. Points are (k, d), in the family's `Coordinates`."""

    def __init__(self, coordinates: Coordinates) -> None:
        self._coordinates = coordinates
        self._time = SecondsModel()

    def fit(self, observations: list[Observation]) -> None:
        if len(observations) > MAX_OBSERVATIONS:
            older = sorted(observations[: -MAX_OBSERVATIONS // 2], key=lambda each: each.loss)
            observations = older[: MAX_OBSERVATIONS // 2] + observations[-MAX_OBSERVATIONS // 2 :]
        coordinates, self.observations = self._coordinates, list(observations)
        self.points = coordinates.encode([each.trial.params for each in observations])
        self.losses = np.array([each.loss for each in observations])
        self.costs = np.array([each.cost for each in observations])
        features, log_rows = coordinates.space.features(self.points), coordinates.log_rows(self.points)

        # Poor configurations gain nothing from more rows, so only those that set a record count.
        records = nondominated(np.column_stack([log_rows, self.losses]))
        prior = LOSS_SLOPE * max(-self.losses.min(), 0.3)
        self.loss_slope = min(ridge_slope(log_rows[records], self.losses[records], prior, weight=1), 0)
        expected = coordinates.log_time(self.points)
        self._time.fit(features, np.array([each.usual_seconds for each in observations]), expected)
        self._cost_slope = ridge_slope(expected, self.costs, 0.8, weight=3)

    def costs_at(self, point: Array) -> Array:
        """The logarithms (n,) of the trials' costs if they had had the fidelity of this point."""
        log_time, alike = self._coordinates.log_time, self._coordinates.at_fidelity_of(self.points, point)
        return np.asarray(self.costs + self._cost_slope * (log_time(alike) - log_time(self.points)))

    def seconds(self, points: Array) -> Array:
        coordinates = self._coordinates
        return self._time.predict(coordinates.space.features(points), coordinates.log_time(points))

    def rows_to_come(self, points: Array, seconds: float) -> Array:
        """The logarithm (k,) of the factor by which each point's rows can grow within this time."""
        spare = np.log(seconds / self.seconds(points)) / self._time.power
        return self._coordinates.log_rows_for(points, spare) - self._coordinates.log_rows(points)

    def within(self, points: Array, seconds: float, longer: float) -> Array:
        """The points at the highest fidelity that the time allows.

        They get as many rows as fit. With all rows, their steps may take up to `longer` times the usual time.
        """
        coordinates = self._coordinates
        seen = coordinates.log_rows(self.points).max()
        points = coordinates.with_log_rows(
            coordinates.longer(points, 0), np.minimum(coordinates.log_rows(points), seen)
        )
        for _ in range(2):  # since the time's model changes with the rows
            log_rows = coordinates.log_rows(points) + self.rows_to_come(points, seconds)
            log_rows = np.minimum(log_rows, seen + math.log(MAX_LEAP))
            has_all = log_rows > math.log(NEARLY_ALL * coordinates.all_rows)
            points = coordinates.with_log_rows(points, np.where(has_all, np.inf, log_rows))
        # On all rows a training goes on until it stalls, which may be long after the usual number of steps.
        best = self.observations[self.losses.argmin()]
        length = best.seconds / best.usual_seconds * (UNSTALLED if best.is_unfinished else 1)
        needed = self.seconds(points) * max(length, 1)
        return coordinates.longer(points, has_all * np.log((seconds / needed).clip(1, longer)))
