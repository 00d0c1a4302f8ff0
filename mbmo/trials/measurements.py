"""From what workers measured to a trial's values: repeats are averaged, and costs corrected for speed."""

import math
import statistics
from typing import NamedTuple

from mbmo.trials.goals import Goals
from mbmo.trials.trial import Trial


class Measurement(NamedTuple):
    values: dict[str, float]
    host: str
    worker: str


class Measurements:
    def __init__(self, goals: Goals) -> None:
        self._goals = goals
        self.raw: dict[int, list[Measurement]] = {}  # by trial number
        self.places: set[str] = set()  # the hosts and workers that have measured anything
        self.speed_factors: dict[str, float] = {}  # by worker or host: its seconds for one of the study's

    def speed_factor(self, host: str, worker: str) -> float:
        return self.speed_factors.get(worker) or self.speed_factors.get(host, 1.0)

    def add(self, trial: Trial, measurement: Measurement) -> None:
        raw = self.raw.setdefault(trial.number, [])
        raw.append(measurement)
        self.places.update((measurement.host, measurement.worker))
        if len(raw) > 1 or self.speed_factors:
            self._estimate(trial)

    def set_speed_factor(self, place: str, factor: float, trials: list[Trial]) -> None:
        self.speed_factors[place] = factor
        for number, raw in self.raw.items():
            if any(place in (measurement.host, measurement.worker) for measurement in raw):
                self._estimate(trials[number])

    def _estimate(self, trial: Trial) -> None:
        first, *trial.repeats = (self.calibrated(*each) for each in self.raw[trial.number])
        trial.values = dict(first)
        if trial.repeats:
            for name, objective in self._goals.objectives.items():
                values = [measured[name] for measured in (first, *trial.repeats)]
                trial.values[name], trial.standard_errors[name] = _mean_and_error(values, objective.log)

    def calibrated(self, values: dict[str, float], host: str, worker: str) -> dict[str, float]:
        cost = self._goals.cost
        return values | {cost: values[cost] / self.speed_factor(host, worker)} if cost else values


def _mean_and_error(values: list[float], log: bool) -> tuple[float, float]:
    """The mean, which is geometric on a log scale, and its standard error. Equal values give that very value."""
    if log and 0 < min(values) < max(values):
        mean, error = _mean_and_error([math.log(value) for value in values], log=False)
        return math.exp(mean), math.exp(mean) * error
    return statistics.mean(values), statistics.stdev(values) / math.sqrt(len(values))
