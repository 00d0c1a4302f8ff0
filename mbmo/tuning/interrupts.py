"""Ctrl-C and SIGTERM as requests, which cannot fall between a result and its record or leave jobs behind."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def deferred_interrupt() -> Iterator[threading.Event]:
    """An event that the first Ctrl-C sets; a second one acts as usual.

    A SIGTERM that would have ended the process sets it too, and ends the process after the block.
    """
    interrupted, terminated = threading.Event(), threading.Event()
    previous = signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or previous is None:
        yield interrupted
        return

    def request_stop(number: int, _: object) -> None:
        if number == signal.SIGTERM:
            terminated.set()
        else:
            signal.signal(signal.SIGINT, previous)
        interrupted.set()

    signal.signal(signal.SIGINT, request_stop)
    if deadly := signal.getsignal(signal.SIGTERM) == signal.SIG_DFL:
        signal.signal(signal.SIGTERM, request_stop)
    try:
        yield interrupted
    finally:
        signal.signal(signal.SIGINT, previous)
        if deadly:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
        if terminated.is_set():
            signal.raise_signal(signal.SIGTERM)
