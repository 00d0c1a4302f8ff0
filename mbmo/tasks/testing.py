"""Test scores. They take no part in any choice, so only the front needs them."""

import logging
from typing import Any

from mbmo.space import Params
from mbmo.study import Study
from mbmo.tasks.compiling import warm_up
from mbmo.tasks.folder import PAUSES, TEST_BY_STEP, extras_of
from mbmo.tasks.metrics import THRESHOLD
from mbmo.tasks.stages import Growth, Meter, growth_of, staged_outputs
from mbmo.tasks.task import Task, fit
from mbmo.trials import Trial

logger = logging.getLogger("mbmo")

MAX_REFIT_SHARE, MAX_REFIT_SECONDS = 0.25, 5.0  # for all tests after a run: the larger of these, of its time


def tested(task: Task, params: Params, threshold: float | None, model: Any = None) -> dict[str, Any]:
    """A trial's extras. `model` is the one of all its training rows; without it, that is trained here."""
    if model is None:
        fit(model := task.estimator(params), *task.training_data(params, task.split.training))
    return {task.metric.test_name: task.score(params, model, task.encoded(params).test, threshold).value}


def tested_in_stages(
    task: Task, params: Params, thresholds: dict[int, float | None], growth: Growth
) -> dict[str, Any]:
    """The same for the first stages, which are the keys of `thresholds`. A new `growth` is trained here."""
    test, training = task.encoded(params).test, None if growth.step else task.split.training
    growth.rewind()
    curve = zip(
        thresholds.items(), staged_outputs(task, params, growth, test.X, Meter(), training), strict=False
    )
    scores = {
        str(step): task.metric.score(outputs, test.y, test.weights, at).value for (step, at), outputs in curve
    }
    return {TEST_BY_STEP: scores}


def complete_test_scores(study: Study, task: Task, seconds_left: float | None = None) -> None:
    """For the front's trials that put them off, from the most accurate on, as far as there is time."""
    if seconds_left is None:
        seconds_left = max(MAX_REFIT_SHARE * study.clock, MAX_REFIT_SECONDS)
    done = set()
    for entry in study.front:  # a trial's last step comes first
        if entry.number in done or task.metric.test_name in extras_of(entry, task.metric.name):
            continue
        costs = entry.values | entry.extras
        seconds = costs["seconds"] + task.test_seconds(costs.get("predict_seconds", 0))
        if seconds > seconds_left:
            continue
        seconds_left -= seconds
        done.add(entry.number)
        try:
            with task.on_one_thread():
                warm_up(task, entry.params["solver"])
                scores = _tested_again(study, task, entry)
        except Exception as error:  # the front is worth showing without it
            logger.warning("trial %d has no test score: %r", entry.number, error)
        else:
            study.add_extras(entry, scores)


def _tested_again(study: Study, task: Task, entry: Trial) -> dict[str, Any]:
    if entry.step is None or not entry.curve:
        return tested(task, entry.params, entry.extras.get(THRESHOLD))
    steps = [step for step in entry.curve.steps if step <= entry.step]
    thresholds = {step: study.at_step(entry, step).extras.get(THRESHOLD) for step in steps}
    return tested_in_stages(
        task, entry.params, thresholds, growth_of(task, entry.params, entry.extras.get(PAUSES, ()))
    )
