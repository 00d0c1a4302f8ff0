"""The channel between the driver and its trials, on every kind of worker."""

import copy
import functools
import os
import pickle
import signal
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import cloudpickle
import numpy as np
import pytest

import mbmo
from mbmo.workers.live.client import MAX_UNHEARD
from mbmo.workers.live.objective import takes_trial
from mbmo.workers.process import slots, tree

SPACE, LOSS = {"x": mbmo.Real(0, 1)}, {"loss": "min"}


class Threads:
    """The pool of the manual."""

    @contextmanager
    def start(self, objective):
        self.objective = objective
        with ThreadPoolExecutor(1) as self.executor:
            yield self

    def slots(self):
        return [mbmo.Slot()]

    def submit(self, params, limits, slot):
        return self.executor.submit(lambda: mbmo.Outcome(mbmo.State.OK, self.objective(params)))


class Listening(mbmo.Study):
    """Calls `on_report` after each report, and stops trials at the step `stop_at`."""

    def __init__(self, on_report=lambda trial: None, stop_at=None, **options):
        super().__init__(SPACE, LOSS, method="random", **options)
        self.on_report, self.stop_at, self.questions = on_report, stop_at, 0

    def report(self, trial, step, values, seconds=None):
        super().report(trial, step, values, seconds)
        self.on_report(trial)

    def should_stop(self, trial):
        self.questions += 1
        return bool(self.stop_at and trial.curve and trial.curve.steps[-1] >= self.stop_at)


KILLABLE = ["local", "dask"]


def make_workers(request):
    if request.param == "dask":
        return request.getfixturevalue("client")
    return {"local": 1, "driver": mbmo.InDriver(), "threads": Threads()}[request.param]


workers = pytest.fixture(make_workers, params=[*KILLABLE, "driver", "threads"], name="workers")
killable = pytest.fixture(make_workers, params=KILLABLE, name="killable")


def tune(objective, workers, **options):
    return mbmo.tune(objective, SPACE, LOSS, method="random", workers=workers, **options)


def test_only_a_second_parameter_without_a_default_or_named_for_it_gets_a_trial():
    def two(params, trial): ...

    class One:
        def __call__(self, params): ...

    class Two:
        def __call__(self, params, trial): ...

    passing_on = functools.wraps(two)(lambda *arguments: None)
    supplying = functools.wraps(two)(lambda params: None)
    live = [two, Two(), passing_on, functools.partial(lambda data, params, trial: 0, 1)]
    plain = [One(), supplying, len, max, functools.partial(two, trial=1), functools.partial(two, 1)]
    live += [lambda params, trial=None: 0]
    plain += [lambda params, data=None: 0, lambda *arguments: 0, lambda params, *, data: 0]
    assert all(map(takes_trial, live))
    assert not any(map(takes_trial, plain))


def test_reports_reach_the_journal_and_end_at_max_steps(workers, tmp_path):
    def train(params, trial):
        assert type(params) is dict
        assert trial.params == params
        values = {"own": trial.number}
        for step in range(1, 1000):
            values["loss"] = params["x"] / step
            copy.deepcopy(trial).report(step, values, seconds=2.0 * step)
            pickle.loads(pickle.dumps(trial)).report(step, {"loss": -1})
            if trial.should_stop():
                break
        if trial.number == 1:
            (trial.folder / "weights").write_text("1")

    tune(train, workers, budget=3, max_steps=5, storage=tmp_path / "s.jsonl")
    trials = mbmo.load(tmp_path / "s.jsonl").trials
    for trial in trials:
        assert (trial.state, trial.step) == ("ok", 5)
        assert list(trial.curve["loss"]) == [trial.params["x"] / step for step in range(1, 6)]
        assert list(trial.curve.seconds) == [2, 4, 6, 8, 10]
        assert set(trial.curve["own"]) == {trial.number}
    assert list((tmp_path / "s.trials").rglob("*")) == [trials[1].folder, trials[1].folder / "weights"]


def test_an_objective_can_wait_for_every_verdict_and_report_any_values(workers):
    class Folds(mbmo.Study):
        def report(self, trial, step, values, seconds=None):
            heard.append(values)

        def should_stop(self, trial):
            time.sleep(0.06)  # more than a quick trial would wait
            return len(heard) % 3 == 0

    def train(params, trial):
        for step in range(1000):
            trial.report(step, ({step}, 1j))
            if trial.should_stop():
                break
        return step

    train.waits_for_verdicts, heard = True, []
    study = mbmo.run(Folds(SPACE, LOSS), train, budget=2, workers=workers)
    assert [trial.values["loss"] for trial in study.trials] == [2, 2]
    assert heard == [({step}, 1j) for step in range(3)] * 2


def test_a_stop_arrives_without_a_further_report(workers):
    def train(params, trial):
        for step in range(1, 4):
            trial.report(step, 1 / step)
        while not trial.should_stop():
            time.sleep(0.001)

    study = mbmo.run(Listening(stop_at=3), train, budget=2, workers=workers)
    assert [list(trial.curve.steps) for trial in study.trials] == [[1, 2, 3]] * 2


def test_a_flood_from_several_threads_arrives_whole_and_asks_nothing(workers):
    def train(params, trial):
        with ThreadPoolExecutor(3) as threads:
            list(threads.map(lambda k: [trial.report(1, k + 3 * i) for i in range(MAX_UNHEARD)], range(3)))

    heard = []  # since each report of a step replaces the one before
    study = Listening(lambda trial: heard.append(trial.curve.columns["loss"][-1]))
    mbmo.run(study, train, budget=1, workers=workers)
    assert sorted(heard) == list(range(3 * MAX_UNHEARD))
    assert study.questions == 0


def test_a_busy_driver_holds_up_a_trial_only_when_it_is_far_behind(killable, tmp_path, eventually):
    def train(params, trial):
        for step in range(2 * MAX_UNHEARD):
            trial.report(step, 1.0)
            trial.should_stop()
            if step in (MAX_UNHEARD - 100, MAX_UNHEARD + 100):
                (tmp_path / str(step)).touch()

    def be_busy(trial):
        if len(trial.curve) == 1:
            eventually((tmp_path / str(MAX_UNHEARD - 100)).exists)
            time.sleep(0.1)
            assert not (tmp_path / str(MAX_UNHEARD + 100)).exists()

    study = mbmo.run(Listening(be_busy), train, budget=1, workers=killable)
    assert len(study.trials[0].curve) == 2 * MAX_UNHEARD


def test_reports_outlive_a_crash_and_a_timeout(killable, tmp_path):
    def train(params, trial):
        for step in range(300):
            trial.report(step, trial.number + 0.5)
        if trial.number == 1:
            os.kill(os.getpid(), signal.SIGKILL)
        if trial.number == 2:
            (tmp_path / "reported").touch()
            time.sleep(600)

    def timeout(seconds, study):
        return seconds if len(study.trials) == 2 else 600

    for seconds in (1, 4, 16, 64):  # until all reports have left in time, however busy the machine is
        trials = tune(train, killable, budget=4, trial_timeout=functools.partial(timeout, seconds)).trials
        if (tmp_path / "reported").exists():
            break
    assert [(t.state, t.stopped) for t in trials[1:]] == [("failed", False), ("ok", True), ("ok", False)]
    assert [list(trial.curve["loss"]) for trial in trials] == [[n + 0.5] * 300 for n in range(4)]


def test_a_fork_and_a_thread_that_outlives_its_trial_report_nothing(killable):
    earlier = []

    def train(params, trial):
        for late in earlier:
            thread = threading.Thread(target=late.report, args=(7, -1.0))
            thread.start()
            thread.join()
        earlier.append(trial)
        if (fork := os.fork()) == 0:
            trial.report(1, -2.0)
            os._exit(trial.should_stop())
        trial.report(1, os.waitpid(fork, 0)[1] + len(earlier))

    assert [list(trial.curve["loss"]) for trial in tune(train, killable, budget=2).trials] == [[1], [2]]


@pytest.mark.parametrize("interrupt", [False, True])
def test_a_running_trial_keeps_its_reports_at_the_time_budget_and_is_lost_by_ctrl_c(workers, interrupt):
    class Ending(Listening):
        clock = 0.0

    def end_run(trial):
        if len(trial.curve) == 3:
            study.clock = 0.0 if interrupt else 100.0
            if interrupt:
                signal.raise_signal(signal.SIGINT)

    def train(params, trial):
        for step in range(1, 4):
            trial.report(step, 1 / step)
        while not trial.should_stop():
            time.sleep(0.001)

    study = Ending(end_run)
    (trial,) = mbmo.run(study, train, time_budget=100, workers=workers).trials
    assert (trial.state, trial.stopped) == (("lost", False) if interrupt else ("ok", True))
    assert study.front[0].values == {"loss": 1 / 3}


def test_a_malformed_report_ends_the_run_or_once_there_are_results_its_trial(workers):
    def train(params, trial):
        trial.report(1, {"loss": 1.0})
        if trial.number != 1:
            trial.report(2, {"loss": "low"})

    study = mbmo.Study(SPACE, LOSS)
    with pytest.raises(mbmo.InputError, match="a report's 'loss' must be a number; got 'low'"):
        mbmo.run(study, train, budget=2, workers=workers)
    mbmo.run(study, train, budget=2, workers=workers)
    assert [trial.state for trial in study.trials] == ["lost", "ok", "failed"]
    assert "must be a number" in study.trials[2].message


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ((1, 0.5), "step must be a whole number of at least 2"),
        ((2.5, 0.5), "step must be"),
        ((3, 0.5, -1), "seconds must be"),
        ((3, threading.Lock()), "a report cannot be pickled"),
    ],
)
def test_a_malformed_report_raises_in_the_objective(arguments, complaint):
    def train(params, trial):
        trial.report(2, 1.0)
        with pytest.raises(mbmo.InputError, match=complaint):
            trial.report(*arguments)

    assert len(tune(train, mbmo.InDriver(), budget=1).trials[0].curve) == 1


def test_a_wrong_use_of_report_ends_the_run_with_its_first_trial(killable):
    study = mbmo.Study(SPACE, LOSS)
    with pytest.raises(mbmo.InputError, match=r"^a report's step must be a whole number.*got 0\.5"):
        mbmo.run(study, lambda params, trial: trial.report(0.5, 1), budget=30, workers=killable)
    assert [trial.state for trial in study.trials] == ["lost"]


def test_a_step_may_be_a_whole_number_of_any_type():
    def train(params, trial):
        for step in (1.0, np.float32(2), np.int8(3)):
            trial.report(step, 0.5)

    assert list(tune(train, mbmo.InDriver(), budget=1).trials[0].curve.steps) == [1, 2, 3]


def test_an_error_of_the_study_is_not_blamed_on_the_trial(workers):
    study = Listening(lambda trial: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        mbmo.run(study, lambda params, trial: trial.report(1, 1.0), budget=2, workers=workers)
    assert [trial.state for trial in study.trials] == ["lost"]


@pytest.mark.parametrize("waits", [False, True])
def test_a_pool_that_pickles_gets_the_reports_with_the_result(waits):
    class Pickling(Threads):
        def submit(self, params, limits, slot):
            self.objective, params = pickle.loads(cloudpickle.dumps((self.objective, params)))
            return super().submit(params, limits, slot)

    def train(params, trial):
        for step in range(1, 1000):
            trial.report(step, 1 / step)
            if trial.should_stop():
                break
        return {"note": trial.number}

    train.waits_for_verdicts = waits
    trial = tune(train, Pickling(), budget=2, max_steps=4).trials[1]
    assert (list(trial.curve.steps), trial.extras) == ([1, 2, 3, 4], {"note": 1})


def test_a_dask_scheduler_keeps_no_report(client):
    def train(params, trial):
        for step in range(50):
            trial.report(step, {"loss": 1.0, "text": "needle" * 10})
            trial.should_stop()

    def kept(dask_scheduler):
        streams = [*dask_scheduler.client_comms.values(), *dask_scheduler.stream_comms.values()]
        logs = dask_scheduler.get_events(), dask_scheduler.get_logs(), [s.recent_message_log for s in streams]
        return repr(logs), set(dask_scheduler.plugins)

    plugins = client.run_on_scheduler(kept)[1]
    assert len(tune(train, client, budget=1).trials[0].curve) == 50
    logs, plugins_afterwards = client.run_on_scheduler(kept)
    assert "needle" not in logs
    assert plugins_afterwards == plugins


@pytest.mark.parametrize("cause", ["timeout", "interrupt"])
def test_a_command_gets_sigterm_and_a_moment_while_its_trial_stands_still(cause, tmp_path, monkeypatch):
    def train(params, trial):
        script = "sleep 600 & trap 'echo saving; sleep 0.1; touch saved; exit' TERM; echo ready; wait"
        with subprocess.Popen(["sh", "-c", script], cwd=tmp_path, stdout=subprocess.PIPE) as command:
            command.stdout.readline()
            trial.report(1, 0.5)
            command.wait()
        (tmp_path / "went on").touch()

    def lengthen_the_moment():
        tree.GRACE_SECONDS *= 30

    train.prepare = lengthen_the_moment  # which runs in the supervisor
    monkeypatch.setattr(slots, "MAX_STOP_SECONDS", 120)
    # Until the command is ready in time, however busy the machine is.
    for seconds in (1, 4, 16, 64) if cause == "timeout" else [None]:
        study = Listening(lambda trial: cause == "interrupt" and signal.raise_signal(signal.SIGINT))
        with suppress(mbmo.RunError):  # that no trial has a result
            mbmo.run(study, train, budget=1, workers=1, trial_timeout=seconds)
        if study.trials[0].curve:
            break
    assert [path.name for path in tmp_path.iterdir()] == ["saved"]
