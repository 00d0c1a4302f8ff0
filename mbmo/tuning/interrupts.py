"""Ctrl-C and SIGTERM as requests, which cannot fall between a result and its record or leave jobs behind."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def deferred_interrupt() -> Iterator[threading.Event]:
    """An event that the first Ctrl-C sets; a second one acts as usual.

    SIGTERM sets it too, however often it comes, unless the program has its own use for that signal. If it
    would have ended the process, it does so after the block.
    """
    interrupted, terminated = threading.Event(), threading.Event()
    on_interrupt, on_termination = signal.getsignal(signal.SIGINT), signal.getsignal(signal.SIGTERM)
    if threading.current_thread() is not threading.main_thread() or None in (on_interrupt, on_termination):
        yield interrupted
        return

    def request_stop(number: int, _: object) -> None:
        if number == signal.SIGTERM:
            terminated.set()
        else:
            signal.signal(signal.SIGINT, on_interrupt)
        interrupted.set()

    signal.signal(signal.SIGINT, request_stop)
    if on_termination in (signal.SIG_DFL, signal.default_int_handler):
        signal.signal(signal.SIGTERM, request_stop)
    try:
        yield interrupted
    finally:
        signal.signal(signal.SIGINT, on_interrupt)
        signal.signal(signal.SIGTERM, on_termination)
        if terminated.is_set() and on_termination == signal.SIG_DFL:
            signal.raise_signal(signal.SIGTERM)
