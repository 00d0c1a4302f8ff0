import os
import time
from functools import partial

import numpy as np
import psutil
import pytest
from hypothesis import settings

from mbmo_solvers.extras import has_extra

settings.register_profile("seeded", derandomize=True, max_examples=50, deadline=None, database=None)
settings.load_profile("seeded")
os.environ.setdefault("KERAS_BACKEND", "torch")


def pytest_collection_modifyitems(items):
    for item in items:
        extras = [extra for mark in item.iter_markers("needs") for extra in mark.args]
        if missing := [extra for extra in extras if not has_extra(extra)]:
            item.add_marker(pytest.mark.skip(f"needs the extra {missing[0]}"))


@pytest.fixture(autouse=True)
def hurried(request, monkeypatch):
    """Searches get the effort that short trials get, which is a quarter of the time, unless a test is marked."""
    if not request.node.get_closest_marker("full_effort"):
        monkeypatch.setattr("mbmo.search.strategy.effort", lambda *_: 0.0)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def new_cluster():
    """Starts a real dask cluster, on loopback only."""
    from distributed import LocalCluster

    addresses = dict.fromkeys(["dashboard_address", "worker_dashboard_address"], "127.0.0.1:0")
    return partial(LocalCluster, n_workers=1, threads_per_worker=1, host="127.0.0.1", **addresses)


@pytest.fixture(scope="module")
def cluster(new_cluster):
    with new_cluster() as cluster:
        yield cluster


@pytest.fixture(scope="module")
def client(cluster):
    from distributed import Client

    with Client(cluster, set_as_default=False) as client:
        yield client


@pytest.fixture
def drive():
    """Run a study by hand, in synchronous batches."""

    def drive(study, objective, rounds, batch=1):
        for _ in range(rounds):
            for trial in study.ask(batch):
                try:
                    result = objective(trial.params)
                except RuntimeError as error:
                    study.fail(trial, error)
                else:
                    study.tell(trial, result)
        return study

    return drive


@pytest.fixture
def clock(monkeypatch):
    """Stops this process's wall clocks, which then move only by `clock.advance(seconds)`."""

    class Clock:
        now = 0.0

        def advance(self, seconds):
            self.now += seconds

    clock = Clock()
    for name in ("monotonic", "perf_counter"):
        monkeypatch.setattr(time, name, lambda: clock.now)
    return clock


@pytest.fixture
def eventually():
    def eventually(condition, seconds=60):
        deadline = time.monotonic() + seconds
        while not condition():
            assert time.monotonic() < deadline, "the condition never came true"
            time.sleep(0.02)

    return eventually


@pytest.fixture
def is_gone():
    def is_gone(pid):
        try:
            return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return is_gone
