"""A run's budgets and limits."""

import math
from dataclasses import dataclass

from mbmo.errors import is_number, require, require_count, require_seconds
from mbmo.workers import Limits, available_cores

DEFAULT_BUDGET = 100
LEAST_ROUNDS = 8  # a model helps only if most trials start after others have ended


@dataclass(frozen=True)
class Plan:
    budget: int | None = None
    time_budget: float | None = None
    trial_timeout: float | None = None
    trial_memory: float | None = None
    batch_size: int | None = None

    def __post_init__(self) -> None:
        for name in ("budget", "batch_size"):
            if getattr(self, name) is not None:
                require_count(name, getattr(self, name))
        for name in ("time_budget", "trial_timeout"):
            if getattr(self, name) is not None:
                require_seconds(name, getattr(self, name))
        if self.trial_memory is not None:
            enough = is_number(self.trial_memory) and self.trial_memory >= 1e6
            require(enough, "trial_memory", "a number of bytes, at least 1e6", self.trial_memory)

    @property
    def evaluations(self) -> float:
        return self.budget or (math.inf if self.time_budget else DEFAULT_BUDGET)

    @property
    def seconds(self) -> float:
        return self.time_budget or math.inf

    @property
    def limits(self) -> Limits:
        return Limits(self.trial_timeout, self.trial_memory)

    @property
    def default_workers(self) -> int:
        return int(min(available_cores(), self.batch_size or max(2, self.evaluations / LEAST_ROUNDS)))
