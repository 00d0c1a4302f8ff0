"""Measuring the part of an evaluation that is its cost."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass


@dataclass
class Timer:
    began: float  # on the process's CPU clock
    seconds: float = float("nan")  # known once the block has ended


listeners: list[Callable[[Timer], None]] = []  # the worker listens, to know what a timeout interrupts


@contextmanager
def timed() -> Iterator[Timer]:
    """Measure a block's CPU seconds: `with mbmo.timed() as fit: ...`, then `fit.seconds`.

    If the trial times out, only the time spent in such blocks is taken as a lower bound of its cost.
    """
    _announce(Timer(time.process_time()))
    timer = Timer(time.process_time())  # afresh, so that the announcement is not timed
    try:
        yield timer
    finally:
        timer.seconds = time.process_time() - timer.began
        _announce(timer)


def _announce(timer: Timer) -> None:
    for listener in listeners:
        listener(timer)
