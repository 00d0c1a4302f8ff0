"""The workers' role."""

from collections.abc import Callable
from concurrent.futures import Future
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, Protocol

from mbmo.space import Params
from mbmo.trials import Outcome

ObjectiveFunction = Callable[[Params], Any]


@dataclass(frozen=True)
class Limits:
    """What one evaluation may use."""

    seconds: float | None = None
    memory: float | None = None  # bytes


class Pool(Protocol):
    def slots(self) -> int:
        """How many evaluations can run at once just now. With none, the run waits."""

    def submit(self, params: Params, limits: Limits) -> Future[Outcome]:
        """Start an evaluation. An exception in the future ends the run; a bad trial is an Outcome."""


class Workers(Protocol):
    def start(self, objective: ObjectiveFunction) -> AbstractContextManager[Pool]:
        """A pool that evaluates the objective. Leaving the context stops whatever still runs."""
