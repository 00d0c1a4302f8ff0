"""When a task's trial ends early: because it is out of time, or because its model is clearly dominated."""

import math

from mbmo.search import Budgets, Verdict
from mbmo.tasks.ensembles.members import is_ensemble, single_front
from mbmo.tasks.evaluation import MAX_TEST_FACTOR, SO_FAR
from mbmo.tasks.folder import COMPLETE
from mbmo.tasks.learners import LEARNERS
from mbmo.tasks.stages import next_stage
from mbmo.tasks.task import Task
from mbmo.trials import Trial, Trials
from mbmo.trials.curve import Curve

USABLE_SHARE = 0.9  # a trial plans to use this share of the time until it would be killed
OVERRUN = 1.6  # a training is ended before it takes so many times the time that it was meant to
CLEARLY_WORSE = 2.5  # standard errors
CLEARLY_SLOWER = 1.5  # times as slow: more than the noise of a time


def verdict(task: Task, view: Trials, trial: Trial, budgets: Budgets) -> Verdict:
    """The verdict on a trial's newest report. A stop after its last report only skips the test rows."""
    assert trial.curve
    report = trial.curve.report(-1)
    if task.metric.name + SO_FAR in report:
        return Verdict.STOP if _is_beaten(task, view, trial, report) else Verdict.GO_ON
    if COMPLETE in report:
        is_on_front = any(entry.number == trial.number for entry in front_now(view))
        return Verdict.GO_ON if is_on_front else Verdict.STOP
    if not _is_out_of_time(task, view.clock, trial, trial.curve, budgets):
        return Verdict.GO_ON
    return Verdict.PAUSE if task.can_pause(trial.params) else Verdict.STOP


def front_now(view: Trials) -> list[Trial]:
    return single_front(view.results(now=True), view.goals)


def _is_beaten(task: Task, view: Trials, trial: Trial, report: dict[str, float]) -> bool:
    """Whether another trial is both better and clearly cheaper.

    Only a trial of the same family can cut a validation short, since an ensemble may need a model that other
    families beat.
    """
    metric, cost, family = task.metric, task.cost.name, LEARNERS[trial.params["solver"]].family
    kin = (t for t in view.ok if not is_ensemble(t) and LEARNERS[t.params["solver"]].family is family)
    margin = 0 if COMPLETE in report else CLEARLY_WORSE * report[f"{metric.name}_se"]
    loss = metric.loss(report[metric.name + SO_FAR]) - margin
    return any(
        metric.loss(rival.values[metric.name]) < loss
        and CLEARLY_SLOWER * rival.values[cost] < report[cost + SO_FAR]
        for rival in (front_now(view) if COMPLETE in report else kin)
    )


def _is_out_of_time(task: Task, clock: float, trial: Trial, curve: Curve, budgets: Budgets) -> bool:
    """Whether the next stage would overrun the trial's time, or leave none for the test rows."""
    folds, last, first = task.split.folds, curve.report(-1), curve.row_of(trial.resume_step) + 1
    # Counted from this run's first report, since the trial may have waited for its worker to start.
    elapsed = clock - curve.times[first] + (curve.seconds[first] - trial.resume_seconds) * len(folds)
    trained = elapsed + trial.resume_seconds * len(folds)
    growth = next_stage(curve.steps[-1]) / curve.steps[-1]
    by_next_stage = elapsed + (growth - 1) * trained
    testing = min(task.test_seconds(last["predict_seconds"]), MAX_TEST_FACTOR * trained)
    if len(folds) > 1:  # the model that is tested has yet to be trained
        testing += last["seconds"] * task.rows / len(folds[0].training)
    left = math.inf if budgets.seconds_left is None else budgets.seconds_left
    limit = min(budgets.time_limit or math.inf, trial.plan.get("time_limit", math.inf), elapsed + left)
    overruns = len(curve) > 2 and by_next_stage > OVERRUN * trial.plan.get("seconds", math.inf)
    return overruns or by_next_stage + growth * testing > USABLE_SHARE * limit
