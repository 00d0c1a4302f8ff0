"""No workers at all."""

from concurrent.futures import Future
from contextlib import AbstractContextManager, nullcontext
from copy import copy
from dataclasses import dataclass

from mbmo.errors import InputError
from mbmo.space import Params
from mbmo.trials import Outcome, State
from mbmo.workers.process.runner import attempt
from mbmo.workers.roles import Limits, ObjectiveFunction, Pool, Slot


@dataclass(frozen=True)
class InDriver:
    """Evaluates trials one at a time in your own process, where a debugger can reach them.

    Nothing is pickled. `trial_timeout` and `trial_memory` cannot be used, and a crash ends your program.
    """

    def start(self, objective: ObjectiveFunction) -> AbstractContextManager[Pool]:
        return nullcontext(_DriverPool(objective))


@dataclass(frozen=True)
class _DriverPool:
    objective: ObjectiveFunction
    can_kill = False  # so a strategy's own time limits are left out

    def slots(self) -> list[Slot]:
        return [Slot()]

    def submit(self, params: Params, limits: Limits, slot: Slot | None = None) -> Future[Outcome]:
        if limits != Limits():
            raise InputError("InDriver cannot enforce trial_timeout or trial_memory; use workers=1")
        future: Future[Outcome] = Future()
        future.set_result(attempt(lambda: Outcome(State.OK, self.objective(copy(params))), caught=Exception))
        return future
