"""The threads behind `n_jobs`. Compiled loops and matrix products release the interpreter's lock."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import TypeVar

from joblib import effective_n_jobs
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

_libraries = cache(ThreadpoolController)  # Finding the libraries takes milliseconds.


@dataclass(frozen=True)
class Threads:
    """The calling thread, and `count` − 1 others."""

    count: int = 1
    _others: ThreadPoolExecutor | None = None

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        """The results in order. Each thread takes the next item when it is free, so none waits for a slow one."""
        if self._others is None:
            return [function(item) for item in items]
        waiting = iter(list(enumerate(items)))
        results: dict[int, Result] = {}

        def work() -> None:
            try:
                results.update((position, function(item)) for position, item in waiting)
            finally:
                list(waiting)  # After an error or an interrupt, the others must not go on.

        helpers = [self._others.submit(work) for _ in range(self.count - 1)]
        work()
        for helper in helpers:
            if not helper.cancel():
                helper.result()
        return [results[position] for position in range(len(results))]

    def shares(self, count: int) -> list[slice]:
        """Cut a range into one share per thread."""
        size = max(-(-count // self.count), 1)
        return [slice(start, start + size) for start in range(0, count, size)]


ONE_THREAD = Threads()


@contextmanager
def threads_for(n_jobs: int | None) -> Iterator[Threads]:
    """`n_jobs` as in scikit-learn: None is one thread, and −1 is one per core."""
    if n_jobs is None or (count := effective_n_jobs(n_jobs)) == 1:
        yield ONE_THREAD
        return
    with _libraries().limit(limits=1, user_api="blas"), ThreadPoolExecutor(count - 1) as others:
        yield Threads(count, others)
