"""Test scores. They take no part in any choice, so only the front needs them."""

import logging
from typing import Any

from mbmo.space import Params
from mbmo.study import Study
from mbmo.tasks.compiling import warm_up
from mbmo.tasks.folder import TEST_BY_STEP, extras_of
from mbmo.tasks.metrics import THRESHOLD
from mbmo.tasks.stages import Meter, staged_outputs, stages
from mbmo.tasks.task import Task, fit

logger = logging.getLogger("mbmo")

MAX_REFIT_SHARE, MAX_REFIT_SECONDS = 0.25, 5.0  # for all tests after a run: the larger of these, of its time

Thresholds = dict[int | None, float | None]  # by step, up to the last one to test; without steps, under None


def tested(task: Task, params: Params, thresholds: Thresholds, model: Any = None) -> dict[str, Any]:
    """A trial's extras. `model` is the one of all its training rows; without it, that is trained here."""
    test, training = task.encoded(params).test, task.split.training if model is None else None
    model = task.estimator(params) if model is None else model
    if None not in thresholds:
        last_step = max(step or 0 for step in thresholds)
        curve = zip(
            stages(last_step), staged_outputs(task, params, model, test.X, Meter(), training), strict=False
        )
        scores = {
            str(s): task.metric.score(out, test.y, test.weights, thresholds[s]).value for s, out in curve
        }
        return {TEST_BY_STEP: scores}
    if training is not None:
        fit(model, *task.training_data(params, training))
    return {task.metric.test_name: task.score(params, model, test, thresholds[None]).value}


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
                steps = [None] if entry.step is None else stages(entry.step)
                at = {step: entry if step is None else study.at_step(entry, step) for step in steps}
                scores = tested(task, entry.params, {step: at[step].extras.get(THRESHOLD) for step in at})
        except Exception as error:  # the front is worth showing without it
            logger.warning("trial %d has no test score: %r", entry.number, error)
        else:
            study.add_extras(entry, scores)
