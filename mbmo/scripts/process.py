"""A running program: logging its output, and ending it with all that it has started."""

import contextlib
import math
import os
import re
import selectors
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping
from typing import BinaryIO

from mbmo.scripts.lines import Scanner
from mbmo.workers.process import tree, windows

MAX_STOP_SECONDS = 10.0  # from SIGTERM to SIGKILL, as for writing a checkpoint
MAX_LINGER_SECONDS = 2.0  # for what an ended program has started, such as tee, to pass on its last output
TICK = 0.1  # seconds between looks at the program
PIECE = 1 << 16  # bytes: all that a pipe holds
MAX_PIECES = 16  # pieces that are read from a stream in one go
MAX_TAIL_BYTES, MAX_TAIL_LINES, MAX_TAIL_WIDTH = 8000, 10, 300
_CONTROL = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|[\x00-\x08\x0b-\x1f\x7f-\x9f]")


class Program:
    """A trial's program. Use it only in a worker's runner, since it kills all other children when it closes."""

    def __init__(self, arguments: list[str], variables: Mapping[str, str], log: BinaryIO) -> None:
        tree.adopt_orphans()
        self._log, self._tail = log, b""
        self._deadline = math.inf
        self.stopped = False
        if tree.WINDOWS:  # which would look beside this Python first, outside its virtual environment
            arguments = [shutil.which(arguments[0]) or arguments[0], *arguments[1:]]
        # A pipe for each stream, or a progress bar on one could land in the middle of a line on the other.
        self._child = subprocess.Popen(
            arguments,
            env={**os.environ, **variables},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            process_group=None if tree.WINDOWS else 0,
        )
        self._streams = list(filter(None, (self._child.stdout, self._child.stderr)))
        self._open = {stream.fileno(): Scanner() for stream in self._streams}

    @property
    def pid(self) -> int:
        return self._child.pid

    @property
    def exit_code(self) -> int | None:
        return self._child.poll()

    def marked_lines(self) -> Iterator[list[tuple[int, bytes]]]:
        """Yield the new lines with their streams' numbers, at least every tick, until the program has ended."""
        while (self._open or self.exit_code is None) and time.monotonic() < self._deadline:
            if self.exit_code is not None:
                self._allow(MAX_STOP_SECONDS if self.stopped else MAX_LINGER_SECONDS)
            if not self._open:
                tree.wait_until(lambda: self.exit_code is not None, TICK)
            yield self._read(TICK if self._open else 0)
        last = self._read(0)
        yield last + [(pipe, line) for pipe, scanner in self._open.items() for line in scanner.feed(b"")]

    def stop(self) -> None:
        """Ask the program to end, unless it has. Windows has no such request, so there it is killed."""
        if not self.stopped and self.exit_code is None:
            self.stopped = True
            tree.send_signal(_started() if tree.WINDOWS else [-self._child.pid], signal.SIGTERM)
            self._allow(MAX_STOP_SECONDS)

    def close(self) -> None:
        """Kill what is left, which could otherwise hold the next trial's GPU."""
        tree.kill(_started)
        self._child.poll()
        tree.reap()
        for stream in self._streams:
            stream.close()

    def tail(self) -> str:
        """The end of the program's output, with only the last state of a progress bar."""
        lines = [
            line.rstrip().rpartition("\r")[2] for line in self._tail.decode(errors="replace").split("\n")
        ]
        shown = [_CONTROL.sub("", line)[:MAX_TAIL_WIDTH] for line in lines if line]
        return "\n".join(shown[-MAX_TAIL_LINES:])

    def _allow(self, seconds: float) -> None:
        self._deadline = min(self._deadline, time.monotonic() + seconds)

    def _read(self, timeout: float) -> list[tuple[int, bytes]]:
        """Read until both streams are empty, so that no line falls behind a later one from the other stream."""
        lines = []
        for count in range(MAX_PIECES):
            if not (ready := _readable(list(self._open), 0 if count else timeout)):
                break
            for pipe in sorted(ready):  # an error comes last
                piece = os.read(pipe, PIECE)
                self._log.write(piece)
                self._tail = (self._tail + piece[-MAX_TAIL_BYTES:])[-MAX_TAIL_BYTES:]
                lines += [(pipe, line) for line in self._open[pipe].feed(piece)]
                if not piece:
                    del self._open[pipe]
        self._log.flush()
        return lines


def _started() -> list[int]:
    return tree.descendants(os.getpid())


def _readable(pipes: list[int], timeout: float) -> list[int]:
    if tree.WINDOWS:  # which can wait for sockets only
        tree.wait_until(lambda: any(map(windows.is_readable, pipes)), timeout)
        return list(filter(windows.is_readable, pipes))
    selector = selectors.PollSelector()
    for pipe in pipes:
        selector.register(pipe, selectors.EVENT_READ)
    return [key.fd for key, _ in selector.select(timeout)]


class Bystander:
    """An idle process in the program's group, which tells whether the program has sent SIGTERM itself.

    A script with `trap 'kill 0' EXIT` signals its whole group as it ends, and so dies of SIGTERM like a program
    that somebody has killed. But only in the first case does the bystander die with it.
    """

    def __init__(self, program: Program) -> None:
        self._idler = None
        if sys.platform != "win32":
            with contextlib.suppress(OSError):  # on macOS, a group is gone once its program has ended
                command = ["/bin/sh", "-c", "read _"]
                self._idler = subprocess.Popen(command, stdin=subprocess.PIPE, process_group=program.pid)
        self._came_too_late = program.exit_code is not None

    def saw_a_group_signal(self) -> bool:
        """Whether the program, which must have ended, signalled its own group.

        A program that ended at once counts as having done so, since nobody else had the time to kill it.
        """
        self.close()
        return self._came_too_late or not self._idler or self._idler.returncode < 0

    def close(self) -> None:
        if self._idler and self._idler.returncode is None:
            self._idler.communicate()
