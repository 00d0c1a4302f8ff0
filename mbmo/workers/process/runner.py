"""The process that calls the objective. It lives until a trial crashes it or breaks a limit."""

import contextlib
import os
import pickle
import socket
import sys
import traceback
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NoReturn, TypeVar

from mbmo.errors import RunError
from mbmo.trials import Outcome, State
from mbmo.trials.trial import plain
from mbmo.workers import gpus, timing
from mbmo.workers.live.messages import Assignment, Message, VerdictMessage
from mbmo.workers.package import logs, script
from mbmo.workers.process import cpu_clock, tree
from mbmo.workers.process.channel import LOG, OUTCOME, REPORT, TIMER, TRIAL, Channel, wait
from mbmo.workers.roles import ObjectiveFunction

MAX_TEXT = 10_000  # characters of a message or a traceback

Result = TypeVar("Result")


def serve(objective: ObjectiveFunction | None, gpu: str, ends: list[socket.socket], parent: int) -> NoReturn:
    """Load the objective unless it is given, say whether that worked, and then answer each trial."""
    supervisor, log = Channel(ends[0]), Channel(ends[1], shared=True)
    if not tree.WINDOWS:
        os.setpgid(0, 0)
    cpu_clock.roots[os.getpid()] = parent
    timing.listeners[:] = [lambda timer: supervisor.send((TIMER, timer))]
    logs.outlets[:] = [lambda record: log.send((LOG, record))]
    with contextlib.suppress(OSError):  # a crashing region would fill the disk with whole core files
        Path("/proc/self/coredump_filter").write_bytes(b"0")
    loaded = load(supervisor.receive()[1], gpu) if objective is None else objective
    if isinstance(loaded, Outcome):
        supervisor.send((OUTCOME, fields(loaded)))
        os._exit(1)
    supervisor.send((OUTCOME, {"state": "ok"}))
    with contextlib.suppress(EOFError, ConnectionError):
        while True:
            kind, params = supervisor.receive()
            if kind == TRIAL:  # and no late verdict on an earlier one
                supervisor.send((OUTCOME, _answer(partial(_evaluate, loaded, params, supervisor), gpu)))
    sys.exit()  # as a program does: files are flushed, pools shut down and exit handlers called


def load(package: bytes, gpu: str) -> ObjectiveFunction | Outcome:
    """Return the prepared objective, or the failure to load it."""
    return attempt(lambda: pickle.loads(package).unpack(gpu))


def fields(outcome: Outcome) -> dict[str, Any]:
    return vars(outcome) | {"state": outcome.state.value}


def _answer(evaluate: Callable[[], Outcome], gpu: str) -> dict[str, Any]:
    try:
        gpus.keep_to(gpu)  # the last trial may have imported a module that chooses devices
    except RunError as error:
        return {"state": "error", "message": str(error)}
    return fields(attempt(evaluate))


def _evaluate(objective: ObjectiveFunction, pickled: bytes, supervisor: Channel) -> Outcome:
    params = script.loads(pickled)
    if isinstance(params, Assignment):
        params.line = _Line(supervisor, params.info.key)
    return Outcome(State.OK, plain(objective(params)))


class _Line:
    """A trial's way to the driver. Each message leaves the runner at once, so that none dies with it."""

    def __init__(self, supervisor: Channel, key: int) -> None:
        self._supervisor, self._verdict = supervisor, VerdictMessage(key)

    def send(self, message: Message) -> None:
        self._supervisor.send((REPORT, message))

    def newest(self, timeout: float) -> VerdictMessage:
        if wait([self._supervisor], timeout):
            for _, verdict in self._supervisor.arrived():
                if verdict[0] == self._verdict.key:
                    self._verdict = VerdictMessage(*verdict)
        return self._verdict


def attempt(call: Callable[[], Result], caught: type[BaseException] = BaseException) -> Result | Outcome:
    """Return what the user's code returns, or its failure. A fork that it has made never comes back from here."""
    caller = os.getpid()
    try:
        result = call()
    except BaseException as error:
        if os.getpid() != caller:
            _end_fork(error)
        if not isinstance(error, caught):
            raise
        message = f"{type(error).__name__}: {error}"[:MAX_TEXT]
        return Outcome(State.FAILED, message=message, traceback=traceback.format_exc()[-MAX_TEXT:])
    finally:
        _flush()
    if os.getpid() != caller:
        _end_fork(SystemExit())
    return result


def _end_fork(error: BaseException) -> NoReturn:
    """Exit with the code and the message that Python would give."""
    code = error.code if isinstance(error, SystemExit) else traceback.format_exc()
    try:
        if not isinstance(code, int | None):
            print(code, file=sys.stderr)
        _flush()
    finally:
        os._exit((code or 0) & 0xFF if isinstance(code, int | None) else 1)


def _flush() -> None:
    """Buffered output would be lost when the process is killed, or printed twice after a fork."""
    with contextlib.suppress(OSError, ValueError, AttributeError):  # closed, or None
        sys.stdout.flush()
        sys.stderr.flush()
