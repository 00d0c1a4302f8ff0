"""A quick start for `mbmo tune`, whose imports take longer than a small table's first trials."""

import gc
import importlib
import os
import sys
from contextlib import suppress
from typing import Any

# Both the driver and its workers load these.
SHARED_MODULES = ("sklearn.compose", "sklearn.impute", "lightgbm")


def begin() -> bool:
    """Speed up the imports that follow. Returns False, and does nothing, in a process that already has NumPy."""
    if "numpy" in sys.modules:
        return False
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # more would forbid a fork, and the search uses one
    gc.disable()  # imports make many objects, and hardly any garbage
    return True


def share_imports(workers: Any) -> None:
    """Load the shared modules and fork the local workers. Call this after the imports, before the data is read."""
    from mbmo.workers import LocalWorkers
    from mbmo.workers.process import spares

    for name in SHARED_MODULES:
        with suppress(OSError):  # a missing OpenMP is explained where boosting needs it
            importlib.import_module(name)
    gc.freeze()
    gc.enable()
    if isinstance(workers, LocalWorkers):
        spares.fork_ahead(workers.count or 0)
