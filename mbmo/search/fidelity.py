"""Learning curves as results at several fidelities: the step is one more coordinate of a point."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from mbmo.arrays import Array, Indices
from mbmo.space import Integer, Space
from mbmo.trials import Goals, State, Trial, Trials
from mbmo.trials.curve import Curve

LEVELS = (0, 0.35, 0.7)  # coordinates of the steps at which the models see every curve that gets so far
MIN_SPACING = 0.12  # between the coordinates of two steps of a curve, for both to be worth a row
MAX_FRONT_STEPS = 200
STALE = 1.01  # the growth of a running curve after which it is summed up again


@dataclass(frozen=True)
class Observation:
    """A result, as the models learn from it."""

    number: int
    values: dict[str, float]  # of the objectives and constraints
    step: int | None = None
    seconds: float | None = None
    is_modelled: bool = True  # or else it is only there because it is on the front


@dataclass(frozen=True)
class Steps:
    """From the first step that was reported to the last of a whole training, on a log scale."""

    first: int
    last: int
    parameter: Integer
    space: Space  # the study's parameters, and then that one

    @classmethod
    def of(cls, space: Space, first: int, last: int) -> Self:
        parameter = Integer(first + (first == 0), last + (first == 0), log=True)
        name = "step" + "_" * max(map(len, space.parameters))  # unlike any other
        return cls(first, last, parameter, Space(space.parameters | {name: parameter}))

    def encode(self, steps: int | Indices) -> Array:
        return self.parameter.encode(np.asarray(steps, dtype=float) + (self.first == 0))

    def decode(self, unit: float) -> int:
        return int(self.parameter.decode(unit)) - (self.first == 0)


class Fidelities:
    def __init__(self, view: Trials, max_steps: int | None) -> None:
        self._view, self.max_steps = view, max_steps
        self._steps: Steps | None = None
        self._summaries: dict[
            int, tuple[int, State, list[Observation]]
        ] = {}  # with the length and state then

    def steps(self) -> Steps | None:
        """None while there is only one step. Without `max_steps`, the longest curve is a whole one."""
        trials = self._view.trials if self._view.has_reports else []
        if not (curves := [trial.curve for trial in trials if trial.curve and trial.state != State.FAILED]):
            return None
        first = min(curve.steps[0] for curve in curves)
        last = self.max_steps or max(curve.steps[-1] for curve in curves)
        if last > first and (not self._steps or (self._steps.first, self._steps.last) != (first, last)):
            self._steps = Steps.of(self._view.space, first, last)
            self._summaries.clear()
        return self._steps if last > first else None

    def observations(self, steps: Steps | None) -> list[Observation]:
        """In the trials' order. However long a curve is, it gives a few."""
        view = self._view
        if not steps:
            return [self._whole(trial) for trial in view.ok]
        found = []
        for trial in view.trials:
            if trial.curve and trial.state != State.FAILED:
                found += self._calibrated(self._summary(trial, trial.curve, steps), trial)
            elif trial.state == State.OK:
                found.append(self._whole(trial))
        front = view.best_steps(now=True, max_count=MAX_FRONT_STEPS)
        return found + [replace(self._whole(trial), step=trial.step, is_modelled=False) for trial in front]

    def _whole(self, trial: Trial) -> Observation:
        constrained = {name: trial.extras[name] for name in self._view.goals.constraints}
        return Observation(trial.number, trial.values | constrained, seconds=trial.duration)

    def _summary(self, trial: Trial, curve: Curve, steps: Steps) -> list[Observation]:
        """A curve at its end, at the step that it was proposed for, and at the `LEVELS`."""
        length, state, summary = self._summaries.get(trial.number, (0, None, []))
        if state == trial.state and len(curve) < STALE * length:
            return summary
        goals = self._view.goals
        table, rows = _best_so_far(curve, goals)
        if len(rows):
            units = steps.encode(np.array(curve.steps)[rows])
            levels = np.searchsorted(units, [level for level in LEVELS if level <= units[-1]])
            planned = np.searchsorted(units, steps.encode(trial.plan.get("step", 0)) - 1e-9)
            spaced = levels[units[levels] < units[-1] - MIN_SPACING]
            rows = rows[np.unique([*spaced, min(planned, len(units) - 1), len(units) - 1])]
        summary = [
            Observation(
                trial.number,
                dict(zip(goals.names, values, strict=True)),
                curve.steps[row],
                curve.seconds[row],
            )
            for row, values in zip(rows, table[rows].tolist(), strict=True)
        ]
        # A training that ends by itself, as after its own number of rounds, has nothing more to offer.
        ended_early = steps.encode(curve.steps[-1]) < steps.encode(steps.last) - MIN_SPACING / 2
        if summary and trial.state == State.OK and not trial.stopped and ended_early:
            summary.append(replace(summary[-1], step=steps.last))
        self._summaries[trial.number] = len(curve), trial.state, summary
        return summary

    def _calibrated(self, summary: list[Observation], trial: Trial) -> list[Observation]:
        measurements = self._view.measurements
        if not measurements.speed_factors:
            return summary
        return [
            replace(o, values=measurements.calibrated(o.values, trial.host, trial.worker)) for o in summary
        ]


def _best_so_far(curve: Curve, goals: Goals) -> tuple[Array, Indices]:
    """What a training is worth at each report (n, len(goals.names)), and the rows where that is known.

    With one objective besides the cost, that is its best value so far, which is also less noisy than the newest.
    """
    table = curve.table(goals.names)
    losses, usable, _ = goals.judge(table)
    others = [(j, o.sign) for j, o in enumerate(goals.objectives.values()) if not o.cost]
    if len(others) == 1 and not goals.constraints:
        ((j, sign),) = others
        table[:, j] = sign * np.fmin.accumulate(np.where(usable, losses[:, j], np.nan))
        usable = goals.judge(table)[1]
    return table, np.flatnonzero(usable)
