"""Calibration, repeats and the reasons to stop, with objectives that take a trial."""

from concurrent.futures import Future
from contextlib import contextmanager

import pytest

import mbmo
from mbmo.tuning.failure_monitor import MAX_FAILURES, FailureMonitor
from mbmo.tuning.progress import summary

LINE, ONE = {"x": mbmo.Real(0.1, 1)}, {"error": "min"}
HERE = {"workers": mbmo.InDriver(), "method": "random", "seed": 0}


class Hosts:
    """Evaluates in the driver, and shows the objective which host it is supposed to be on."""

    @contextmanager
    def start(self, objective):
        self.objective = objective
        yield self

    def slots(self):
        return [mbmo.Slot("quick"), mbmo.Slot("slow")]

    def submit(self, params, limits, slot):
        self.host, future = slot.host, Future()
        future.set_result(mbmo.Outcome(mbmo.State.OK, self.objective(params)))
        return future


def test_calibration_runs_as_far_as_the_trial_did_and_leaves_it_alone(tmp_path):
    class Impatient(mbmo.Study):
        def should_stop(self, trial):
            return len(trial.curve) >= 3

    def train(params, trial):
        assert not list(trial.folder.iterdir())
        (trial.folder / "weights").write_text(hosts.host)
        for step in range(1, 100):
            seconds = step * params["x"] * (2.5 if hosts.host == "slow" else 1)
            trial.report(step, 1 + abs(step - 2) - params["x"], seconds)
            if trial.should_stop():
                break
        calls.append((trial.folder, step))

    hosts, calls, train.waits_for_verdicts = Hosts(), [], True
    objectives = ONE | {"seconds": mbmo.Objective(cost=True)}
    study = Impatient(LINE, objectives, method="random", seed=0, storage=tmp_path / "s.jsonl")
    mbmo.run(study, train, budget=16, workers=hosts)
    factors = study.measurements.speed_factors
    assert factors["slow"] / factors["quick"] == pytest.approx(2.5)
    assert all(len(t.curve) == 3 and (t.folder / "weights").read_text() == t.host for t in study.trials)
    assert len(calls) > 16 and {step for _, step in calls} == {3}
    assert sum(folder.exists() for folder, _ in calls) == 16


def test_a_trial_without_reports_is_repeated_in_another_folder(tmp_path):
    def train(params, trial):
        assert not trial.should_stop()
        (trial.folder / "weights").touch(exist_ok=False)
        numbers.append(trial.number)
        return params["x"]

    numbers = []
    study = mbmo.tune(train, LINE, ONE, budget=20, remeasure=True, storage=tmp_path / "s.jsonl", **HERE)
    (best,) = study.front
    assert (len(best.repeats), numbers.count(best.number)) == (2, 3)


def test_a_slip_after_the_first_report_ends_the_run_at_once():
    def train(params, trial):
        trial.report(1, 0.5)
        return params["X"]

    study = mbmo.Study(LINE, ONE)
    with pytest.raises(mbmo.RunError, match="none of 5 trials"):
        mbmo.run(study, train, workers=mbmo.InDriver())
    assert study.evaluations == 0


def test_quick_failures_do_not_end_a_run_while_a_training_gets_further():
    study = mbmo.Study(LINE, ONE, method="random")
    futility, (training, *others) = FailureMonitor(study), study.ask(1 + MAX_FAILURES)
    for trial in (training, *others):
        study.report(trial, 1, 0.5)
    for trial in others:
        study.fail(trial)
        futility.note(trial)
    study.report(training, 2, 0.4)
    futility.check(2, is_idle=True)
    study.fail(training)
    with pytest.raises(mbmo.RunError):
        futility.check(2, is_idle=True)


def test_progress_shows_the_best_report_of_a_running_trial():
    study = mbmo.Study(LINE, ONE)
    (trial,) = study.ask()
    for step, error in enumerate([0.5, 0.25, 0.75]):
        study.report(trial, step, error)
    assert summary(study).endswith("1 running | front of 1 | best error 0.25 (trial 0)")


def test_a_run_has_not_stalled_while_early_steps_improve_the_front():
    def train(params, trial):
        trial.report(1, 0.5, seconds=30 - min(trial.number, 20))
        trial.report(2, 0.1, seconds=40)

    objectives, stalled = ONE | {"seconds": mbmo.Objective(cost=True)}, mbmo.StopWhenStalled(patience=5)
    study = mbmo.tune(train, LINE, objectives, callbacks=[stalled], **HERE)
    assert (len(study.trials), study.stop_reason) == (26, "the hypervolume has stalled for 5 trials")
