"""A run's budgets and limits."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from mbmo.errors import is_number, require, require_count, require_seconds
from mbmo.search.horizon import DEFAULT_BUDGET
from mbmo.study import Study
from mbmo.trials import Trial
from mbmo.workers import Limits, available_cores

MIN_ROUNDS = 8  # a model helps only if most trials start after others have ended

Callback = Callable[[Study, Trial], object]


@dataclass(frozen=True)
class Plan:
    budget: int | None = None
    time_budget: float | None = None
    trial_timeout: float | Callable[[Study], float] | None = None
    trial_memory: float | None = None
    batch_size: int | None = None
    remeasure: bool = False
    callbacks: Sequence[Callback] = ()
    prune_checkpoints: bool = False

    def __post_init__(self) -> None:
        for name in ("budget", "batch_size"):
            if getattr(self, name) is not None:
                require_count(name, getattr(self, name))
        if self.time_budget is not None:
            require_seconds("time_budget", self.time_budget)
        if self.trial_timeout is not None and not callable(self.trial_timeout):
            require_seconds("trial_timeout", self.trial_timeout)
        if self.trial_memory is not None:
            enough = is_number(self.trial_memory) and self.trial_memory >= 1e6
            require(enough, "trial_memory", "a number of bytes, at least 1e6", self.trial_memory)
        for name in ("remeasure", "prune_checkpoints"):
            require(getattr(self, name) in (True, False), name, "True or False", getattr(self, name))
        legal = isinstance(self.callbacks, Sequence) and all(map(callable, self.callbacks))
        require(legal, "callbacks", "a list of functions of the study and a trial", self.callbacks)

    @property
    def evaluations(self) -> float:
        return self.budget or (math.inf if self.time_budget else DEFAULT_BUDGET)

    @property
    def seconds(self) -> float:
        return self.time_budget or math.inf

    def limits(self, study: Study) -> Limits:
        """The time and memory that a trial may use if it starts now."""
        seconds = self.trial_timeout(study) if callable(self.trial_timeout) else self.trial_timeout
        return Limits(seconds, self.trial_memory)

    @property
    def width(self) -> float:
        """The most evaluations that are worth running at once."""
        return self.batch_size or max(2, self.evaluations / MIN_ROUNDS)

    @property
    def default_workers(self) -> int:
        return int(min(available_cores(), self.width))
