"""Measuring the part of an evaluation that is its cost."""

import math
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from mbmo.errors import require
from mbmo.workers.process import cpu_clock, tree
from mbmo.workers.stopwatch import Clock, Stopwatch

DEFAULT_CLOCK = "MBMO_CLOCK"  # an environment variable, so that it reaches whatever a trial starts


@dataclass
class Timer:
    """The measurement of a `timed` block.

    Attributes
    ----------
    seconds : float
        The time that the block took. It is NaN until the block has ended.
    """

    clock: Clock
    began: float
    seconds: float = math.nan


class TimedSeconds:
    """The time in a trial's timed blocks, as the supervisor follows it."""

    def __init__(self) -> None:
        self._ended = 0.0
        self._open: Timer | None = None

    def note(self, timer: Timer) -> None:
        if math.isnan(timer.seconds):
            self._open = timer
        else:
            self._ended, self._open = self._ended + timer.seconds, None

    def seconds(self) -> float:
        if not self._open:
            return self._ended
        now = time.perf_counter() if self._open.clock == "wall" else cpu_clock.others()
        return self._ended + max(now - self._open.began, 0)


listeners: list[Callable[[Timer], None]] = []  # the worker listens, to know what a timeout interrupts
_outermost = threading.Lock()  # a block within or beside another adds nothing to the cost


@contextmanager
def timed(clock: Clock | None = None) -> Iterator[Timer]:
    """Measure the time of a `with` block, such as the training within an objective.

    If the trial times out, only the time in such blocks is taken as a lower bound of its cost.

    Parameters
    ----------
    clock : {"cpu", "wall"}, default=None
        `"cpu"` is the CPU time of this process and of all that it has started, and `"wall"` is elapsed time. The
        default is `"cpu"`, except on a worker with a GPU and on Windows, which counts CPU time in steps of 16 ms.

    Yields
    ------
    Timer
        Its `seconds` are set when the block ends.

    Examples
    --------
    >>> import mbmo
    >>> with mbmo.timed() as fit:
    ...     total = sum(range(100_000))
    >>> fit.seconds >= 0
    True
    """
    if clock is None:
        clock = "wall" if tree.WINDOWS or os.environ.get(DEFAULT_CLOCK) == "wall" else "cpu"
    require(clock in ("cpu", "wall"), "clock", "'cpu' or 'wall'", clock)
    own = time.perf_counter if clock == "wall" else time.process_time
    others: Callable[[], float] = (lambda: 0.0) if clock == "wall" else cpu_clock.others
    with ExitStack() as afterwards:
        others_began = others()
        timer = Timer(clock, others_began + own())
        if _outermost.acquire(blocking=False):
            afterwards.callback(_outermost.release)
            afterwards.callback(_announce, timer)
            _announce(timer)
        if stopwatch := Stopwatch.current():
            afterwards.enter_context(stopwatch.block(clock))
        own_began = own()  # last, and first at the end, so that the measuring is not measured
        try:
            yield timer
        finally:
            timer.seconds = own() - own_began + max(others() - others_began, 0)


def _announce(timer: Timer) -> None:
    for listener in listeners:
        listener(timer)
