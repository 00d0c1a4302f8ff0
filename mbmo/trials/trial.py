"""The record of one evaluation."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any


class State(StrEnum):
    RUNNING = "running"
    OK = "ok"
    FAILED = "failed"  # the configuration's fault: an exception, a crash or a value that is no finite number
    TIMEOUT = "timeout"
    LOST = "lost"  # not the configuration's fault: it runs again as a new trial

    def __repr__(self) -> str:
        return repr(self.value)


@dataclass
class Trial:
    number: int
    params: dict[str, Any]
    state: State = State.RUNNING
    values: dict[str, float] = field(
        default_factory=dict
    )  # the objectives of an ok trial, in the user's units
    extras: dict[str, Any] = field(default_factory=dict)  # whatever else the objective returned
    message: str = ""  # why it is not ok
    traceback: str = field(default="", repr=False)  # of the exception that made it fail
    attempt: int = 1  # one more than that of the lost trial which it repeats
    started: float = 0.0  # on the study's clock, which runs on across restarts
    finished: float | None = None
    time_limit: float | None = None  # the seconds after which a timeout was stopped
    cost_at_least: float | None = None  # the seconds that a timeout had spent in its timed part

    @property
    def counts(self) -> bool:
        """Whether the trial has used up one evaluation of the budget."""
        return self.state not in (State.RUNNING, State.LOST)


@dataclass(frozen=True)
class Outcome:
    """What a worker says of an evaluation: the objective's return value, or why there is none."""

    state: State
    returned: Any = None
    message: str = ""
    traceback: str = ""
    time_limit: float | None = None
    cost_at_least: float | None = None


def plain(value: Any) -> Any:
    """The value in JSON's types, so that it is the same in memory, from a worker and from the journal."""
    if hasattr(value, "tolist") and not isinstance(value, type):
        value = value.tolist()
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
