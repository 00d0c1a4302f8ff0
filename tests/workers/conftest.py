import pytest

import mbmo
from mbmo.workers import Limits, as_workers
from mbmo.workers.process import supervisor, tree


@pytest.fixture(scope="module", params=["local", "spawned", "dask"])
def workers(request):
    """A slot with a GPU starts its runners as Windows and macOS do."""
    if request.param == "spawned":
        return mbmo.LocalWorkers(gpus=[0])
    return as_workers(1 if request.param == "local" else request.getfixturevalue("client"))


@pytest.fixture(scope="session")
def unhurried():
    """Has an objective's supervisor wait far longer for processes that are on their way out."""

    def prepare():
        supervisor.MAX_EXIT_SECONDS *= 20
        tree.MAX_KILL_SECONDS *= 20

    def unhurried(objective):
        objective.prepare = prepare
        return objective

    return unhurried


@pytest.fixture(scope="module")
def evaluate(workers, unhurried):
    """Runs a function in a worker. All tests share the worker, so each also shows that it outlives the others."""
    with workers.start(unhurried(lambda params: params["do"]())) as pool:
        yield lambda do, **limits: pool.submit({"do": do}, Limits(**limits)).result(timeout=120)
