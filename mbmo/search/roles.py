"""The strategy's role: what to train next, and when a training has had enough."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, Protocol

import numpy as np

from mbmo.errors import is_number, require, require_count, require_seconds
from mbmo.space import Params
from mbmo.trials import Trial, Trials


@dataclass(frozen=True)
class Budgets:
    """What is left of the budgets. `Study.ask` describes the fields."""

    evaluations_left: int | None = None
    seconds_left: float | None = None
    time_limit: float | None = None

    def __post_init__(self) -> None:
        if self.evaluations_left is not None:
            require_count("evaluations_left", self.evaluations_left, minimum=0)
        if self.seconds_left is not None:
            require(is_number(self.seconds_left), "seconds_left", "a number", self.seconds_left)
        if self.time_limit is not None:
            require_seconds("time_limit", self.time_limit)


@dataclass(frozen=True)
class Proposal:
    """A configuration to start, or a paused trial to continue. The other fields become the trial's `plan`."""

    what: Params | Trial
    step: int | None = None  # the step that it is meant to reach
    until: int | None = None  # the step before which it is not to be cut short
    extends: int | None = None  # the trial whose configuration it takes further, from scratch
    is_broad: bool = False  # it was drawn from the whole space, and not aimed by a method
    is_whole: bool = False  # it is to be trained to the end, however it looks on the way
    seconds: float | None = None  # the seconds that it is meant to take
    time_limit: float | None = None  # the seconds after which `run` kills it
    repeat_of: int | None = None  # the trial that it measures again

    @property
    def plan(self) -> dict[str, Any]:
        return {
            name: value
            for name, value in vars(self).items()
            if name != "what" and value is not None and value is not False
        }


class Verdict(Enum):
    """The decision on a running trial.

    In a study that is not resumable, a pause ends the trial too, and its configuration may be run again.
    """

    GO_ON = auto()
    PAUSE = auto()
    STOP = auto()


class Strategy(Protocol):
    """The decisions of one study. It reads the study through `view`, and the study records what it decides."""

    def propose(self, view: Trials, n: int, budgets: Budgets, rng: np.random.Generator) -> list[Proposal]:
        """Choose n trials, or as many as the space has left."""

    def judge(self, view: Trials, trial: Trial, budgets: Budgets) -> Verdict:
        """Decide on a running trial that has reported, between `min_steps` and `max_steps`."""
