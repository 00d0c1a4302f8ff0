"""The strategy of `mbmo tune`, on simulated learners whose losses and times are known."""

import math

import numpy as np
import pytest

from mbmo import Outcome, State
from mbmo.methods import METHODS
from mbmo.search import Budgets, Verdict
from mbmo.tasks.data import Dataset
from mbmo.tasks.problems import problem_of
from mbmo.tasks.search import task_study
from mbmo.tasks.task import Task
from mbmo.trials import Ledger

ROWS = 100_000


@pytest.fixture(scope="module", autouse=True)
def simulated_clock():
    """A study's clock is the sum of its trials' durations."""
    with pytest.MonkeyPatch.context() as patch:
        elapsed = property(lambda ledger: sum(t.duration + 0.05 for t in ledger.trials if t.duration))
        patch.setattr(Ledger, "clock", elapsed)
        yield


@pytest.fixture(scope="module")
def task():
    X = np.random.default_rng(0).random((ROWS, 3))
    return Task(
        problem_of(Dataset("rows", X, np.arange(ROWS) % 2), 0), ["linear", "cells", "mlp"], preparing=False
    )


def learner(params, rows):
    """The SVM wins, with a γ far from the usual one, and only on many rows: on few, no learner beats guessing."""
    if params["solver"] != "cells":
        return 0.5 if rows < 500 else 0.3, (1e-6 if params["solver"] == "linear" else 1e-4) * rows
    best_gamma = 100 * (rows / ROWS) ** 0.3
    return min(
        (0.05 + 0.01 * math.log(params["gamma"] / best_gamma) ** 2) * (ROWS / rows) ** 0.3, 0.5
    ), 1e-4 * rows


def searched(task, seconds, **options):
    study = task_study(task, **options)
    while study.clock < seconds:
        (trial,) = study.ask(seconds_left=seconds - study.clock)
        error, time = learner(trial.params, task.rows * trial.params["share"])
        study.record(trial, Outcome(State.OK, {"error": error, "seconds": time}, duration=time))
    return study


@pytest.fixture(scope="module")
def study(task):
    return searched(task, 60)


def test_the_accurate_end_is_searched_on_all_rows(study, task):
    best = study.front[0]
    assert best.params["solver"] == "cells" and best.params["share"] == 1
    assert best.values["error"] < 1.2 * 0.05 * (ROWS / task.rows) ** 0.3
    assert study.clock < 63


def test_learners_that_do_not_pay_are_left(study):
    assert sum(trial.duration for trial in study.trials if trial.params["solver"] == "mlp") < 0.15 * 60


def test_the_cheap_end_is_filled_in(study):
    decades = {math.floor(math.log10(trial.values["seconds"])) for trial in study.front}
    assert decades >= {-2, -1, 0}


def test_a_warm_start_begins_with_the_earlier_best_and_keeps_its_results_out(study, task):
    warm = task_study(task, warm_start=[study])
    first = next(trial for trial in warm.ask(3, seconds_left=60) if trial.params["solver"] == "cells")
    assert first.params["C"] == pytest.approx(study.front[0].params["C"], rel=1e-3) and not warm.front


@pytest.mark.parametrize("name", ["parego", "sms-ego", "eps-ego", "mspot"])
def test_the_named_method_proposes_and_finds_the_accurate_end(name, task, monkeypatch):
    kind, calls = type(METHODS[name]), []
    fill = kind.fill
    monkeypatch.setattr(kind, "fill", lambda method, batch, n: calls.append(n) or fill(method, batch, n))
    study = searched(task, 60, method=name)
    assert len(calls) > len(study.trials) / 2
    assert study.front[0].values["error"] < 1.3 * 0.05 * (ROWS / task.rows) ** 0.3


def test_random_search_keeps_to_the_time_too(task):
    assert searched(task, 20, method="random").clock < 23


def test_only_a_time_budget_without_a_timeout_gives_trials_limits_of_their_own(task):
    assert 2 < task_study(task).ask(seconds_left=60)[0].plan["time_limit"] < 6
    assert "time_limit" not in task_study(task).ask(seconds_left=60, time_limit=30)[0].plan
    assert "time_limit" not in task_study(task).ask(evaluations_left=60)[0].plan


def test_many_workers_get_different_configurations(task):
    trials = task_study(task).ask(40, seconds_left=60)
    assert len({str(trial.params) for trial in trials}) == 40


def test_a_lost_trial_costs_no_starting_configuration(task):
    study = task_study(Task(task.problem, ["cells"], preparing=False))
    starts = study.strategy._searches["kernel"].starts
    before = len(starts)
    study.record(study.ask(seconds_left=60)[0], Outcome(State.LOST))
    study.tell(study.ask(seconds_left=60)[0], {"error": 0.3, "seconds": 0.1})
    study.ask(seconds_left=60)
    assert study.trials[0].attempt == 2 and len(starts) >= before - 2


def test_a_paused_leader_is_resumed_and_not_trained_again():
    X = np.random.default_rng(0).random((300, 3))
    study = task_study(Task(problem_of(Dataset("rows", X, np.arange(300) % 2), 0), ["mlp"], subsample=False))
    for _ in range(12):
        (trial,) = study.ask(seconds_left=60 - study.clock)
        step = trial.resume_step
        while not study.should_stop(trial) and step < 2000:  # a curve that never stalls, at 0.05 s an epoch
            step += 4
            values = {"error": 0.1 + 0.01 * trial.number + 1 / step, "predict_seconds": 1e-6}
            trial.duration = (trial.duration or 0) + 0.2
            study.report(trial, step, values, seconds=step / 100)
        study.tell(trial)
    assert study.trials[0].resume_step and study.front[0].number == 0
    assert len({str(trial.params) for trial in study.trials}) == len(study.trials)


@pytest.mark.parametrize(("seconds_left", "verdict"), [(30, Verdict.GO_ON), (9, Verdict.PAUSE)])
def test_a_training_pauses_in_time_to_test_its_larger_model(seconds_left, verdict, task):
    """The next stage takes 2 s, and testing takes 5 s now and 6 s then. A tenth of the time is spare."""
    task = Task(task.problem, ["boosting"], subsample=False)
    study = task_study(task)
    study.enqueue(study.ask(seconds_left=60)[0].params)
    (trial,) = study.ask(seconds_left=60)
    study.report(trial, 100, {"error": 0.1, "predict_seconds": 5 / task.test_seconds(1)}, seconds=10)
    assert study.strategy.judge(study._ledger, trial, Budgets(seconds_left=seconds_left)) == verdict
