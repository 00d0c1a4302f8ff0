import os
import signal
import subprocess
import sys
import time
from concurrent.futures import Future
from contextlib import nullcontext

import pytest
from sklearn.datasets import load_iris
from sklearn.model_selection import train_test_split
from sklearn.svm import SVC
from threadpoolctl import threadpool_info, threadpool_limits

import mbmo
from mbmo import Categorical, InputError, Outcome, Real, RunError, State

LINE = {"x": Real(0, 1)}
TWO = {"a": "min", "b": "min"}


class Inline:
    """A user's own workers, which evaluate on the spot."""

    def start(self, objective):
        self.objective = objective
        return nullcontext(self)

    def slots(self):
        return [mbmo.Slot()]

    def submit(self, params, limits, slot):
        future, result = Future(), self.objective(params)
        future.set_result(result if isinstance(result, Outcome) else Outcome(State.OK, result))
        return future


def line(params):
    return {"a": params["x"], "b": 1 - params["x"]}


def states(study):
    return [trial.state for trial in study.trials]


def test_the_budget_is_a_total_across_runs(tmp_path):
    def tune(budget):
        return mbmo.tune(line, LINE, TWO, budget=budget, workers=Inline(), storage=tmp_path / "run.jsonl")

    first, longer, shorter = tune(5), tune(8), tune(3)
    assert states(longer) == ["ok"] * 8
    assert longer.trials[:5] == first.trials
    assert shorter.trials == longer.trials


def test_the_time_budget_is_a_total_across_runs(tmp_path, clock):
    def slow(params):
        clock.advance(0.125)
        return line(params)

    def tune(seconds):
        clock.advance(100)  # between runs
        return mbmo.tune(
            slow, LINE, TWO, time_budget=seconds, workers=Inline(), storage=tmp_path / "run.jsonl"
        )

    first, same, longer = tune(0.3), tune(0.3), tune(1.5)
    assert first.stop_reason == "the time budget is spent"
    assert same.trials == first.trials
    assert longer.trials[len(first.trials)].started >= 0.3
    assert (len(first.trials), len(longer.trials)) == (3, 12)


def test_the_time_budget_stops_a_running_trial(tmp_path, monkeypatch):
    def hang(params):
        (tmp_path / "running").touch()
        time.sleep(600)

    monkeypatch.setattr(time, "monotonic", lambda: float((tmp_path / "running").exists()))
    study = mbmo.Study(LINE, TWO)
    with pytest.raises(RunError, match="stopped unfinished: the time budget is spent"):
        mbmo.run(study, hang, time_budget=0.5, workers=1)
    assert states(study) == ["lost"]


def test_lost_trials_run_again_and_do_not_count():
    outcomes = iter([Outcome(State.LOST), Outcome(State.FAILED), Outcome(State.TIMEOUT), {"a": 1, "b": 1}])
    study = mbmo.tune(lambda params: next(outcomes), LINE, TWO, budget=3, workers=Inline())
    assert states(study) == ["lost", "failed", "timeout", "ok"]
    assert study.trials[0].params == study.trials[1].params


def test_a_used_up_space_ends_the_run_and_says_so(caplog):
    space = {"x": Categorical([0, 1]), "y": Categorical([0, 1])}
    study = mbmo.tune(line, space, TWO, budget=5, workers=Inline())
    assert (states(study), study.stop_reason) == (["ok"] * 4, "the space is used up")
    assert "the space is used up" in caplog.text


def test_early_failures_do_not_end_the_run():
    outcomes = iter([Outcome(State.FAILED), Outcome(State.TIMEOUT)] * 6)
    study = mbmo.tune(lambda params: next(outcomes, line(params)), LINE, TWO, budget=18, workers=Inline())
    assert states(study)[12:] == ["ok"] * 6


def test_if_everything_fails_the_run_stops_early_with_the_first_error():
    errors = (Outcome(State.FAILED, message=f"error {i}") for i in range(1000))
    with pytest.raises(RunError, match=r"none of 25 trials.*error 0$"):
        mbmo.tune(lambda params: next(errors), LINE, TWO, budget=1000, workers=Inline())


def test_a_misspelt_objective_stops_the_run_at_once():
    with pytest.raises(InputError, match=r"a dict with 'a', 'b'; got \{'a': 1, 'B': 2\}"):
        mbmo.tune(lambda params: {"a": 1, "B": 2}, LINE, TWO, workers=Inline())


@pytest.mark.parametrize("batch_size", [None, 2])
def test_a_free_worker_is_refilled_unless_batches_are_asked_for(batch_size, tmp_path):
    def objective(params):
        (tmp_path / str(params["x"])).touch()
        deadline = time.monotonic() + (1 if batch_size else 60)
        while params["x"] == 0 and len(list(tmp_path.iterdir())) < 4 and time.monotonic() < deadline:
            time.sleep(0.01)
        return line(params)

    study = mbmo.Study(LINE, TWO)
    study.enqueue({"x": 0})
    slow, _, third, _ = mbmo.run(study, objective, budget=4, workers=2, batch_size=batch_size).trials
    assert (third.started > slow.finished) == bool(batch_size)


def test_a_polynomial_svc_that_never_returns_is_a_timeout():
    X, _, y, _ = train_test_split(*load_iris(return_X_y=True), random_state=3)
    model = SVC(kernel="poly", degree=7, gamma=4000, C=100)

    def fit(params):
        model.fit(X, y)

    with pytest.raises(RunError, match=r"ended as timeout: stopped after 0\.3 s"):
        mbmo.tune(fit, LINE, TWO, budget=1, trial_timeout=0.3)


def test_blas_threads_are_capped_while_proposing_and_restored_after():
    def threads():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    class Watching:
        def propose(self, history, n, rng):
            seen.update(threads())
            return rng.random((n, 1))

    seen = set()
    with threadpool_limits(2):
        mbmo.tune(line, LINE, TWO, budget=6, method=Watching(), workers=Inline())
        assert (seen, threads()) == ({1}, {2})


SCRIPT = """
import os, pathlib, time, mbmo

def train(params):  # in a script without a __main__ guard
    if len(list(pathlib.Path().glob("*.done"))) >= 3:
        pathlib.Path(f"{os.getpid()} {os.getppid()}.hanging").touch()
        time.sleep(600)
    pathlib.Path(f"{params['x']}.done").touch()
    return {"a": params["x"], "b": -params["x"]}

study = mbmo.tune(train, {"x": mbmo.Real(0, 1)}, {"a": "min", "b": "min"}, workers=1, storage="run.jsonl")
print(study.stop_reason, *(trial.state for trial in study.trials))
"""


@pytest.mark.parametrize("how", [signal.SIGINT, 9])  # SIGKILL, which has no name on Windows
def test_a_stopped_driver_loses_no_finished_trial_and_leaves_no_process(how, tmp_path, eventually, is_gone):
    (tmp_path / "script.py").write_text(SCRIPT)
    command = [sys.executable, "script.py"]
    with subprocess.Popen(
        command, cwd=tmp_path, stdout=subprocess.PIPE, text=True, process_group=0
    ) as driver:
        try:
            eventually(lambda: list(tmp_path.glob("*.hanging")))
        finally:
            os.killpg(driver.pid, how)
        assert driver.stdout.read() == ("interrupted ok ok ok lost\n" if how == signal.SIGINT else "")
    (hanging,) = tmp_path.glob("*.hanging")
    eventually(lambda: all(is_gone(int(pid)) for pid in hanging.stem.split()))
    assert states(mbmo.Study(LINE, TWO, storage=tmp_path / "run.jsonl")) == ["ok", "ok", "ok", "lost"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"budget": 0}, "budget must be a whole number of at least 1; got 0"),
        ({"time_budget": "60"}, "time_budget must be a positive number of seconds"),
        ({"trial_timeout": -1}, "trial_timeout must be a positive"),
        ({"trial_memory": 4}, "trial_memory must be a number of bytes"),
        ({"batch_size": 1.5}, "batch_size must be a whole number"),
        ({"workers": -1}, "workers must be a whole number"),
        ({"workers": "4"}, "tcp://HOST:PORT"),
        ({"workers": 2.5}, "workers must be a number, a dask Client"),
    ],
)
def test_a_malformed_option_is_named(options, message):
    with pytest.raises(InputError, match=message):
        mbmo.tune(line, LINE, TWO, **options)


def test_the_tuner_loads_no_heavy_library():
    program = "import sys, mbmo; mbmo.tune, mbmo.Study; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=True
    ).stdout
    assert not {"sklearn", "pandas", "numba", "dask", "distributed", "altair", "pymoo"} & set(loaded.split())
