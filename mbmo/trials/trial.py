"""The record of one evaluation."""

import math
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

from mbmo.errors import is_number
from mbmo.trials.curve import Curve

_LARGEST = sys.float_info.max


class State(StrEnum):
    """The state of a trial. Each member equals its name in lower case, so `trial.state == "ok"` works.

    Attributes
    ----------
    RUNNING : str
        It has started and not ended.
    OK : str
        It has values. This includes a trial that was stopped or timed out after it had reported.
    PAUSED : str
        It was stopped in a `resumable` study, and may be continued. Meanwhile it has values as if it were `"ok"`,
        unless its steps are no results.
    STOPPED : str
        It was stopped early in a study without `partial_results`, so it has reports and no values.
    FAILED : str
        It raised an exception, crashed, ran out of memory or returned no finite number.
    TIMEOUT : str
        It was stopped at its time limit.
    LOST : str
        Its worker or its run ended first. It uses no budget, and runs again, up to four attempts in all: as a
        new trial, or in a `resumable` study from its last report.
    """

    RUNNING = "running"
    OK = "ok"
    PAUSED = "paused"
    STOPPED = "stopped"
    FAILED = "failed"
    TIMEOUT = "timeout"
    LOST = "lost"

    def __repr__(self) -> str:
        return repr(self.value)


class Pause(NamedTuple):
    """A break in a training that was resumed. Its times are on the study's clock."""

    step: int
    began: float
    ended: float
    duration: float | None  # the trial's duration up to the pause
    host: str  # the host that ran it up to the pause


@dataclass
class Trial:
    """The record of one evaluation, as a study keeps it.

    Attributes
    ----------
    number : int
        Its position in the study, from 0.
    params : dict
        Its configuration: a value for each active parameter.
    state : State
        Whether it is running, or how it ended.
    values : dict
        Its result for each objective, or an empty dict. After repeats, these are the means.
    extras : dict
        Whatever else the objective returned, as JSON values. This includes the values of constraints.
    message : str
        Why it failed, timed out or was lost.
    traceback : str
        The traceback of the exception that made it fail.
    attempt : int
        1, or one more than the attempt of the lost trial that it replaces.
    started : float
        When it started, in seconds on the study's `clock`.
    finished : float or None
        When it ended, on the same clock.
    duration : float or None
        The wall time of the evaluation in seconds, without its pauses, if a worker measured it.
    time_limit : float or None
        After a timeout, the seconds after which it was stopped.
    cost_at_least : float or None
        After a timeout, the seconds that it had spent in `timed` blocks, or in all if it had none.
    host : str
        The machine that it ran on, if a worker ran it.
    worker : str
        The worker that ran it, on a cluster.
    repeats : list of dict
        The values of its further measurements.
    step : int or None
        If it has reported, the step that `values` are from.
    curve : Curve or None
        All its reports.
    resume_step : int
        The step after which its training carries on, or 0 for a fresh training.
    stopped : bool
        Whether its training was stopped early, by the study or at a time limit.
    baseline : bool
        Whether it has the parameters' defaults or one of the `initial` configurations.
    forbidden : bool
        Whether `allowed` forbids it, which keeps an imported or earlier trial off the front.
    """

    number: int
    params: dict[str, Any]
    state: State = State.RUNNING
    values: dict[str, float] = field(default_factory=dict)
    extras: dict[str, Any] = field(default_factory=dict)
    message: str = ""
    traceback: str = field(default="", repr=False)
    attempt: int = 1
    started: float = 0.0
    finished: float | None = None
    time_limit: float | None = None
    cost_at_least: float | None = None
    host: str = ""
    worker: str = ""
    duration: float | None = None
    repeats: list[dict[str, float]] = field(default_factory=list)
    standard_errors: dict[str, float] = field(default_factory=dict)  # of the values, from the repeats
    step: int | None = None
    curve: Curve | None = field(default=None, repr=False, compare=False)
    smoothed: dict[str, float] = field(default_factory=dict, repr=False)  # values of a noisy curve
    resume_step: int = 0
    pauses: list[Pause] = field(default_factory=list, repr=False)
    plan: dict[str, Any] = field(default_factory=dict, repr=False)  # what its proposal has asked for
    stopped: bool = False
    baseline: bool = False
    forbidden: bool = False
    root: Path | None = field(default=None, repr=False, compare=False)  # holds the trials' folders

    @property
    def resume_seconds(self) -> float:
        """The training time up to `resume_step`."""
        curve = self.curve
        return curve.seconds[curve.row_of(self.resume_step)] if curve and self.resume_step else 0.0

    @property
    def path(self) -> Path:
        """The path of the trial's folder, which may not exist."""
        assert self.root
        return self.root / str(self.number)

    @property
    def folder(self) -> Path:
        """The folder for its checkpoints and logs. It is created when first used while the trial runs."""
        if self.state == State.RUNNING:
            self.path.mkdir(parents=True, exist_ok=True)
        return self.path

    def standard_error(self, objective: str) -> float | None:
        """Get the standard error of one of the trial's values.

        Parameters
        ----------
        objective : str
            The objective's name.

        Returns
        -------
        float or None
            The standard error from the repeats, or the one that the objective returned as `<name>_se`. It is the
            larger if there are both, and `None` if there is neither.
        """
        known = [self.standard_errors.get(objective), self.extras.get(f"{objective}_se")]
        return max((float(error) for error in known if is_number(error)), default=None)  # type: ignore[arg-type]


@dataclass(frozen=True)
class Outcome:
    """How an evaluation ended, as a pool of workers returns it and `Study.record` takes it.

    Parameters
    ----------
    state : State
        How it ended.
    returned : object, default=None
        What the objective returned.
    message : str, default=""
        Why there is no result.
    traceback : str, default=""
        The traceback of the exception that made it fail.
    time_limit : float, default=None
        For a timeout, the seconds after which it was stopped.
    cost_at_least : float, default=None
        For a timeout, a lower bound of the `cost=True` objective.
    host : str, default=""
        The machine that it ran on.
    worker : str, default=""
        The worker that ran it, if the host has several.
    duration : float, default=None
        The wall time of the evaluation, in seconds.
    """

    state: State
    returned: Any = None
    message: str = ""
    traceback: str = ""
    time_limit: float | None = None
    cost_at_least: float | None = None
    host: str = ""
    worker: str = ""
    duration: float | None = None


def plain(value: Any) -> Any:
    """The value in JSON's types, so that it is the same in memory, from a worker and from the journal."""
    if hasattr(value, "tolist") and not isinstance(value, type):
        value = value.tolist()
    if isinstance(value, int | Fraction) and not -_LARGEST <= value <= _LARGEST:  # float() would refuse it
        return math.inf if value > 0 else -math.inf
    if value is None or type(value) in (bool, int, float, str):
        return value
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, str):
        return str(value)
    return (
        float(value) if hasattr(type(value), "__float__") and not isinstance(value, complex) else repr(value)
    )
