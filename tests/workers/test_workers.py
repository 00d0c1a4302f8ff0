"""The same contract for local workers and for those of a real dask cluster."""

import ctypes
import os
import subprocess
import sys
import threading
import time

import numpy as np
import psutil
import pytest

import mbmo
from mbmo.workers import Limits, available_cores

WINDOWS = sys.platform == "win32"


def test_the_process_is_long_lived_and_repeats_are_evaluated_again(evaluate):
    assert evaluate(os.getpid).returned == evaluate(os.getpid).returned != os.getpid()
    assert evaluate(time.time_ns).returned != evaluate(time.time_ns).returned


def test_an_exception_keeps_its_message(evaluate):
    outcome = evaluate(lambda: int("seven"))
    assert outcome.state == "failed"
    assert outcome.message == "ValueError: invalid literal for int() with base 10: 'seven'"
    assert "in <lambda>" in outcome.traceback


@pytest.mark.parametrize(
    ("crash", "message"),
    [
        (os.abort, "exit code" if WINDOWS else "Abort"),
        (lambda: os._exit(3), "exit code 3"),
        (sys.exit, "SystemExit"),
    ],
)
def test_a_crash_costs_one_trial(evaluate, crash, message):
    outcome = evaluate(crash)
    assert outcome.state == "failed" and message in outcome.message
    assert evaluate(lambda: 1).returned == 1


@pytest.mark.parametrize("where", [1, mbmo.InDriver()])
def test_a_number_beyond_all_floats_fails_only_its_trial(where):
    results = [10**400, 1, -(10**400), 2]

    def objective(params, trial):
        return results[trial.number]

    study = mbmo.tune(objective, {"x": mbmo.Real(0, 1)}, {"a": "min"}, budget=4, workers=where)
    assert [trial.state for trial in study.trials] == ["failed", "ok", "failed", "ok"]
    assert "not a finite number" in study.trials[0].message


def test_a_timeout_stops_native_code_and_all_that_it_started(evaluate, eventually, is_gone):
    def start_helper():
        return [os.getpid(), subprocess.Popen([sys.executable, "-Sc", "import time; time.sleep(60)"]).pid]

    def sleep_with_the_gil():
        ctypes.PyDLL("kernel32").Sleep(60_000) if WINDOWS else ctypes.PyDLL(None).sleep(60)

    pids = evaluate(start_helper).returned
    outcome = evaluate(sleep_with_the_gil, seconds=0.2)
    assert (outcome.state, outcome.time_limit) == ("timeout", 0.2)
    eventually(lambda: all(map(is_gone, pids)))
    assert evaluate(lambda: 1).returned == 1


def test_too_much_memory_ends_the_trial(evaluate):
    def hog():
        block = np.ones(40_000_000)
        time.sleep(60)
        return block

    outcome = evaluate(hog, memory=250e6)
    assert outcome.state == "failed" and "out of memory" in outcome.message


def test_a_killed_supervisor_loses_the_trial_and_leaves_no_runner(evaluate, eventually, is_gone):
    def kill_own_supervisor():
        psutil.Process().parent().kill()
        time.sleep(60)

    runner = evaluate(os.getpid).returned
    assert evaluate(kill_own_supervisor).state == "lost"
    eventually(lambda: is_gone(runner))
    assert evaluate(lambda: 1).returned == 1


def test_only_the_timed_part_bounds_the_cost(tmp_path):
    def objective(params):
        def hang_if(place):
            if params["hang"] == place:
                end = time.process_time() + 0.1
                while time.process_time() < end:
                    pass
                (tmp_path / place).touch()
                time.sleep(600)

        hang_if("before")
        with mbmo.timed():
            hang_if("inside")
        hang_if("after")

    def cost(place):
        for seconds in (0.25, 1, 4, 16, 64):  # until it gets there, however busy the machine is
            outcome = pool.submit({"hang": place}, Limits(seconds)).result()
            if (tmp_path / place).exists():
                return outcome.cost_at_least
        pytest.fail(f"the objective never got to {place!r}")

    with mbmo.LocalWorkers(1).start(objective) as pool:
        after, before, inside = map(cost, ["after", "before", "inside"])
    assert before == 0 <= after < 0.05 < inside


def test_without_a_timed_part_the_whole_limit_bounds_the_cost(evaluate):
    assert evaluate(lambda: time.sleep(60), seconds=0.1).cost_at_least == 0.1


def test_an_objective_that_starts_threads_is_never_forked():
    class Threaded:
        def prepare(self):
            self.thread = threading.Thread(target=time.sleep, args=[60], daemon=True)
            self.thread.start()

        def __call__(self, params):
            return self.thread.is_alive()

    with mbmo.LocalWorkers(1).start(Threaded()) as pool:
        assert pool.submit({}, Limits()).result().returned is True


def test_an_objective_that_cannot_be_pickled_is_refused_at_once(workers):
    lock = threading.Lock()
    with pytest.raises(mbmo.InputError, match=r"cannot be pickled.*lock"), workers.start(lambda params: lock):
        pass


def test_an_objective_that_cannot_be_loaded_ends_the_run():
    class Unloadable:
        def prepare(self):
            raise FileNotFoundError("data.csv")

    with mbmo.LocalWorkers(1).start(Unloadable()) as pool, pytest.raises(mbmo.RunError, match=r"data\.csv"):
        pool.submit({}, Limits()).result()


def test_a_study_runs_through_a_schedulers_address_and_leaves_nothing(cluster, client, eventually, is_gone):
    def tune(workers, **options):
        def objective(params):
            return {"a": params["x"], "b": 1 - params["x"], "pid": os.getpid()}

        space, objectives = {"x": mbmo.Real(0, 1)}, {"a": "min", "b": "min"}
        return mbmo.tune(
            objective, space, objectives, budget=9, batch_size=3, seed=0, workers=workers, **options
        )

    plugins = client.run(lambda dask_worker: set(dask_worker.plugins))
    remote, local = tune(cluster.scheduler_address, trial_timeout=3600), tune(2)
    assert [trial.values for trial in remote.trials] == [trial.values for trial in local.trials]
    assert client.run(lambda dask_worker: set(dask_worker.plugins)) == plugins
    eventually(lambda: all(is_gone(trial.extras["pid"]) for trial in remote.trials + local.trials))


def test_a_run_waits_for_a_late_worker_and_says_so(cluster, client, caplog, eventually):
    cluster.scale(0)
    eventually(lambda: not client.nthreads())
    latecomer = threading.Thread(
        target=lambda: (eventually(lambda: "waiting" in caplog.text), cluster.scale(1))
    )
    latecomer.start()
    study = mbmo.tune(
        lambda params: params["x"], {"x": mbmo.Real(0, 1)}, {"a": "min"}, budget=2, workers=client
    )
    latecomer.join()
    assert [trial.state for trial in study.trials] == ["ok", "ok"]
    assert f"waiting for a worker to join the dask scheduler at {cluster.scheduler_address}" in caplog.text


def test_the_default_worker_count_follows_the_allocation(monkeypatch):
    monkeypatch.setattr("joblib.cpu_count", lambda: 64)
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "2")
    assert available_cores() == 2
