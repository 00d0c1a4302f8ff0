"""The pipeline that a trained learner is saved in, and its size and speed."""

import time
import timeit
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from mbmo.space import Params
from mbmo.tasks.costs import PREDICTED_ROWS, PREDICTION_TIME, PREPROCESSING, SIZE
from mbmo.tasks.ensembles.blend import Blend
from mbmo.tasks.model import RawRows, Thresholded, pickled
from mbmo.tasks.rows import EncodedRows
from mbmo.tasks.split import take
from mbmo.tasks.task import Task


def assembled(task: Task, params: Params, learner: Any, threshold: float | None = None) -> Pipeline:
    """Put a fitted learner behind its preprocessing, and make it predict the data's own labels."""
    assert task.problem.layout
    is_blend = isinstance(learner, Blend)  # whose members have their own encoders and scales
    last = learner if is_blend and task.is_regression else task.problem.decoding(learner, params)
    if threshold is not None and task.metric.positive is not None:
        # The threshold is for the output that the search saw, though an SVM may have been calibrated since.
        on_margin = not (is_blend or hasattr(task.estimator(params), "predict_proba"))
        last = Thresholded(last, task.metric.positive, threshold, on_margin)
    encoder = "passthrough" if is_blend else task.encoded(params).encoder
    return Pipeline([("rows", RawRows(task.problem.layout)), ("preprocessing", encoder), ("learner", last)])


class CostMeter:
    """Measures the size or the prediction time of a whole model, if that is the task's cost."""

    def __init__(self, task: Task) -> None:
        self._task = task
        # The preprocessing is timed once, and its first step for all workers, so that its noise ranks no trials.
        self._encoding_seconds: dict[EncodedRows, float] = {}
        self._converting_seconds, layout = 0.0, task.problem.layout
        if task.cost == PREDICTION_TIME and layout and task.problem.sample is not None:
            raw = _rows_to_time(task.problem.sample)
            self._converting_seconds = _seconds(lambda: layout.transform(raw), repeats=5)

    def measure(self, params: Params, learner: Any, threshold: float | None = None) -> dict[str, float]:
        task = self._task
        if task.cost not in (SIZE, PREDICTION_TIME):
            return {}
        model = assembled(task, params, learner, threshold)
        if task.cost == SIZE:
            return {SIZE.name: float(len(pickled(model))), PREPROCESSING: float(len(pickled(model[:-1])))}
        encoded = task.encoded(params)
        if encoded not in self._encoding_seconds:
            converted = _rows_to_time(task.split.X)
            self._encoding_seconds[encoded] = _seconds(
                lambda: encoded.encoder.transform(converted), repeats=5
            )
        # In one call, since small folds and stages add up its overhead.
        X = encoded.take(np.resize(task.split.folds[0].validation, PREDICTED_ROWS))
        own = _seconds(lambda: model[-1].predict(X), repeats=2)
        preprocessing = self._converting_seconds + self._encoding_seconds[encoded]
        return {PREDICTION_TIME.name: preprocessing + own, PREPROCESSING: preprocessing}


def _rows_to_time(X: Any) -> Any:
    return take(X, np.arange(PREDICTED_ROWS) % X.shape[0])


def _seconds(call: Callable[[], Any], repeats: int) -> float:
    return max(min(timeit.repeat(call, timer=time.process_time, repeat=repeats, number=1)), 1e-7)
