"""The process that calls the objective. It lives until a trial crashes it or breaks a limit."""

import contextlib
import os
import pickle
import resource
import signal
import sys
import traceback
from collections.abc import Callable
from multiprocessing.connection import Connection, Pipe
from typing import Any

import numpy as np
import psutil

from mbmo.trials import Outcome, State
from mbmo.trials.trial import plain
from mbmo.workers import timing
from mbmo.workers.roles import ObjectiveFunction

LONGEST_TEXT = 10_000  # characters of a message or a traceback


class Runner:
    """The supervisor's handle on a fork of itself, which calls `load` and then evaluates what it is sent."""

    def __init__(self, load: Callable[[], ObjectiveFunction], inherited: Connection, reseed: bool) -> None:
        self.connection, theirs = Pipe()
        self.exit_code: int | None = None
        self.cpu_seconds = 0.0  # known once it has ended
        _flush()
        self.pid = os.fork()
        if self.pid == 0:
            try:
                inherited.close()
                self.connection.close()
                if reseed:
                    np.random.seed()  # or each replacement would repeat the first runner's draws
                _serve(load, theirs)
            finally:
                os._exit(1)
        theirs.close()

    def has_ended(self, wait: bool = False) -> bool:
        if self.exit_code is None:
            pid, status, usage = os.wait4(self.pid, 0 if wait else os.WNOHANG)
            if pid:
                self.exit_code = os.waitstatus_to_exitcode(status)
                self.cpu_seconds = usage.ru_utime + usage.ru_stime
        return self.exit_code is not None

    def memory(self) -> int:
        """The resident bytes of the runner and of all that it has started."""
        try:
            process = psutil.Process(self.pid)
            return sum(member.memory_info().rss for member in [process, *process.children(recursive=True)])
        except psutil.Error:  # one of them has just ended
            return 0

    def kill(self) -> None:
        """End the runner and all that it has started."""
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self.pid, signal.SIGKILL)
        if not self.has_ended():
            os.kill(self.pid, signal.SIGKILL)  # it may not have its own group yet
        self.has_ended(wait=True)
        self.connection.close()


def failure(error: BaseException) -> Outcome:
    message = f"{type(error).__name__}: {error}"[:LONGEST_TEXT]
    return Outcome(State.FAILED, message=message, traceback=traceback.format_exc()[-LONGEST_TEXT:])


def _serve(load: Callable[[], ObjectiveFunction], connection: Connection) -> None:
    os.setpgid(0, 0)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # a crashing region would fill the disk with core files
    own_pid = os.getpid()
    timing.listeners[:] = [lambda timer: connection.send(timer) if os.getpid() == own_pid else None]
    try:
        objective = load()
    except BaseException as error:
        connection.send(failure(error))
        return
    connection.send(Outcome(State.OK))
    while True:
        connection.send(_evaluate(objective, connection.recv_bytes()))


def _evaluate(objective: ObjectiveFunction, params: Any) -> Outcome:
    try:
        return Outcome(State.OK, plain(objective(pickle.loads(params))))
    except BaseException as error:
        return failure(error)
    finally:
        _flush()


def _flush() -> None:
    """Buffered output would be lost when the process is killed, or printed twice after a fork."""
    with contextlib.suppress(OSError):
        sys.stdout.flush()
        sys.stderr.flush()
