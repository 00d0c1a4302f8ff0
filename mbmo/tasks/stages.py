"""Training a tree ensemble or a network stage by stage, with its outputs and its costs so far."""

import math
import time
from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass
from typing import Any

import numpy as np

from mbmo.arrays import Array, Indices
from mbmo.space import Params
from mbmo.tasks.learners import LEARNERS
from mbmo.tasks.task import Task
from mbmo.workers import timed

USUAL_EPOCHS = 27


@dataclass
class Meter:
    """The CPU time that a configuration's models have taken so far."""

    models: int = 0
    fit_seconds: float = 0.0
    predict_seconds: float = 0.0
    predicted_rows: int = 0

    @property
    def per_model(self) -> float:
        return self.fit_seconds / self.models

    @property
    def per_row(self) -> float:
        return max(self.predict_seconds, 1e-7) / self.predicted_rows


def next_stage(step: int) -> int:
    """The step of the next report. Long trainings report at smaller ratios, since a late stop costs them more."""
    return math.ceil(step * (1.45 if step < 64 else 1.2))


class Growth:
    """A tree ensemble in training. Between two stages it can be pickled, and carried on later.

    Before `min_steps`, a lack of progress says nothing. Beyond `usual_steps`, more rows are a better use of the
    time, as long as there are more.
    """

    first_step = 2

    def __init__(self, model: Any) -> None:
        self.model = model
        self.min_steps, self.usual_steps, self.max_steps = self._lengths()
        self.rewind()

    def _lengths(self) -> tuple[float, float, int]:
        return self.model.min_steps, self.model.usual_steps, self.model.max_steps

    def rewind(self) -> None:
        """Start the predictions again from the first stage, for other rows."""
        self.step = 0
        self._total: Any = 0

    def stages(self) -> Iterator[int]:
        """The steps of the stages that are still to be predicted."""
        step = self.step
        while step < self.max_steps:
            yield (step := min(max(next_stage(step), self.first_step), self.max_steps))

    def grow(self, X: Any, y: Array, weights: Array | None, stages: Iterable[int]) -> Iterator[int]:
        yield from self.model.grow(X, y, stages, weights, self.step)

    def pause(self) -> None:
        """Get ready to be pickled."""
        self.model.pauses += (self.step,)
        self.model.pause()

    def predictions(self, X: Any, step: int) -> Array:
        """The predictions for X at a step that the model has reached.

        Only the trees after `self.step` are added, so the last call must have had the same X.
        """
        self._total = self._total + self.model.terms(X, self.step, step)
        return np.asarray(self.model.predictions(self._total, step))


class NetworkGrowth(Growth):
    """A network in training, whose steps are epochs."""

    first_step = 8

    def __init__(self, model: Any) -> None:
        from mbmo_solvers.descent.training import Checkpoint

        super().__init__(model)
        self._checkpoint, self._models = Checkpoint(), dict[int, Any]()

    def _lengths(self) -> tuple[float, float, int]:
        return USUAL_EPOCHS, USUAL_EPOCHS, self.model.max_epochs

    def grow(self, X: Any, y: Array, weights: Array | None, stages: Iterable[int]) -> Iterator[int]:
        for step in stages:
            self._models[step] = copy(
                self.model.set_params(max_epochs=step)._fit_from(self._checkpoint, X, y)
            )
            yield step

    def pause(self) -> None:
        """Do nothing, since a network's checkpoint is always up to date."""

    def predictions(self, X: Any, step: int) -> Array:
        return np.asarray(self._models[step].predict_proba(X))


def growth_of(task: Task, params: Params, pauses: Sequence[int] = ()) -> Growth:
    kind = Growth if LEARNERS[params["solver"]].steps == "trees" else NetworkGrowth
    return kind(task.estimator(params, pauses=pauses))


def staged_outputs(
    task: Task, params: Params, growth: Growth, X: Any, meter: Meter, training: Indices | None = None
) -> Iterator[Array]:
    """The outputs for X at each further stage. With `training` rows, the model grows on the way."""
    steps = growth.stages()
    if training is not None:
        steps = growth.grow(*task.training_data(params, training), steps)
    while growth.step < growth.max_steps:
        with timed() as timer:
            step = next(steps)
        began = time.process_time()
        predictions, growth.step = growth.predictions(X, step), step
        meter.predict_seconds += time.process_time() - began
        meter.fit_seconds += timer.seconds
        yield task.problem.outputs(growth.model, predictions, params)
