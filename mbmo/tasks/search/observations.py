"""What the models learn from a trial."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from mbmo.tasks.costs import PREDICTED_ROWS, TRAINING_TIME
from mbmo.tasks.folder import COMPLETE
from mbmo.tasks.stages import growth_of
from mbmo.tasks.task import Task
from mbmo.trials import Trial

MIN_LOSS = 0.002  # of the baseline's, added to every loss, so that none has an infinite logarithm
MIN_SECONDS = 0.002  # added to every trial's time
STILL_TO_COME = 0.5  # of what the second half of its steps has gained, for a training that was cut short
TIMEOUT_FACTOR = 1.5  # a trial that timed out is taken to need so many times its limit


class Observation(NamedTuple):
    trial: Trial
    loss: float  # the logarithm of its share of the baseline's, at most 0
    cost: float  # the logarithm of the second objective
    seconds: float  # to train and validate it on all folds
    usual_seconds: float  # the same for the usual number of steps, or until it stalls
    was_cut_short: bool = False
    noise: float = 0.0  # the standard error of `loss`

    @property
    def is_unfinished(self) -> bool:
        """Whether it was still improving when its time was up, or when it reached the usual steps on few rows."""
        trial = self.trial
        is_improving = trial.curve is not None and trial.step == trial.curve.steps[-1]
        return is_improving and (self.was_cut_short or trial.params.get("share", 1) < 1)


class Observer:
    def __init__(self, task: Task) -> None:
        self._task = task
        self.baseline = task.metric.loss(task.baseline()[1].value) or 1.0

    def relative(self, values: dict[str, float]) -> tuple[float, float]:
        """A result's loss as a share of the baseline's, and its cost's logarithm."""
        metric, cost = self._task.metric, self._task.cost
        loss = metric.loss(values[metric.name]) / self.baseline
        return MIN_LOSS + max(loss, 0), math.log(max(values[cost.name], 1e-9))

    def seconds(self, reported: dict[str, float]) -> float:
        split = self._task.split
        predicting = reported.get("predict_seconds", 0) * len(split.validation_y) / PREDICTED_ROWS
        return MIN_SECONDS + len(split.folds) * reported["seconds"] + predicting

    def observe(self, trial: Trial, others: Iterable[Observation]) -> Observation:
        """The observation of an ended trial.

        A trial without a result counts as no better than the baseline. Its cost is its time if that is the
        objective, and else the highest among the `others`.
        """
        if not trial.values:
            seconds = max(trial.duration or 0, TIMEOUT_FACTOR * (trial.time_limit or 0), MIN_SECONDS)
            cost = max((other.cost for other in others), default=0)
            cost = math.log(seconds) if self._task.cost == TRAINING_TIME else cost
            return Observation(trial, 0, cost, seconds, seconds)
        loss, cost = self.relative(trial.values)
        log_loss = min(math.log(loss), 0)
        noise = (trial.standard_error(self._task.metric.name) or 0) / self.baseline / loss
        if trial.step is None or not (curve := trial.curve):
            seconds = self.seconds(trial.values | trial.extras)
            return Observation(trial, log_loss, cost, seconds, seconds, noise=noise)
        seconds, was_cut_short = (
            self.seconds(curve.report(-1)),
            trial.stopped and COMPLETE not in curve.report(-1),
        )
        share = growth_of(self._task, trial.params).usual_steps / curve.steps[-1]
        if was_cut_short:
            half = int(np.searchsorted(curve.steps, curve.steps[-1] / 2))
            earlier = min(self.relative(curve.report(row))[0] for row in range(half + 1))
            log_loss -= STILL_TO_COME * math.log(earlier / loss)
        usual_seconds = seconds * (share if was_cut_short else min(share, 1))
        return Observation(trial, log_loss, cost, seconds, usual_seconds, was_cut_short, noise)
