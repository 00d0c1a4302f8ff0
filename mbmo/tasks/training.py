"""Training a trial's configuration for use: on the rows that it was measured on, or on more."""

import copy
import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from mbmo.arrays import Array
from mbmo.tasks.compiling import warm_up
from mbmo.tasks.ensembles.blend import BlendClassifier, BlendRegressor, Fitted
from mbmo.tasks.ensembles.members import Member, is_ensemble, members_of
from mbmo.tasks.folder import PAUSES
from mbmo.tasks.learners import LEARNERS
from mbmo.tasks.metrics import THRESHOLD
from mbmo.tasks.pipeline import assembled
from mbmo.tasks.rows import stacked
from mbmo.tasks.split import Part, weights_of
from mbmo.tasks.task import Task, fit
from mbmo.trials import Trial

MAX_GROWTH = 1.5  # the largest factor on the rounds of boosting, when it is trained on more rows
CLEARLY_WORSE = 2.0  # standard errors


@dataclass(frozen=True)
class Trained:
    task: Task
    trial: Trial
    learner: Any  # a `Blend`, or else it takes encoded rows and numbers the classes
    rows: int
    seconds: float
    refusal: str | None = None  # why this is the validated model, though more rows were asked for

    @property
    def threshold(self) -> float | None:
        return self.trial.extras.get(THRESHOLD)

    @cached_property
    def model(self) -> Pipeline:
        return assembled(self.task, self.trial.params, self.learner, self.threshold)

    @property
    def has_seen_test_rows(self) -> bool:
        return self.rows > len(self.task.split.y)

    @cached_property
    def test_outputs(self) -> Array:
        if is_ensemble(self.trial):
            return self.outputs(self.task.split.test.X)
        return self.outputs_of_encoded(self.task.encoded(self.trial.params).test.X)

    @property
    def test_score(self) -> float | None:
        return None if self.has_seen_test_rows else self.task.test(self.test_outputs, self.threshold)

    def outputs(self, X: Any) -> Array:
        """The outputs that `model` decides by, for rows in the form of the split's `X`."""
        if is_ensemble(self.trial):
            return self.task.problem.predictions(self.learner, X)
        return self.outputs_of_encoded(self.task.encoded(self.trial.params).encoder.transform(X))

    def outputs_of_encoded(self, X: Any) -> Array:
        learner = self.learner
        if getattr(learner, "probability", False) and not self.task.calibrates:
            learner = copy.copy(learner).set_params(probability=False)  # an SVM predicts by its margins
        return self.task.outputs(self.trial.params, learner, X)

    def test_recall_and_precision(self) -> tuple[float, float] | None:
        if self.has_seen_test_rows or self.threshold is None:
            return None
        test, positive = self.task.split.test, self.task.metric.positive
        weights = np.ones(len(test.y)) if test.weights is None else test.weights
        is_called, is_positive = self.test_outputs[:, positive] >= self.threshold, test.y == positive
        found = weights[is_called & is_positive].sum()
        return found / (weights[is_positive].sum() or 1), found / (weights[is_called].sum() or 1)


def measured_rows(task: Task, trial: Trial) -> int:
    return len(task.share_of(task.split.training, trial.params))


def all_rows(task: Task) -> int:
    """The number of rows in the data, apart from those of a test file."""
    return len(task.split.y) + (0 if task.problem.has_test_file else len(task.split.test.y))


def train(task: Task, trial: Trial, rows: int | None = None, calibrated: bool = False) -> Trained:
    """Train a trial's model on `rows` rows. By default it is the model that the search validated and tested.

    A model on more rows has seen the validation rows, so it should score at least as well on them as the validated
    one did. If it clearly does not, the validated one is returned. `calibrated` gives an SVM probabilities.
    """
    if is_ensemble(trial):
        return _blended(task, trial, rows or measured_rows(task, trial))
    if rows is None or rows <= measured_rows(task, trial):
        data = task.training_data(trial.params, task.split.training)
        learner = task.estimator(trial.params, trial.step, calibrated, trial.extras.get(PAUSES, ()))
        return _fitted(task, trial, learner, data)
    learner = task.estimator(trial.params, _steps(task, trial, rows), calibrated)
    larger = _fitted(task, trial, learner, task.weighted(trial.params, _more_rows(task, trial, rows)))
    metric, split = task.metric, task.split
    outputs = larger.outputs_of_encoded(task.encoded(trial.params).take(split.validation))
    weights, validated = weights_of(split.weights, split.validation), trial.values[metric.name]
    score = metric.score(outputs, split.validation_y, weights, larger.threshold)
    noise = trial.standard_error(metric.name) or score.standard_error
    if metric.loss(score.value) <= metric.loss(validated) + CLEARLY_WORSE * noise:
        return larger
    refusal = (
        f"trained on {rows:,} rows, trial {trial.number} has a validation {metric.label} of "
        f"{score.value:{metric.spec}} instead of {validated:{metric.spec}}, so the validated model is kept"
    )
    return replace(train(task, trial, None, calibrated), refusal=refusal)


def expected_seconds(task: Task, trial: Trial, rows: int, calibrated: bool = False) -> float:
    """The CPU time that `train` takes on so many rows, extrapolated from the trial's."""
    if is_ensemble(trial):
        return sum(expected_seconds(task, member.trial, own) for member, own in _with_rows(task, trial, rows))
    learner, measured = LEARNERS[trial.params["solver"]], trial.values | trial.extras
    growth, is_larger = _row_growth(task, trial, rows), rows > measured_rows(task, trial)
    more_steps = (_steps(task, trial, rows) or 1) / (trial.step or 1) if is_larger else 1
    seconds = measured["seconds"] * growth**learner.time_power * more_steps
    predicted_rows = len(task.split.validation_y) if is_larger else 0  # in the check
    if calibrated and learner.is_svm and not task.calibrates:
        from mbmo_solvers.svm.calibration import calibration_fits  # loads numba

        fits = calibration_fits(np.bincount(task.split.y).min() * rows / len(task.split.y))
        seconds *= 1 + fits * 0.8**learner.time_power  # each on four fifths of the rows, to predict the rest
        predicted_rows += fits * rows // 5
    per_row = task.test_seconds(measured.get("predict_seconds", 0)) / len(task.split.test.y)
    seconds += predicted_rows * per_row * (growth if learner.is_svm else more_steps)  # more support vectors
    return float(seconds)


def prepare(task: Task, trial: Trial, rows: int) -> None:
    """Load the learner and encode the rows, so that `train` then takes only its expected time."""
    for each, own in [(m.trial, own) for m, own in _with_rows(task, trial, rows)] or [(trial, rows)]:
        warm_up(task, each.params["solver"], thoroughly=True)
        if own > measured_rows(task, each):
            _more_rows(task, each, own)
        else:
            task.training_data(each.params, task.split.training)


def _with_rows(task: Task, ensemble: Trial, rows: int) -> list[tuple[Member, int]]:
    """An ensemble's members, each with the number of rows to train it on.

    These keep their proportions, since a member that was slow on few rows would take hours on all.
    """
    most = measured_rows(task, ensemble)
    return [(member, rows * measured_rows(task, member.trial) // most) for member in members_of(ensemble)]


def _blended(task: Task, ensemble: Trial, rows: int) -> Trained:
    parts = [(member, train(task, member.trial, own)) for member, own in _with_rows(task, ensemble, rows)]
    fitted = [
        Fitted(
            task.encoded(member.params).encoder,
            task.problem.decoding(part.learner, member.params) if task.is_regression else part.learner,
            member.weight,
            member.sharpness,
        )
        for member, part in parts
    ]
    blend: Any = (BlendRegressor if task.is_regression else BlendClassifier)(fitted)
    if not task.is_regression:
        blend.classes_ = np.arange(len(task.problem.classes))
    refusal = "; ".join(part.refusal for _, part in parts if part.refusal) or None
    seconds = sum(part.seconds for _, part in parts)
    return Trained(task, ensemble, blend, max(part.rows for _, part in parts), seconds, refusal)


def _fitted(task: Task, trial: Trial, learner: Any, data: tuple[Any, Array, Array | None]) -> Trained:
    with task.on_one_thread():
        warm_up(task, trial.params["solver"], thoroughly=True)
        return Trained(task, trial, learner, len(data[1]), fit(learner, *data))


def _row_growth(task: Task, trial: Trial, rows: int) -> float:
    return rows / len(task.share_of(task.split.folds[0].training, trial.params))


def _steps(task: Task, trial: Trial, rows: int) -> int | None:
    """The steps to train on so many rows. Boosting gets more with more rows, since it then overfits later."""
    if trial.step is None or trial.params["solver"] != "boosting":
        return trial.step
    return round(trial.step * min(math.sqrt(_row_growth(task, trial, rows)), MAX_GROWTH))


def _more_rows(task: Task, trial: Trial, count: int) -> Part:
    """`count` encoded rows: the training rows first, then the validation rows, and last the test rows."""
    split, encoded = task.split, task.encoded(trial.params)
    others = np.setdiff1d(np.arange(len(split.y)), split.training)
    rows = np.sort(np.r_[split.training, others][:count])
    part = Part(encoded.take(rows), split.y[rows], weights_of(split.weights, rows))
    if count == len(rows):
        return part
    test = encoded.test
    rows = np.linspace(0, len(test.y), count - len(rows), endpoint=False).astype(int)  # a file may be sorted
    weights = (
        None if part.weights is None or test.weights is None else np.r_[part.weights, test.weights[rows]]
    )
    return Part(stacked([part.X, test.X[rows]]), np.r_[part.y, test.y[rows]], weights)
