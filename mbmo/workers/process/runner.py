"""The process that calls the objective. It lives until a trial crashes it or breaks a limit."""

import contextlib
import os
import signal
import sys
import traceback
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NoReturn, TypeVar

from mbmo.trials import Outcome, State
from mbmo.trials.trial import plain
from mbmo.workers import timing
from mbmo.workers.live.messages import Assignment
from mbmo.workers.package import script
from mbmo.workers.process.channel import Channel
from mbmo.workers.process.cpu_clock import cpu_clock
from mbmo.workers.process.relay import RunnerLine, next_order
from mbmo.workers.roles import ObjectiveFunction

MAX_TEXT = 10_000  # characters of a message or a traceback

Result = TypeVar("Result")


class Stopped(BaseException):
    """The worker was told to end, which is no failure of the code that it interrupts."""


def serve(load: Callable[[], ObjectiveFunction], supervisor: Channel) -> NoReturn:
    """Say whether `load` works, and then answer each configuration with an outcome."""
    os.setpgid(0, 0)
    cpu_clock.runner = os.getpid()
    timing.listeners[:] = [supervisor.send]
    with contextlib.suppress(OSError):  # a crashing region would fill the disk with whole core files
        Path("/proc/self/coredump_filter").write_text("0")
    objective = attempt(load)
    if isinstance(objective, Outcome):
        supervisor.send(objective)
        os._exit(1)
    supervisor.send(Outcome(State.OK))
    with contextlib.suppress(EOFError, ConnectionError):
        while True:
            supervisor.send(attempt(partial(_evaluate, objective, next_order(supervisor), supervisor)))
    sys.exit()  # as a program does: files are flushed, pools shut down and exit handlers called


def _evaluate(objective: ObjectiveFunction, pickled: bytes, supervisor: Channel) -> Outcome:
    params = script.loads(pickled)
    if isinstance(params, Assignment):
        params.line = RunnerLine(supervisor, params.info.key)
    return Outcome(State.OK, plain(objective(params)))


def attempt(call: Callable[[], Result], caught: type[BaseException] = BaseException) -> Result | Outcome:
    """What the user's code returns, or its failure. A fork that it has made never comes back from here."""
    caller = os.getpid()
    try:
        result = call()
    except BaseException as error:
        if os.getpid() != caller:
            _end_fork(error)
        if isinstance(error, Stopped) or not isinstance(error, caught):
            raise
        return failure(error)
    finally:
        flush()
    if os.getpid() != caller:
        _end_fork(SystemExit())
    return result


def _end_fork(error: BaseException) -> NoReturn:
    """With the exit code and the message that Python would give."""
    code = error.code if isinstance(error, SystemExit) else traceback.format_exc()
    try:
        if not isinstance(code, int | None):
            print(code, file=sys.stderr)
        flush()
    finally:
        os._exit((code or 0) & 0xFF if isinstance(code, int | None) else 1)


def failure(error: BaseException) -> Outcome:
    message = f"{type(error).__name__}: {error}"[:MAX_TEXT]
    return Outcome(State.FAILED, message=message, traceback=traceback.format_exc()[-MAX_TEXT:])


def crash(code: int) -> Outcome:
    if -code in (signal.SIGTERM, signal.SIGHUP):  # as when a batch job ends
        return Outcome(
            State.LOST, message=f"the evaluation's process was stopped by {signal.Signals(-code).name}"
        )
    cause = f"signal {-code} ({signal.strsignal(-code)})" if code < 0 else f"exit code {code}"
    return Outcome(State.FAILED, message=f"the evaluation's process crashed with {cause}")


def flush() -> None:
    """Buffered output would be lost when the process is killed, or printed twice after a fork."""
    with contextlib.suppress(OSError, ValueError, AttributeError):  # closed, or None
        sys.stdout.flush()
        sys.stderr.flush()
