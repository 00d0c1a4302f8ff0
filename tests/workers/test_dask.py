"""mbmo as a guest on a user's dask cluster."""

import subprocess
import sys
import time

import psutil

import mbmo
from mbmo.workers import Limits

LINE, ONE = {"x": mbmo.Real(0, 1)}, {"a": "min"}


def state_of(client):
    def of_scheduler(dask_scheduler):
        scheduler = dask_scheduler
        handlers = {name: repr(handler) for name, handler in scheduler.handlers.items()}
        topics = [topic for topic in scheduler.get_events() if "mbmo" in topic]
        return handlers, set(vars(scheduler)), set(scheduler.plugins), set(scheduler.worker_plugins), topics

    def of_worker(dask_worker):
        return set(dask_worker.plugins), set(dask_worker.handlers), set(dask_worker.stream_handlers)

    return client.run_on_scheduler(of_scheduler), client.run(of_worker)


def test_runs_that_overlap_leave_the_cluster_as_it_was(client):
    def train(params, trial):
        trial.report(1, params["x"])
        trial.should_stop()

    before = state_of(client)
    first = mbmo.DaskWorkers(client).start(print)
    first.__enter__()
    with mbmo.DaskWorkers(client).start(print) as pool:
        first.__exit__(None, None, None)
        pool.expect(7)
        pool.slots()
        assert client.cluster.scheduler.adaptive_target() == 7
        assert mbmo.tune(train, LINE, ONE, budget=2, workers=client).trials[1].curve
    assert state_of(client) == before


def test_a_killed_driver_leaves_the_cluster_as_it_was(client, tmp_path, eventually):
    program = f"""
import mbmo, pathlib, time
def train(params, trial):
    trial.report(1, 0.5)
    pathlib.Path({str(tmp_path / "running")!r}).touch()
    time.sleep(600)
mbmo.tune(train, {{"x": mbmo.Real(0, 1)}}, {{"a": "min"}}, workers={client.scheduler.address!r})
"""
    before = state_of(client)
    with subprocess.Popen([sys.executable, "-c", program]) as driver:
        eventually((tmp_path / "running").exists)
        driver.kill()
    eventually(lambda: state_of(client) == before)


def test_a_replacement_worker_is_offered_only_after_the_loss_is_known(client, eventually, monkeypatch):
    def kill_own_worker(params):
        psutil.Process().parent().parent().kill()
        time.sleep(600)

    monkeypatch.setattr("mbmo.workers.dask.pool.RECOUNT_SECONDS", -1)
    with mbmo.DaskWorkers(client).start(kill_own_worker) as pool:
        (old,) = pool.slots()
        future = pool.submit({}, Limits(), old)
        eventually(lambda: client.nthreads().keys() - {old.worker})  # the nanny has replaced it unseen
        assert pool.slots() == []
        assert future.result(timeout=0).state == "lost"
        assert len(pool.slots()) == 1
