"""What a trial and the driver say to each other."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from mbmo.space import Params

# The position in the trial's stream, the step, the seconds and the pickled values. Without a step it is the
# question whether to stop. A bare tuple is several times quicker to pickle than any class.
Message = tuple[int, int | None, float, bytes]


class VerdictMessage(NamedTuple):
    """The driver's answer to a trial. Each includes all earlier ones, so only the newest needs to arrive."""

    key: int
    heard: float = 0  # the position up to which the driver has dealt with the messages
    stop: bool = False
    fault: str = ""  # of a malformed report


@dataclass(frozen=True)
class TrialInfo:
    """What a trial is told of itself."""

    key: int  # of this evaluation, since a trial's number comes again with its repeats
    number: int
    folder: Path | None  # None for a temporary one
    last_step: int | None
    resumable: bool = False
    resume_step: int = 0
    resume_seconds: float = 0.0  # of training, up to that step


class Line(Protocol):
    """The trial's end of the channel."""

    def send(self, message: Message) -> None: ...

    def newest(self, timeout: float) -> VerdictMessage:
        """The latest verdict, after waiting up to so many seconds if there is no new one."""


class Uplink(Protocol):
    """A slot's way to the driver."""

    forward: Callable[[VerdictMessage], None]  # set by the slot, to get the verdicts

    def deliver(self, messages: list[Message]) -> None:
        """Pass the messages on to the driver, without waiting."""


class Assignment(dict[str, Any]):
    """Parameters that carry their `TrialInfo` through any pool. The `line` stays behind in its process."""

    def __init__(self, params: Params, info: TrialInfo, line: Line | None = None) -> None:
        super().__init__(params)
        self.info, self.line = info, line

    def copy(self) -> "Assignment":
        return Assignment(self, self.info, self.line)

    __copy__ = copy

    def __reduce__(self) -> tuple[Any, ...]:
        return Assignment, (dict(self), self.info)


class ResultWithReports(NamedTuple):
    """What an objective returned, with the reports for which its pool had no line."""

    returned: Any
    messages: list[Message]
