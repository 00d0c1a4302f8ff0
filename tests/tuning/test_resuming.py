"""Pausing and resuming in the run loop, on every kind of worker and across drivers."""

import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import Future
from contextlib import contextmanager

import pytest

import mbmo
from mbmo.search import Proposal, Verdict

SPACE, LOSS = {"x": mbmo.Real(0, 1)}, {"loss": "min"}


class TakingTurns:
    """Starts so many trials, pauses each at every second step, and continues the one that is furthest behind."""

    def __init__(self, trials=3, continues=True):
        self.trials, self.continues = trials, continues

    def propose(self, view, n, budgets, rng):
        fresh = range(len(view.trials), self.trials)
        paused = [trial for trial in view.trials if trial.state == "paused" and self.continues]
        paused.sort(key=lambda trial: trial.curve.steps[-1])
        return [*(Proposal({"x": number / 10}) for number in fresh), *map(Proposal, paused)][:n]

    def judge(self, view, trial, budgets):
        return Verdict.GO_ON if trial.curve.steps[-1] % 2 else Verdict.PAUSE


def new_study(path, objectives=LOSS, **turns):
    options = {"max_steps": 6, "resumable": True, "storage": path / "s.jsonl"}
    return mbmo.Study(SPACE, objectives, strategy=TakingTurns(**turns), **options)


def training(after_report=lambda trial, step: None, start=lambda trial: trial.resume_step):
    def train(params, trial):
        first = start(trial)
        loss = float((trial.folder / str(first)).read_text()) if first else 1 + params["x"]
        for step in range(first + 1, 7):
            (trial.folder / str(step)).write_text(repr(loss := loss / 2))
            trial.report(step, {"loss": loss, "from": first}, seconds=trial.resume_seconds + step - first)
            stop = trial.should_stop()
            after_report(trial, step)
            if stop:
                break

    train.waits_for_verdicts = True
    return train


def assert_whole(trials):
    for trial in trials:
        assert (trial.state, trial.stopped) == ("ok", False)
        assert list(trial.curve["loss"]) == [(1 + trial.params["x"]) / 2**step for step in range(1, 7)]
        assert list(trial.curve.seconds) == [1, 2, 3, 4, 5, 6]


@pytest.mark.parametrize("kind", ["local", "dask", "driver", "batches"])
def test_paused_trials_carry_on_and_count_once(kind, tmp_path, request):
    workers = (
        request.getfixturevalue("client") if kind == "dask" else 2 if kind == "local" else mbmo.InDriver()
    )
    seen, study = [], new_study(tmp_path)
    options = {"callbacks": [lambda study, trial: seen.append(trial.number)], "workers": workers}
    mbmo.run(study, training(), budget=3, batch_size=2 if kind == "batches" else None, **options)
    assert (study.stop_reason, study.evaluations, sorted(seen)) == ("the budget is spent", 3, [0, 1, 2])
    assert_whole(trials := mbmo.load(tmp_path / "s.jsonl").trials)
    assert all(list(trial.curve["from"]) == [0, 0, 2, 2, 4, 4] for trial in trials)


def test_a_spent_budget_starts_no_new_trial(tmp_path):
    study = mbmo.run(new_study(tmp_path, trials=9), training(), budget=2, workers=mbmo.InDriver())
    assert [trial.state for trial in study.trials] == ["paused"] * 2


def test_the_default_seconds_count_from_the_very_start(tmp_path, clock, monkeypatch):
    def train(params, trial):
        for step in range(trial.resume_step + 1, 7):
            clock.advance(1)
            trial.report(step, 1 / step)
            if trial.should_stop():
                break

    train.waits_for_verdicts = True
    monkeypatch.setattr("time.perf_counter", lambda: clock.now)
    study = mbmo.run(new_study(tmp_path), train, budget=3, workers=mbmo.InDriver())
    assert [list(trial.curve.seconds) for trial in study.trials] == [[1, 2, 3, 4, 5, 6]] * 3


def test_a_run_ends_with_trials_paused_and_the_next_continues_them(tmp_path):
    seen, study = [], new_study(tmp_path, continues=False)
    callbacks = [lambda study, trial: seen.append((trial.number, trial.state))]
    mbmo.run(study, training(), budget=3, workers=mbmo.InDriver(), callbacks=callbacks)
    assert (seen, study.best.step) == ([(0, "paused"), (1, "paused"), (2, "paused")], 2)
    assert_whole(mbmo.run(new_study(tmp_path), training(), budget=3, workers=mbmo.InDriver()).trials)


def test_the_time_budget_pauses_what_is_running(tmp_path, clock):
    train = training(lambda trial, step: clock.advance(1))
    study = mbmo.run(new_study(tmp_path, trials=1), train, time_budget=2, workers=mbmo.InDriver())
    assert [trial.state for trial in study.trials] == ["paused"]
    assert_whole(
        mbmo.run(new_study(tmp_path, trials=1), train, time_budget=99, workers=mbmo.InDriver()).trials
    )


def test_a_trial_that_gets_sigterm_carries_on_under_its_number(tmp_path):
    def preempt(trial, step):
        if step == 5:
            os.kill(os.getpid(), signal.SIGTERM)

    (trial,) = mbmo.run(new_study(tmp_path, trials=1), training(preempt), budget=1, workers=1).trials
    assert_whole([trial])
    assert list(trial.curve["from"]) == [0, 0, 2, 2, 4, 5]


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_trial_carries_on_after_its_driver_was_killed(number, tmp_path):
    program = f"""
import os, pathlib, runpy, time, mbmo
tests, driver = runpy.run_path({__file__!r}), os.getpid()
def kill(trial, step):
    if step == 3:
        os.kill(driver, {int(number)})
        time.sleep(600)
mbmo.run(tests["new_study"](pathlib.Path()), tests["training"](kill), budget=3, workers=1)
"""
    assert subprocess.run([sys.executable, "-c", program], cwd=tmp_path).returncode == -number
    study = mbmo.run(new_study(tmp_path), training(), budget=3, workers=mbmo.InDriver())
    assert_whole(study.trials)
    assert (len(study.trials), list(study.trials[0].curve["from"])) == (3, [0, 0, 2, 3, 4, 4])


def test_a_function_that_ignores_the_resume_step_gets_right_results_and_one_warning(tmp_path, caplog):
    study = mbmo.run(new_study(tmp_path), training(start=lambda trial: 0), budget=3, workers=mbmo.InDriver())
    assert_whole(study.trials)
    assert caplog.text.count("was to carry on after step 2, but began again with step 1") == 1
    assert len(caplog.records) == 1


def test_an_older_checkpoint_will_do(tmp_path, caplog):
    train = training(start=lambda trial: min(trial.resume_step, 2))
    assert_whole(mbmo.run(new_study(tmp_path), train, budget=3, workers=mbmo.InDriver()).trials)
    assert not caplog.records


def test_trials_whose_folders_have_gone_keep_their_results(tmp_path, caplog):
    mbmo.run(new_study(tmp_path, trials=4, continues=False), training(), budget=4, workers=mbmo.InDriver())
    shutil.rmtree(tmp_path / "s.trials")
    study = mbmo.run(new_study(tmp_path, trials=4), training(), budget=4, workers=mbmo.InDriver())
    assert [(trial.state, trial.step) for trial in study.trials] == [("ok", 2)] * 4
    assert f"after step 2, and ends there: its folder {study.trials[3].path} has gone" in caplog.text


def test_a_mistake_in_resuming_ends_the_run_and_spares_the_other_paused_trials(tmp_path):
    study, train = new_study(tmp_path, trials=5), training(start=lambda trial: trial.resume_step * 10)
    with pytest.raises(mbmo.RunError, match=r"none of 3 resumptions worked.*FileNotFoundError"):
        mbmo.run(study, train, budget=5, workers=mbmo.InDriver())
    assert [trial.state for trial in study.trials] == ["ok"] * 3 + ["paused"] * 2


def test_the_timeout_spans_pauses_and_a_jobs_walltime_is_none(tmp_path):
    class Job:
        @contextmanager
        def start(self, objective):
            self.objective = objective
            yield self

        def slots(self):
            return [mbmo.Slot(lifetime=50, ends=50)]

        def submit(self, params, limit, slot):
            limits.append(limit.seconds)
            (future := Future()).set_result(mbmo.Outcome(mbmo.State.OK, self.objective(params), duration=30))
            return future

    limits = []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("time.monotonic", lambda: 0.0)
        mbmo.run(new_study(tmp_path, trials=1), training(), budget=1, workers=Job(), trial_timeout=100)
    assert limits == [100, 70, 40]


def test_a_run_of_paused_trials_can_stall(tmp_path):
    study, stalled = new_study(tmp_path, trials=10, continues=False), mbmo.StopWhenStalled(patience=3)
    mbmo.run(study, training(), workers=mbmo.InDriver(), callbacks=[stalled])
    assert (len(study.trials), study.stop_reason) == (4, "the hypervolume has stalled for 3 trials")
