"""The objective: train on each fold, and stop validating once the model is clearly dominated."""

import math
import time
from typing import Any, NamedTuple

import numpy as np

from mbmo.arrays import Indices
from mbmo.space import Params
from mbmo.tasks.compiling import Warmer
from mbmo.tasks.costs import PREDICTED_ROWS, TRAINING_TIME
from mbmo.tasks.metrics import Score
from mbmo.tasks.pipeline import CostMeter
from mbmo.tasks.stages import Meter, staged_outputs, stages
from mbmo.tasks.task import Task, fit
from mbmo.tasks.testing import Thresholds, tested
from mbmo.tasks.trees import Staged
from mbmo.workers import LiveTrial

MAX_BYTES = 5e8  # of a trial's forests, after which they grow no further
MAX_TEST_FACTOR = 2.0  # on a trial's time so far
FIRST_ROWS, ROW_GROWTH = 1000, 4  # of the validation rows that are predicted at once
MIN_SAVING = 0.01  # seconds, for a question to the driver to be worth it
PATIENCE = 1.7  # times the step of the last progress
MIN_PROGRESS = 0.05  # standard errors


class Interim(NamedTuple):
    """A report that is no result. It asks whether to stop, because the model is clearly off the front."""

    values: dict[str, float] | None  # on the rows so far, or None for the steps that have been reported
    is_complete: bool  # only the test rows are left


class Evaluation:
    """A picklable objective for a `TaskStudy`."""

    waits_for_verdicts = True

    def __init__(self, task: Task, is_timed: bool = True) -> None:
        self._task, self._cost_meter, self._warmer = task, CostMeter(task), Warmer(task, ahead=is_timed)

    def prepare(self) -> None:
        self._warmer.prepare()

    def __call__(self, params: Params, trial: LiveTrial) -> dict[str, Any]:
        self._warmer.warm(params["solver"])
        is_staged = isinstance(self._task.estimator(params), Staged)
        return self._in_stages(params, trial) if is_staged else self._at_once(params, trial)

    def _at_once(self, params: Params, trial: LiveTrial) -> dict[str, Any]:
        task, meter, folds = self._task, Meter(), self._task.split.folds
        y, outputs, rows = task.split.validation_y, [], task.encoded(params)
        if whole := self._model_to_measure(params):
            fit(whole, *task.training_data(params, task.split.training))
        for fold in folds:
            model = task.estimator(params)
            meter.fit_seconds += fit(model, *task.training_data(params, fold.training))
            meter.models += 1
            whole = whole if len(folds) > 1 else model
            for piece in _pieces(fold.validation):
                X, began = rows.take(piece), time.process_time()
                outputs.append(task.problem.outputs(model, task.problem.predictions(model, X), params))
                meter.predict_seconds += time.process_time() - began
                meter.predicted_rows += len(piece)
                fits_left = len(folds) / meter.models - 1
                saving = fits_left * meter.fit_seconds + (len(y) - meter.predicted_rows) * meter.per_row
                is_complete = meter.predicted_rows == len(y)
                if is_complete or saving > max(MIN_SAVING, meter.fit_seconds / 2):
                    score = task.validate(np.concatenate(outputs))
                    values = self._values(params, score, meter, whole)
                    trial.report(0, Interim(values, is_complete))
                    if trial.should_stop():
                        return values
        return values | self._tested(params, meter, {None: score.threshold}, whole)

    def _in_stages(self, params: Params, trial: LiveTrial) -> dict[str, Any]:
        task, folds, rows = self._task, self._task.split.folds, self._task.encoded(params)
        thresholds: dict[int | None, float | None] = {}
        meter = Meter(len(folds), predicted_rows=len(task.split.validation_y))
        models = [task.estimator(params) for _ in folds]
        curves = [
            staged_outputs(task, params, model, rows.take(fold.validation), meter, fold.training)
            for model, fold in zip(models, folds, strict=True)
        ]
        if whole := self._model_to_measure(params):
            curves.append(
                staged_outputs(task, params, whole, rows.take(np.arange(1)), Meter(), task.split.training)
            )
        first, lowest, best_step, progress = models[0], math.inf, 0, 0
        whole = whole if len(folds) > 1 else first
        for step, *outputs in zip(stages(first.max_steps), *curves, strict=False):
            score = task.validate(np.concatenate(outputs[: len(folds)]))
            thresholds[step] = score.threshold
            trial.report(step, self._values(params, score, meter, whole), meter.fit_seconds / len(folds))
            if (loss := task.metric.loss(score.value)) < lowest:
                progress = step if loss < lowest - MIN_PROGRESS * score.standard_error else progress
                lowest, best_step = loss, step
            has_stalled = step >= max(first.min_steps, PATIENCE * progress)
            wants_rows = params.get("share", 1) < 1 and step >= first.usual_steps
            if has_stalled or wants_rows or len(folds) * first.nbytes > MAX_BYTES:
                trial.report(step, Interim(None, is_complete=True))
                if trial.should_stop():
                    return {}
                break
            if trial.should_stop():
                break
        return self._tested(
            params, meter, {s: t for s, t in thresholds.items() if s and s <= best_step}, whole
        )

    def _model_to_measure(self, params: Params) -> Any:
        """The size and the speed of a fold's model are not those of the one that would be saved."""
        task = self._task
        return task.estimator(params) if len(task.split.folds) > 1 and task.cost != TRAINING_TIME else None

    def _values(self, params: Params, score: Score, meter: Meter, whole: Any) -> dict[str, float]:
        times = {
            "seconds": meter.fit_seconds / meter.models,
            "predict_seconds": PREDICTED_ROWS * meter.per_row,
        }
        return (
            self._task.metric.reported(score)
            | times
            | self._cost_meter.measure(params, whole, score.threshold)
        )

    def _tested(self, params: Params, meter: Meter, thresholds: Thresholds, whole: Any) -> dict[str, Any]:
        """A test that would take far longer than the trial waits until the final front is known."""
        seconds = meter.per_row * len(self._task.split.test.y)
        is_quick = seconds <= MAX_TEST_FACTOR * (meter.fit_seconds + meter.predict_seconds) + MIN_SAVING
        return tested(self._task, params, thresholds, whole) if is_quick else {}


def _pieces(rows: Indices) -> list[Indices]:
    ends = FIRST_ROWS * ROW_GROWTH ** np.arange(10)
    return np.split(rows, ends[1.5 * ends < len(rows)])
