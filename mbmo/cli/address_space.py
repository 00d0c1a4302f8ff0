"""Fitting into `ulimit -v`, which counts memory that is reserved and never used."""

import ctypes
import os
import resource
from contextlib import suppress

M_ARENA_MAX = -8  # from glibc's malloc.h


def reserve_little_if_limited() -> None:
    """Under a limit, have the libraries reserve less address space. Call this before NumPy loads.

    On a large node, their reservations for each core add up to gigabytes.
    """
    if resource.getrlimit(resource.RLIMIT_AS)[0] != resource.RLIM_INFINITY:
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # 80 MB each; proposals and fits use one anyway
        os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")  # its own allocator reserves 1 GB
        with suppress(AttributeError):  # only glibc has arenas, of 64 MB for each thread
            ctypes.CDLL(None).mallopt(M_ARENA_MAX, 2)
