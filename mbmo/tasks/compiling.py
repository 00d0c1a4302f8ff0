"""Compiling the learners before a run's clock starts. Otherwise the first run would spend its budget on that."""

import logging
import os
from contextlib import suppress
from pathlib import Path
from zlib import crc32

import mbmo_solvers
from mbmo.tasks.task import Task

logger = logging.getLogger("mbmo")


def compile_once(task: Task) -> None:
    """A mark beside numba's cache says what is in it. Asking numba would take as long as loading it."""
    package = Path(mbmo_solvers.__file__).parent
    folder = Path(os.environ.get("NUMBA_CACHE_DIR") or package / "__pycache__")
    version = crc32(repr(sorted((path, path.stat().st_mtime) for path in package.rglob("*.py"))).encode())
    marks = [folder / f"{solver}-{version:x}.compiled" for solver in task.solvers]
    if all(mark.exists() for mark in marks):
        return
    logger.warning("compiling the solvers, which takes some seconds the first time")
    with task.on_one_thread():
        task.prepare()
    with suppress(OSError):
        for mark in marks:
            mark.touch()
