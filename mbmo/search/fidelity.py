"""Results at several fidelities. The step of a learning curve is one more coordinate of a point."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from mbmo.arrays import Array, Indices
from mbmo.errors import is_number
from mbmo.space import Integer, Space
from mbmo.surrogates import GaussianProcess
from mbmo.trials import Goals, State, Trial, Trials
from mbmo.trials.curve import Curve
from mbmo.trials.steps import smoothed_table

LEVELS = (0, 0.35, 0.7)  # coordinates of the steps at which the models see every curve that gets so far
MIN_SPACING = 0.12  # between the coordinates of two steps of a curve, for both to be worth a row
MAX_FRONT_STEPS = 200  # the most steps of curves that are added because they are on the front
RUNGS = (1 / 27, 1 / 9, 1 / 3, 1)  # of a fidelity parameter's top, as in Hyperband (Li et al., 2018)
MAX_KNOWN = 50  # results from which to predict what a running trial has yet to return
STALE = 1.01  # the factor by which a running curve grows before it is summarised again


@dataclass(frozen=True)
class ObservedResult:
    """A result, as the models learn from it."""

    number: int
    values: dict[str, float]  # of the objectives and constraints
    step: int | None = None
    seconds: float | None = None
    is_modelled: bool = True  # if not, it is only there because it is on the front


@dataclass(frozen=True)
class Steps:
    """The range of steps from the first reported to the last of a whole training, on a log scale."""

    first: int
    last: int
    parameter: Integer
    space: Space  # the study's parameters, followed by `parameter`

    @classmethod
    def of(cls, space: Space, first: int, last: int) -> Self:
        parameter = Integer(first + (first == 0), last + (first == 0), log=True, fidelity=True)
        name = "step" + "_" * max(map(len, space.parameters))  # unlike any other
        return cls(first, last, parameter, Space(space.parameters | {name: parameter}))

    def encode(self, steps: int | Indices | Array) -> Array:
        return self.parameter.encode(np.asarray(steps, dtype=float) + (self.first == 0))

    def decode(self, unit: float) -> int:
        return int(self.parameter.decode(unit)) - (self.first == 0)


class Rungs:
    """The values at which the search tries a space's fidelity parameters, which rise together."""

    def __init__(self, space: Space) -> None:
        self._space, self._units = space, np.zeros((len(RUNGS), space.dimension))
        for j, parameter in enumerate(space.parameters.values()):
            if parameter.fidelity:
                units = np.unique(parameter.snap(np.linspace(0, 1, 1001)))
                values = parameter.decode_all(units)
                # Choices that are no sizes, or that fall, count by their position.
                are_sizes = all(map(is_number, values)) and 0 <= values[0] < values[-1]
                work = np.array(values if are_sizes else np.arange(1, len(values) + 1), dtype=float)
                self._units[:, j] = units[abs(work / work[-1] - np.reshape(RUNGS, (-1, 1))).argmin(axis=1)]

    def at(self, points: Array, rung: int) -> Array:
        return self._space.snap(np.where(self._space.fidelities, self._units[rung], points))

    def of(self, points: Array) -> Indices:
        """The rung (k,) nearest to each point: the highest, if several have the same values."""
        gaps = abs(points[:, None] - self._units[::-1])[..., self._space.fidelities].sum(axis=2)
        return np.asarray(len(RUNGS) - 1 - gaps.argmin(axis=1))


class Fidelities:
    """Turns a study's trials and learning curves into the results that models learn from."""

    def __init__(self, view: Trials, max_steps: int | None) -> None:
        self._view, self.max_steps = view, max_steps
        self._steps: Steps | None = None
        # By objective: the number of results that its model was fitted to, and that model.
        self._predictors: dict[str, tuple[int, GaussianProcess]] = {}
        # By trial: its curve's revision and its state when it was summed up, and that summary.
        self._summaries: dict[int, tuple[int, State, list[ObservedResult]]] = {}

    def steps(self) -> Steps | None:
        """The range of steps, or None if there is only one. Without `max_steps`, the longest curve ends it."""
        trials = self._view.trials if self._view.has_reports else []
        if not (curves := [trial.curve for trial in trials if trial.curve and trial.state != State.FAILED]):
            return None
        first = min(curve.steps[0] for curve in curves)
        last = self.max_steps or max(curve.steps[-1] for curve in curves)
        if last > first and (not self._steps or (self._steps.first, self._steps.last) != (first, last)):
            self._steps = Steps.of(self._view.space, first, last)
            self._summaries.clear()
        return self._steps if last > first else None

    def observations(self, steps: Steps | None) -> list[ObservedResult]:
        """The results in the trials' order. A curve gives only a few, however long it is."""
        view = self._view
        if not steps:
            return [self._whole(trial) for trial in view.ok]
        found = []
        for trial in view.trials:
            if trial.curve and trial.curve.reported(view.goals) and trial.state != State.FAILED:
                found += self._calibrated(self._summary(trial, trial.curve, steps), trial)
            elif trial.state == State.OK:
                found.append(self._whole(trial))
        front = view.best_steps(now=True, max_count=MAX_FRONT_STEPS)
        return found + [replace(self._whole(trial), step=trial.step, is_modelled=False) for trial in front]

    def unreported(self, trial: Trial) -> dict[str, float]:
        """The values that a trial only returns at its end. Until then, they are predicted from the others'."""
        assert trial.curve
        curve, goals = trial.curve, self._view.goals
        known = {
            name: value for name in curve.returned for value in curve.columns[name] if math.isfinite(value)
        }
        missing = [
            name for name in goals.names if name not in curve.columns or name in curve.returned - known.keys()
        ]
        return known | {name: self._predicted(name, trial) for name in missing}

    def _predicted(self, name: str, trial: Trial) -> float:
        view, space = self._view, self._view.space
        known = [
            t for t in view.trials if t.curve and name in t.curve.returned and t.curve.is_finite(-1, [name])
        ]
        if not known:
            return math.nan
        features = space.features(
            space.encode([view.configurations[t.number] for t in [trial, *known[-MAX_KNOWN:]]])
        )
        count, model = self._predictors.get(name, (0, GaussianProcess()))
        if count != len(known):
            model.fit(
                features[1:], np.array([t.curve.columns[name][-1] for t in known[-MAX_KNOWN:] if t.curve])
            )
            self._predictors[name] = len(known), model
        values = [t.curve.columns[name][-1] for t in known if t.curve]
        return float(np.clip(model.distribution(features[:1]).quantile(0)[0], min(values), max(values)))

    def _whole(self, trial: Trial) -> ObservedResult:
        constrained = {name: trial.extras[name] for name in self._view.goals.constraints}
        return ObservedResult(trial.number, trial.values | constrained, seconds=trial.duration)

    def _summary(self, trial: Trial, curve: Curve, steps: Steps) -> list[ObservedResult]:
        """A curve's results at its end, at the step that it was proposed for, and at the `LEVELS`."""
        revision, state, summary = self._summaries.get(trial.number, (0, None, []))
        is_fresh = curve.revision < (STALE * revision if state == State.RUNNING else revision + 1)
        if state == trial.state and is_fresh:
            return summary
        goals = self._view.goals
        table, rows = _worth(curve, goals, self._view.partial_results, self.unreported(trial))
        if len(rows):
            units = steps.encode(np.array(curve.steps)[rows])
            levels = np.searchsorted(units, [level for level in LEVELS if level <= units[-1]])
            planned = np.searchsorted(units, steps.encode(trial.plan.get("step", 0)) - 1e-9)
            spaced = levels[units[levels] < units[-1] - MIN_SPACING]
            rows = rows[np.unique([*spaced, min(planned, len(units) - 1), len(units) - 1])]
        summary = [
            ObservedResult(
                trial.number,
                dict(zip(goals.names, values, strict=True)),
                curve.steps[row],
                curve.seconds[row],
            )
            for row, values in zip(rows, table[rows].tolist(), strict=True)
        ]
        # A training that ends by itself, as after its own number of rounds, has nothing more to offer.
        ended_early = steps.encode(curve.steps[-1]) < steps.encode(steps.last) - MIN_SPACING / 2
        if summary and trial.state == State.OK and not trial.stopped:
            final = summary[-1].values | ({} if self._view.partial_results else trial.values)
            summary[len(summary) - (not ended_early) :] = [
                replace(summary[-1], step=steps.last, values=final)
            ]
        self._summaries[trial.number] = curve.revision, trial.state, summary
        return summary

    def _calibrated(self, summary: list[ObservedResult], trial: Trial) -> list[ObservedResult]:
        measurements = self._view.measurements
        if not measurements.speed_factors:
            return summary
        return [
            replace(o, values=measurements.calibrated(o.values, trial.host, trial.worker)) for o in summary
        ]


def _worth(
    curve: Curve, goals: Goals, partial_results: bool, unreported: dict[str, float]
) -> tuple[Array, Indices]:
    """What a training is worth at each report (n, len(goals.names)), and the rows where that is known.

    If its steps are results and it reports one objective besides the cost, that is its best value so far. What
    it only returns is taken to hold for all steps.
    """
    table = smoothed_table(curve, goals)
    reported = curve.reported(goals)
    if partial_results and len(reported) == 1 and not goals.constraints:
        j, sign = goals.names.index(reported[0]), goals.objectives[reported[0]].sign
        table[:, j] = sign * np.fmin.accumulate(sign * table[:, j])
    for name, value in unreported.items():
        table[:, goals.names.index(name)] = value
    return table, np.flatnonzero(goals.judge(table)[1])
