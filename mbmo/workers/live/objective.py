"""Objectives that take a trial, made to look like those that do not."""

import inspect
import math
from collections.abc import Callable
from contextlib import closing
from typing import Any

from mbmo.errors import require
from mbmo.space import Params
from mbmo.workers.live.link import Link
from mbmo.workers.live.messages import Assignment, Message, ResultWithReports, VerdictMessage
from mbmo.workers.live.trial import LiveTrial


def takes_trial(objective: Callable[..., Any]) -> bool:
    """Whether its second positional parameter has no default, or is `trial=None`."""
    try:
        own = list(inspect.signature(objective, follow_wrapped=False).parameters.values())
        # A decorator that passes everything on has the parameters of what it wraps.
        passes_on = any(parameter.kind == parameter.VAR_POSITIONAL for parameter in own[:2])
        second = (list(inspect.signature(objective).parameters.values()) if passes_on else own)[1]
    except (ValueError, TypeError, IndexError):  # some builtins have no signature
        return False
    is_positional = second.kind in (second.POSITIONAL_ONLY, second.POSITIONAL_OR_KEYWORD)
    return is_positional and (
        second.default is second.empty or (second.name == "trial" and second.default is None)
    )


class WithTrial:
    """Calls `objective(params, trial)` for the parameters alone, so that no pool needs to know of trials.

    If the objective has a true attribute `waits_for_verdicts`, `should_stop()` always waits for the verdict on
    the newest report.
    """

    def __init__(self, objective: Callable[..., Any]) -> None:
        self._objective = objective

    def __getattr__(self, name: str) -> Any:
        """Expose the objective's own attributes, such as `prepare`."""
        if name.startswith("_") and name != "__name__":
            raise AttributeError(name)
        return getattr(self._objective, name)

    def __call__(self, params: Params, *own: Any, **named: Any) -> Any:
        if own or named:  # a user's pool has its own use for the second parameter
            return self._objective(params, *own, **named)
        accepted = "the object that submit() received, or its copy(), if the objective takes a trial"
        require(isinstance(params, Assignment), "the parameters that a pool passes on", accepted, params)
        assert isinstance(params, Assignment)
        kept = _Kept()
        always_wait = bool(getattr(self._objective, "waits_for_verdicts", False))
        trial = LiveTrial(params, params.info, params.line or kept, always_wait)
        trial.objective = self._objective
        trial.has_own_process = params.line is not None and Link.of(params) is None
        with closing(trial), trial.stopwatch.running(), trial.cleanup:
            returned = self._objective(dict(params), trial)
        return ResultWithReports(returned, kept.messages) if kept.messages else returned


class _Kept:
    """The line of a trial that a user's pool has sent to another process. It leads nowhere."""

    def __init__(self) -> None:
        self.messages: list[Message] = []

    def send(self, message: Message) -> None:
        if message[1] is not None:
            self.messages.append(message)

    def newest(self, timeout: float) -> VerdictMessage:
        return VerdictMessage(key=-1, heard=math.inf)
