"""`tune` and `run`."""

import logging
import os
import signal
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any

from mbmo.errors import require
from mbmo.methods import Method
from mbmo.space import Categorical, Parameter
from mbmo.study import Study
from mbmo.trials import Bounds, Objective
from mbmo.tuning.loop import INTERRUPTED, SPACE_USED_UP, Loop
from mbmo.tuning.plan import Plan
from mbmo.tuning.progress import progress_display
from mbmo.workers import DaskWorkers, LocalWorkers, ObjectiveFunction, as_workers
from mbmo.workers.package import pickled

logger = logging.getLogger("mbmo")


def tune(
    objective: ObjectiveFunction,
    space: Mapping[str, Parameter],
    objectives: Mapping[str, Objective | str],
    *,
    method: Method | str = "ehvi",
    constraints: Mapping[str, Bounds] | None = None,
    storage: str | os.PathLike[str] | None = None,
    seed: int | None = None,
    initial_size: int | None = None,
    fingerprint: Mapping[str, Any] | None = None,
    **run_options: Any,
) -> Study:
    """Search `space` for the best trade-offs among the `objectives` that `objective(params)` returns.

    This makes a `Study` and hands it to `run`, whose options it takes too: `budget`, `time_budget`, `workers`,
    `trial_timeout`, `trial_memory`, `batch_size` and `progress`.
    """
    study = Study(
        space,
        objectives,
        method=method,
        constraints=constraints,
        storage=storage,
        seed=seed,
        initial_size=initial_size,
        fingerprint=fingerprint,
    )
    return run(study, objective, **run_options)


def run(
    study: Study,
    objective: ObjectiveFunction,
    *,
    budget: int | None = None,
    time_budget: float | None = None,
    workers: Any = None,
    trial_timeout: float | Callable[[Study], float] | None = None,
    trial_memory: float | None = None,
    batch_size: int | None = None,
    progress: bool = False,
) -> Study:
    """Evaluate a study's trials until it has had `budget` evaluations or `time_budget` seconds in all.

    With neither, the budget is 100. `workers` is a number of local processes, a dask `Client` or a scheduler's
    address. A free worker gets a new point at once, unless `batch_size` asks for synchronous batches.
    Ctrl-C returns the study as it stands, and `study.stop_reason` says why the run ended.
    """
    require(callable(objective), "the objective", "a function of the parameters", objective)
    plan = Plan(budget, time_budget, trial_timeout, trial_memory, batch_size)
    workers = as_workers(plan.default_workers if workers is None else workers)
    if isinstance(workers, LocalWorkers | DaskWorkers):
        for name, parameter in study.ledger.space.parameters.items():
            if isinstance(parameter, Categorical):
                pickled(parameter.choices, f"a choice of parameter {name!r}")

    with ExitStack() as stack:
        stack.enter_context(study.ledger.held())
        study.ledger.restart_clock()
        interrupted = stack.enter_context(_deferred_interrupt())
        pool = stack.enter_context(workers.start(objective))
        show_progress = stack.enter_context(progress_display(study, plan)) if progress else lambda: None
        study.stop_reason = Loop(study, pool, plan, interrupted).run(show_progress)
        study.ledger.note_stop(study.stop_reason)
    early = study.stop_reason in (INTERRUPTED, SPACE_USED_UP)
    logger.log(logging.WARNING if early else logging.INFO, "the run has stopped: %s", study.stop_reason)
    return study


@contextmanager
def _deferred_interrupt() -> Iterator[threading.Event]:
    """Turn the first Ctrl-C into a request, so that it cannot fall between a result and its record."""
    interrupted = threading.Event()
    previous = signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or previous is None:
        yield interrupted
        return

    def request_stop(*_: object) -> None:
        signal.signal(signal.SIGINT, previous)
        interrupted.set()

    signal.signal(signal.SIGINT, request_stop)
    try:
        yield interrupted
    finally:
        signal.signal(signal.SIGINT, previous)
