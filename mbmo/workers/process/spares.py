"""Supervisors that are forked before they are needed, and so need not import again what the driver has.

This is only for mbmo's own commands. A user's program may hold anything, and its workers start afresh.
"""

import os
import signal
import socket
from typing import NoReturn

from mbmo.workers.process import starting, supervisor, tree
from mbmo.workers.process.channel import Channel


class Spare(starting.Fork):
    """A supervisor that was forked ahead. It offers what `Slots` uses of a `subprocess.Popen`."""

    def __init__(self, pid: int, channel: Channel) -> None:
        super().__init__(pid)
        self.channel = channel

    @property
    def returncode(self) -> int:
        return self.exitcode or 0

    def poll(self) -> int | None:
        return self.exitcode

    def kill(self) -> None:
        os.kill(self.pid, signal.SIGKILL)


waiting: list[Spare] = []  # spares that are never used end with the driver


def fork_ahead(count: int) -> None:
    """Fork `count` spares if that is safe. Call it before the driver has data, which they would keep alive."""
    for _ in range(count if tree.LINUX and starting.Prepared.can_fork() else 0):
        ours, theirs = socket.socketpair()
        channel = Channel(ours)
        if not (pid := os.fork()):
            _wait_for_work(Channel(theirs))
        theirs.close()
        waiting.append(Spare(pid, channel))


def _wait_for_work(driver: Channel) -> NoReturn:
    try:
        from threadpoolctl import threadpool_limits

        os.setsid()  # Ctrl-C is for the driver
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.environ.update(driver.receive())
        threadpool_limits(int(os.environ["OMP_NUM_THREADS"]))  # the loaded libraries have read it already
        supervisor.supervise(driver)
    finally:
        os._exit(0)  # neither it nor its runners may return into the command
