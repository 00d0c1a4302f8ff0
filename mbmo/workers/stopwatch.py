"""A trial's training time so far."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Literal

from mbmo.workers.process import cpu_clock

Clock = Literal["cpu", "wall"]

READING_SHARE = 0.02  # the largest share of the time that goes into reading other processes' clocks


class _Pauses:
    """Adds up the time in its `with` blocks, which must not overlap."""

    def __init__(self) -> None:
        self.wall = self.cpu = 0.0
        self.began = 0.0
        self.needs_cpu = False  # the CPU clock is ten times as slow to read
        self._cpu_began: float | None = None

    def __enter__(self) -> None:
        self.began, self._cpu_began = time.perf_counter(), time.thread_time() if self.needs_cpu else None

    def __exit__(self, *exception: object) -> None:
        self.cpu += self.current_cpu()
        self.wall += time.perf_counter() - self.began

    def current_cpu(self) -> float:
        return 0.0 if self._cpu_began is None else time.thread_time() - self._cpu_began


class Stopwatch:
    """The time in `timed()` blocks once there has been one, and until then the time that has passed."""

    def __init__(self) -> None:
        self.paused = _Pauses()
        self._began = time.perf_counter()
        # The seconds of the blocks that have ended, and the open one's clock and first reading. It is
        # replaced as a whole, since another thread may be reading it.
        self._blocks: tuple[float, Clock | None, float] | None = None
        self._outermost = threading.Lock()
        self._others = self._next_reading = 0.0

    @staticmethod
    def current() -> "Stopwatch | None":
        """The stopwatch of the trial that this thread belongs to, if any.

        A thread that an objective has started belongs to the process's trial, if it has just one.
        """
        running = list(_running)
        return _own.get(running[0] if len(running) == 1 else None)

    @contextmanager
    def running(self) -> Iterator[None]:
        token = _own.set(self)
        _running.append(self)
        try:
            yield
        finally:
            _running.remove(self)
            _own.reset(token)

    @contextmanager
    def block(self, clock: Clock) -> Iterator[None]:
        if not self._outermost.acquire(blocking=False):
            yield
            return
        ended, began = self._blocks[0] if self._blocks else 0.0, self._read(clock, afresh=True, last=True)
        self._blocks, self.paused.needs_cpu = (ended, clock, began), clock == "cpu"
        try:
            yield
        finally:
            self._blocks = ended + max(self._read(clock, afresh=True) - began, 0), None, 0.0
            self._outermost.release()

    def seconds(self) -> float:
        """The training time up to the beginning of the current pause. Call it only within one."""
        ended, clock, began = self._blocks or (0.0, "wall", self._began)
        if clock == "wall":
            return ended + max(self.paused.began - self.paused.wall - began, 0)
        if clock == "cpu":
            return ended + max(self._read(clock) - self.paused.current_cpu() - began, 0)
        return ended

    def _read(self, clock: Clock, afresh: bool = False, last: bool = False) -> float:
        """Read a clock, less the pauses that have ended.

        This process's own CPU time is read before that of the others, or after it if `last` is set.
        """
        now, own = time.perf_counter(), time.process_time()
        if clock == "wall":
            return now - self.paused.wall
        if afresh or now >= self._next_reading:
            self._others = cpu_clock.others()
            self._next_reading = now + (time.perf_counter() - now) / READING_SHARE
        return (own if afresh and not last else time.process_time()) - self.paused.cpu + self._others


_own: ContextVar[Stopwatch] = ContextVar("stopwatch")
_running: list[Stopwatch] = []
