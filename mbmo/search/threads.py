"""One thread for the search: small matrices are slower on many, and the cores belong to the workers."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController

_thread_pools = cache(ThreadpoolController)  # finding the libraries takes milliseconds
_lock, _limits = threading.Lock(), ExitStack()
_users = 0


@contextmanager
def one_thread() -> Iterator[None]:
    """Limit the native thread pools to one. That holds process-wide, so the last thread to leave lifts it."""
    global _users
    with _lock:
        if not _users:
            _limits.enter_context(_thread_pools().limit(limits=1))
        _users += 1
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            if not _users:
                _limits.close()
