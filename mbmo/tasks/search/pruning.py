"""When a task's trial ends early: because it is out of time, or because its model is clearly dominated."""

import math
from typing import Any

from mbmo.search import Budgets
from mbmo.study import Study
from mbmo.study.pruner import Pruner
from mbmo.tasks.evaluation import MAX_TEST_FACTOR, Interim
from mbmo.tasks.stages import next_stage
from mbmo.tasks.task import Task
from mbmo.trials import Outcome, State, Trial
from mbmo.trials.curve import Curve

SPARE = 0.9  # of the time until a trial would be killed, that it plans to use
OVERRUN = 1.6  # of the time that a trial is meant to take, after which its training is ended
TIMEOUT_FACTOR, TIMEOUT_SECONDS = 4.0, 2.0  # on that time, after which it is killed
CLEARLY_WORSE = 2.5  # standard errors
CLEARLY_SLOWER = 1.5  # times as slow: more than the noise of a time


class TaskPruner(Pruner):
    def __init__(self, study: Study, task: Task) -> None:
        self._study, self._task = study, task
        self.allowances: dict[int, float] = {}  # the seconds that running trials are meant to take, by number
        self.limits_each_trial = False  # whether one that takes far longer is killed
        self._interims: dict[int, Interim] = {}
        self._cut_short: set[int] = set()
        self._deadline = self._time_limit = math.inf

    def keep_to(self, budgets: Budgets) -> None:
        self._deadline = self._study.clock + (budgets.seconds_left or math.inf)
        self._time_limit = budgets.time_limit or math.inf

    def time_limit(self, trial: Trial) -> float | None:
        allowance = self.allowances.get(trial.number) if self.limits_each_trial else None
        return allowance and round(TIMEOUT_FACTOR * allowance + TIMEOUT_SECONDS, 2)

    def intercept(self, trial: Trial, values: Any) -> bool:
        if is_interim := isinstance(values, Interim):
            self._interims[trial.number] = values
        return is_interim

    def should_stop(self, trial: Trial) -> bool:
        if interim := self._interims.pop(trial.number, None):
            return self._is_beaten(trial, interim)
        if trial.curve and self._is_out_of_time(trial, trial.curve):
            self._cut_short.add(trial.number)
        return trial.number in self._cut_short

    def has_stopped(self, trial: Trial, outcome: Outcome) -> bool:
        return trial.number in self._cut_short or outcome.state == State.TIMEOUT

    def conclude(self, trial: Trial, outcome: Outcome) -> Outcome:
        self.allowances.pop(trial.number, None)
        return outcome

    def _is_out_of_time(self, trial: Trial, curve: Curve) -> bool:
        """Whether the next stage would overrun the trial's time, or leave none for the test rows."""
        split, last, growth = (
            self._task.split,
            curve.report(-1),
            next_stage(curve.steps[-1]) / curve.steps[-1],
        )
        # Counted from the first report, since the trial may have waited for its worker to start.
        elapsed = self._study.clock - curve.times[0] + curve.seconds[0] * len(split.folds)
        testing = min(self._task.test_seconds(last["predict_seconds"]), MAX_TEST_FACTOR * elapsed)
        if len(split.folds) > 1:  # the model that is tested has yet to be trained
            testing += last["seconds"] * self._task.rows / len(split.folds[0].training)
        limit = min(
            self._time_limit, self.time_limit(trial) or math.inf, self._deadline - self._study.clock + elapsed
        )
        overruns = growth * elapsed > OVERRUN * self.allowances.get(trial.number, math.inf)
        return (overruns and len(curve) > 2) or growth * (elapsed + testing) > SPARE * limit

    def _is_beaten(self, trial: Trial, interim: Interim) -> bool:
        front, metric, cost = self._study.front, self._task.metric, self._task.cost
        if interim.values is None:
            return all(entry.number != trial.number for entry in front)
        margin = 0 if interim.is_complete else CLEARLY_WORSE * interim.values[f"{metric.name}_se"]
        loss, own_cost = metric.loss(interim.values[metric.name]) - margin, interim.values[cost.name]
        return any(
            metric.loss(rival.values[metric.name]) < loss
            and CLEARLY_SLOWER * rival.values[cost.name] < own_cost
            for rival in front
        )
