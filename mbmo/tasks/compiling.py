"""Loading and compiling the learners, so that no fit's time includes it."""

import importlib
import logging
import os

import numpy as np

from mbmo.errors import RunError
from mbmo.tasks.learners import LEARNERS, SETTINGS
from mbmo.tasks.task import Task, fit
from mbmo_solvers import store

logger = logging.getLogger("mbmo")

WARM_UP_ROWS = 24  # rows of the tiny fit that loads a learner's code


def load_lightgbm() -> None:
    """Import LightGBM. Its wheels need an OpenMP library that they do not bring, and that slim containers lack."""
    try:
        importlib.import_module("lightgbm")
    except OSError as error:
        raise RunError(
            f"boosting needs OpenMP, which LightGBM cannot load ({str(error).splitlines()[0]}); install it with "
            "'apt install libgomp1', 'dnf install libgomp' or 'brew install libomp', or choose other solvers"
        ) from None


def warm_up(task: Task, solver: str, thoroughly: bool = False) -> None:
    """Run a tiny fit, whatever the data's size. `thoroughly` also loads the code that only some settings need."""
    if solver == "boosting":
        load_lightgbm()
    params = {name: SETTINGS[name].usual for name in LEARNERS[solver].settings}
    model = task.estimator(params | {"solver": solver}, steps=2)
    if thoroughly and hasattr(model, "warm_up"):
        model.warm_up()
    y = np.arange(WARM_UP_ROWS) % 3
    X = np.random.default_rng(0).integers(2, size=(len(y), getattr(model, "categories", 0) + 2)) + y[:, None]
    fit(model, X.astype(float), y, None)
    task.problem.predictions(model, X.astype(float))


class Warmer:
    """Warms up a worker's learners: all of them `ahead` of the first trial, or else each at its first use.

    Warming up all takes over a second, so only a timed search does it ahead. There, a learner's first trial could
    not spare the time.
    """

    def __init__(self, task: Task, ahead: bool) -> None:
        self._task, self._ahead = task, ahead
        self._warm: set[tuple[int, str]] = set()

    def prepare(self) -> None:
        for learner in self._task.learners if self._ahead else ():
            warm_up(self._task, learner.name, thoroughly=True)

    def warm(self, solver: str) -> None:
        """Warm a solver up once per process, since a forked one pays for each memory page at its first use."""
        if (key := (os.getpid(), solver)) not in self._warm:
            self._warm.add(key)
            warm_up(self._task, solver, thoroughly=not self._ahead)


def compile_once(task: Task) -> None:
    """Compile the task's solvers, if they need it, before a run's clock starts.

    A mark among the stored code says which solvers are compiled, since numba is slow to tell.
    """
    if LEARNERS["boosting"] in task.learners:
        load_lightgbm()
    marks = {each.name: f"{each.name} is compiled for {task.problem.name}" for each in task.learners}
    if not (missing := [solver for solver, mark in marks.items() if not store.read(mark)]):
        return
    logger.warning("compiling the solvers, which takes some seconds the first time")
    with task.on_one_thread():
        for solver in missing:
            warm_up(task, solver, thoroughly=True)
            store.write(marks[solver], b"yes")
