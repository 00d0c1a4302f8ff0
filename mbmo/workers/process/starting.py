"""The two ways in which a supervisor starts a runner: as a new Python, or as a fork of itself."""

import contextlib
import os
import signal
import socket
import sys
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, Protocol

import psutil

from mbmo.workers import gpus
from mbmo.workers.process.channel import Channel, wait

if TYPE_CHECKING:
    from mbmo.workers.roles import ObjectiveFunction


class Process(Protocol):
    @property
    def pid(self) -> Any: ...

    @property
    def exitcode(self) -> int | None: ...


def spawn(gpu: str, ends: list[socket.socket]) -> Process:
    """Start a runner that loads the objective for itself. This works everywhere."""
    import multiprocessing

    process = multiprocessing.get_context("spawn").Process(
        target=_serve, args=(gpu, ends, os.getpid()), name="MainProcess"
    )
    process.start()
    return process


def _serve(gpu: str, ends: list[socket.socket], supervisor: int) -> None:
    import multiprocessing

    from mbmo.workers.process import runner

    multiprocessing.set_start_method(None, force=True)  # the trial is free to choose, as a program is
    runner.serve(None, gpu, ends, supervisor)


class Prepared:
    """An objective that is loaded in this process. Its forks start in milliseconds, with the data in place."""

    def __init__(self, objective: "ObjectiveFunction", on_terminate: Callable[..., None]) -> None:
        self._objective, self._is_first = objective, True
        # Only the forks get the program's handlers: here they would lose exit codes, or prevent tidying up.
        on_child_end = signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        theirs = signal.signal(signal.SIGTERM, on_terminate)
        self._handlers = {
            signal.SIGCHLD: on_child_end,
            signal.SIGTERM: None if theirs == on_terminate else theirs,
        }

    @staticmethod
    def can_fork() -> bool:
        """Whether this process can fork safely: it has one thread, and has not initialised CUDA.

        A fork copies one thread only, so a library that has started more may deadlock in the copy.
        """
        names = [psutil.Process(thread.id).name() for thread in psutil.Process().threads()]
        # jemalloc, which pyarrow brings along with pandas, restarts its own thread after a fork.
        threads = sum(not name.startswith("jemalloc") for name in names)
        return threads == 1 and not gpus.has_initialised_cuda()

    def fork(self, ends: list[socket.socket]) -> Process:
        from mbmo.workers.process import runner

        is_first, self._is_first, supervisor = self._is_first, False, os.getpid()
        if not (pid := os.fork()):
            for number, handler in self._handlers.items():
                signal.signal(number, handler or signal.SIG_DFL)
            if not is_first and (random := sys.modules.get("numpy.random")):
                random.seed()  # or each replacement would repeat the first runner's draws
            runner.serve(self._objective, "", ends, supervisor)
        return Fork(pid)


class Fork:
    """A forked process. Unlike multiprocessing's, it runs its exit handlers and flushes its files when it ends."""

    def __init__(self, pid: int) -> None:
        self.pid = pid
        self._exitcode: int | None = None

    @property
    def exitcode(self) -> int | None:
        if self._exitcode is None and (ended := os.waitpid(self.pid, os.WNOHANG))[0]:
            self._exitcode = os.waitstatus_to_exitcode(ended[1])
        return self._exitcode


@contextlib.contextmanager
def terminated_by(channel: Channel) -> Iterator[None]:
    """Have Linux send this process SIGTERM if the other end closes while nobody listens."""
    import fcntl

    def check(*_: object) -> None:
        if wait([channel], 0):
            signal.raise_signal(signal.SIGTERM)

    flags, handler = fcntl.fcntl(channel, fcntl.F_GETFL), signal.signal(signal.SIGIO, check)
    fcntl.fcntl(channel, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(channel, fcntl.F_SETFL, flags | os.O_ASYNC)
    try:
        check()
        yield
    finally:
        fcntl.fcntl(channel, fcntl.F_SETFL, flags)
        signal.signal(signal.SIGIO, handler)
