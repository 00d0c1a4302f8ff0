"""Test scores. They take no part in any choice, so only the front needs them."""

import logging
from typing import Any

import numpy as np

from mbmo.arrays import Array
from mbmo.space import Params
from mbmo.study import Study
from mbmo.tasks.compiling import warm_up
from mbmo.tasks.ensembles.blend import blendable
from mbmo.tasks.ensembles.library import Library, Predictions
from mbmo.tasks.ensembles.members import Member, is_ensemble, members_of, single_front
from mbmo.tasks.folder import PAUSES, TEST_BY_STEP, extras_of
from mbmo.tasks.metrics import THRESHOLD
from mbmo.tasks.stages import Growth, Meter, growth_of, staged_outputs
from mbmo.tasks.task import Task, fit
from mbmo.tasks.training import train
from mbmo.trials import Trial

logger = logging.getLogger("mbmo")

# All tests after a run may take the larger of this share of its time and these seconds.
MAX_REFIT_SHARE = 0.25
MAX_REFIT_SECONDS = 5.0


def outputs_on_test_rows(task: Task, params: Params, model: Any = None) -> Array:
    """A configuration's outputs for the test rows.

    `model` is the one fitted to all of the trial's training rows. Without it, that is trained here.
    """
    if model is None:
        fit(model := task.estimator(params), *task.training_data(params, task.split.training))
    return task.outputs(params, model, task.encoded(params).test.X)


def tested_in_stages(
    task: Task,
    params: Params,
    thresholds: dict[int, float | None],
    growth: Growth,
    kept: Predictions | None = None,
) -> dict[str, Any]:
    """A trial's extras for the first stages, which are the keys of `thresholds`. A new `growth` is trained here.

    `kept` is given the test outputs of its step.
    """
    X, training, scores = task.encoded(params).test.X, None if growth.step else task.split.training, {}
    growth.rewind()
    for step, outputs in zip(
        thresholds, staged_outputs(task, params, growth, X, Meter(), training), strict=False
    ):
        scores[str(step)] = task.test(outputs, thresholds[step])
        if kept and kept.step == step:
            kept.test = outputs
    return {TEST_BY_STEP: scores}


def complete_test_scores(
    study: Study, task: Task, library: Library, seconds_left: float | None = None
) -> None:
    """Add the test scores that the front's trials have put off, from the most accurate on, while there is time."""
    if seconds_left is None:
        seconds_left = max(MAX_REFIT_SHARE * study.clock, MAX_REFIT_SECONDS)
    known = {
        (c.trial.number, c.trial.step): c.test for c in library.candidates.values() if c.test is not None
    }
    done, front = set(), study.front
    # A trial's last step comes first.
    for entry in [*front[:1], *single_front(study.results, study.goals)[:1], *front[1:]]:
        if entry.number in done or task.metric.test_name in extras_of(entry, task.metric.name):
            continue
        untrained = [each.trial for each in members_of(entry) if (each.number, each.step) not in known]
        costs = [each.values | each.extras for each in (untrained if is_ensemble(entry) else [entry])]
        seconds = sum(each["seconds"] + task.test_seconds(each.get("predict_seconds", 0)) for each in costs)
        if seconds > seconds_left:
            continue
        seconds_left -= seconds
        done.add(entry.number)
        try:
            with task.on_one_thread():
                scores = (
                    _blended(task, entry, known) if is_ensemble(entry) else _tested_again(study, task, entry)
                )
        except Exception as error:  # the front is worth showing without it
            logger.warning("trial %d has no test score: %r", entry.number, error)
        else:
            study.add_extras(entry, scores)


def _blended(task: Task, entry: Trial, known: dict[tuple[int, int | None], Array]) -> dict[str, Any]:
    """An ensemble's test score, as an extra.

    `known` has test outputs by trial number and step. Members that it lacks are trained and added to it.
    """

    def outputs(member: Member) -> Array:
        if (key := (member.number, member.step)) not in known:
            known[key] = blendable(train(task, member.trial).test_outputs, member.sharpness)
        return known[key]

    blend = np.asarray(sum(member.weight * outputs(member) for member in members_of(entry)))
    return {task.metric.test_name: task.test(blend, entry.extras.get(THRESHOLD))}


def _tested_again(study: Study, task: Task, entry: Trial) -> dict[str, Any]:
    warm_up(task, entry.params["solver"])
    if entry.step is None or not entry.curve:
        outputs = outputs_on_test_rows(task, entry.params)
        return {task.metric.test_name: task.test(outputs, entry.extras.get(THRESHOLD))}
    steps = [step for step in entry.curve.steps if step <= entry.step]
    thresholds = {step: study.at_step(entry, step).extras.get(THRESHOLD) for step in steps}
    growth = growth_of(task, entry.params, entry.extras.get(PAUSES, ()))
    return tested_in_stages(task, entry.params, thresholds, growth)
