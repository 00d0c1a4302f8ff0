"""The objective of a task: it cross-validates a configuration, and tests it unless the study finds it beaten."""

import math
import pickle
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from mbmo.arrays import Array, Indices
from mbmo.errors import require
from mbmo.files import write_whole
from mbmo.space import Params
from mbmo.tasks.compiling import Warmer
from mbmo.tasks.costs import PREDICTED_ROWS, TRAINING_TIME
from mbmo.tasks.cross_validation import Report, cross_validate
from mbmo.tasks.ensembles.library import Predictions
from mbmo.tasks.folder import CHECKPOINTS, COMPLETE, PAUSES, PREDICTIONS
from mbmo.tasks.learners import LEARNERS
from mbmo.tasks.metrics import THRESHOLD, Score
from mbmo.tasks.pipeline import CostMeter
from mbmo.tasks.split import Fold
from mbmo.tasks.stages import Growth, Meter, growth_of, staged_outputs
from mbmo.tasks.task import Task, fit
from mbmo.tasks.testing import outputs_on_test_rows, tested_in_stages
from mbmo.workers import LiveTrial

MAX_BYTES = 5e8  # of a trial's forests, after which they grow no further
MAX_TEST_FACTOR = 2.0  # a test may take so many times the trial's time so far, or else it is put off
FIRST_ROWS = 1000  # validation rows that are predicted before the first report
ROW_GROWTH = 4  # the factor on these rows from one report to the next
MIN_SAVING = 0.01  # seconds that stopping must save, for a question to the driver to be worth it
PATIENCE = 1.7  # a training has stalled at so many times the step of its last progress
MIN_PROGRESS = 0.05  # the least gain that counts as progress, in standard errors
SO_FAR = "_so_far"  # ends an objective's name in a report on some validation rows, which is no result


@dataclass
class Checkpoint:
    """The state of a training in stages: a model for each fold, then any further one whose cost is measured."""

    growths: list[Growth]
    meter: Meter
    scores: dict[int, Score] = field(default_factory=dict)  # by step
    pauses: list[int] = field(default_factory=list)
    # The predictions of the step with the lowest squared error, which is less luck than a count of mistakes.
    kept: Predictions | None = None
    squared_error: float = math.inf


class Evaluation:
    """A picklable objective. The step of a report counts trees or epochs, or else the rows validated so far.

    Predictions and paused trials go to the results `folder`. A worker that misses a checkpoint trains again.
    """

    waits_for_verdicts = True

    def __init__(self, task: Task, folder: Path, is_timed: bool = True) -> None:
        self._task, self._cost_meter, self._folder = task, CostMeter(task), folder
        self._warmer = Warmer(task, ahead=is_timed)
        # The size and the speed of a fold's model are not those of the one that would be saved.
        self._measures_another = len(task.split.folds) > 1 and task.cost != TRAINING_TIME

    def prepare(self) -> None:
        self._warmer.prepare()

    def __call__(self, params: Params, trial: LiveTrial) -> dict[str, Any]:
        require(params["solver"] in LEARNERS, "a trial's solver", "a single learner", params["solver"])
        self._warmer.warm(params["solver"])
        return (self._in_stages if LEARNERS[params["solver"]].steps else self._at_once)(params, trial)

    def _at_once(self, params: Params, trial: LiveTrial) -> dict[str, Any]:
        task, meter, folds = self._task, Meter(), self._task.split.folds
        whole = task.estimator(params) if len(folds) == 1 or self._measures_another else None
        if self._measures_another:
            fit(whole, *task.training_data(params, task.split.training))
        values: dict[str, Any] = {}

        def outputs(fold: Fold) -> Iterator[Array]:
            model = whole if len(folds) == 1 else task.estimator(params)
            meter.fit_seconds += fit(model, *task.training_data(params, fold.training))
            meter.models += 1
            for piece in _pieces(fold.validation):
                X, began = task.encoded(params, fold.training).take(piece), time.process_time()
                predictions = task.problem.predictions(model, X)
                meter.predict_seconds += time.process_time() - began
                meter.predicted_rows += len(piece)
                yield task.problem.outputs(model, predictions, params)

        def summarise(pieces: Sequence[Array]) -> Report | None:
            rows_left = len(task.split.validation_y) - meter.predicted_rows
            fits_left = len(folds) / meter.models - 1
            saving = fits_left * meter.fit_seconds + rows_left * meter.per_row
            if rows_left and saving <= max(MIN_SAVING, meter.fit_seconds / 2):
                return None
            values.update(self._values(params, task.validate(np.concatenate(pieces)), meter, whole))
            reported = {name + SO_FAR * (name in task.objectives): v for name, v in values.items()}
            reported |= {} if rows_left else {COMPLETE: True}
            return Report(meter.predicted_rows, reported, meter.per_model)

        pieces, is_beaten = cross_validate([*map(outputs, folds)], False, summarise, trial)
        kept = Predictions(None, np.concatenate(pieces))
        if not is_beaten and self._is_quick_to_test(meter):
            kept.test = outputs_on_test_rows(task, params, whole)
            values[task.metric.test_name] = task.test(kept.test, values.get(THRESHOLD))
        if len(kept.validation) == len(task.split.validation_y):
            kept.save(self._folder / PREDICTIONS, trial.number)
        return values

    def _in_stages(self, params: Params, trial: LiveTrial) -> dict[str, Any]:
        task, folds = self._task, self._task.split.folds
        path = self._folder / CHECKPOINTS / f"{trial.number}.pickle"
        if self._measures_another:
            folds = [*folds, Fold(task.split.training, np.arange(1))]
        if trial.resume_step and path.is_file():
            state: Checkpoint = pickle.loads(path.read_bytes())
            state.pauses.append(max(state.scores))
        else:
            meter = Meter(len(task.split.folds), predicted_rows=len(task.split.validation_y))
            state = Checkpoint([growth_of(task, params) for _ in folds], meter)
        meter, scores, last = state.meter, state.scores, state.growths[-1]
        meters = [meter] * meter.models + [Meter()]
        curves = [
            staged_outputs(task, params, growth, task.encoded(params, rows).take(validation), own, rows)
            for growth, (rows, validation), own in zip(state.growths, folds, meters, strict=False)
        ]

        def summarise(outputs: Sequence[Array]) -> Report:
            validated = np.concatenate(outputs[: meter.models])
            score = scores[last.step] = task.validate(validated)
            if (squared_error := np.square(task.residuals(validated)).sum()) < state.squared_error:
                state.kept, state.squared_error = Predictions(last.step, validated), squared_error
            is_complete = self._is_complete(params, state)
            values: dict[str, Any] = self._values(params, score, meter, last.model)
            values |= {name: mark for name, mark in ((COMPLETE, is_complete), (PAUSES, state.pauses)) if mark}
            return Report(last.step, values, meter.per_model, is_complete)

        _, is_stopped = cross_validate(curves, True, summarise, trial)
        is_complete = self._is_complete(params, state)
        if not is_complete and trial.resumable and task.can_pause(params):
            for growth in state.growths:
                growth.pause()
            write_whole(path, pickle.dumps(state))
        is_tested = not (is_complete and is_stopped) and self._is_quick_to_test(meter)
        extras = self._tested(params, state) if is_tested else {}
        if state.kept:
            state.kept.save(self._folder / PREDICTIONS, trial.number)
        return extras

    def _tested(self, params: Params, state: Checkpoint) -> dict[str, Any]:
        """The extras with the test scores up to the best step. The kept predictions get their test outputs."""
        task, scores, growth, kept = self._task, state.scores, state.growths[-1], state.kept
        best_step = min(scores, key=lambda step: task.metric.loss(scores[step].value))
        steps = [step for step in scores if step <= max(best_step, (kept and kept.step) or 0)]
        if len(task.split.folds) > 1 and not self._measures_another:
            growth = growth_of(task, params, state.pauses)
        return tested_in_stages(task, params, {step: scores[step].threshold for step in steps}, growth, kept)

    def _is_complete(self, params: Params, state: Checkpoint) -> bool:
        """Whether the training has stalled, is too large, or would gain more from rows than from steps."""
        first, lowest, progress = state.growths[0], math.inf, 0
        for step, score in state.scores.items():
            loss = self._task.metric.loss(score.value)
            progress = step if loss < lowest - MIN_PROGRESS * score.standard_error else progress
            lowest = min(loss, lowest)
        last_step = min(first.usual_steps if params.get("share", 1) < 1 else math.inf, first.max_steps)
        is_large = len(state.growths) * getattr(first.model, "nbytes", 0) > MAX_BYTES
        return is_large or first.step >= min(max(first.min_steps, PATIENCE * progress), last_step)

    def _values(self, params: Params, score: Score, meter: Meter, whole: Any) -> dict[str, float]:
        times = {"seconds": meter.per_model, "predict_seconds": PREDICTED_ROWS * meter.per_row}
        cost = self._cost_meter.measure(params, whole, score.threshold)
        return self._task.metric.reported(score) | times | cost

    def _is_quick_to_test(self, meter: Meter) -> bool:
        """Whether to test now. A test that takes far longer than the trial waits for the final front."""
        seconds = meter.per_row * len(self._task.split.test.y)
        return seconds <= MAX_TEST_FACTOR * (meter.fit_seconds + meter.predict_seconds) + MIN_SAVING


def _pieces(rows: Indices) -> list[Indices]:
    ends = FIRST_ROWS * ROW_GROWTH ** np.arange(10)
    return np.split(rows, ends[1.5 * ends < len(rows)])
