"""Shared memory and temporary files, which a killed process cannot remove itself.

A trial's processes note what they create, and only that is ever removed: no name or age proves whose a file is.
"""

import contextlib
import functools
import json
import os
import shutil
import tempfile
from collections.abc import Callable
from multiprocessing import resource_tracker, shared_memory
from pathlib import Path
from typing import Any, Literal

SHARED_MEMORY = Path("/dev/shm")

# When a file is removed: when the worker ends, when the runner ends, or when the trial is killed.
Owner = Literal["worker", "runner", "trial"]


class Leftovers:
    """The notes of one worker, in a file for each owner."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def watch(self) -> None:
        """From now on, note what the standard library creates in this process and its forks."""

        def temporary(path: str | bytes) -> None:
            made = Path(os.fsdecode(path))
            if made.name.startswith("pymp-"):  # multiprocessing's own, for sockets
                self._note("runner", made)
            elif made.parent in (Path(tempfile.gettempdir()), SHARED_MEMORY):
                self._note("trial", made)

        def named_file(file: Any, *_: Any, delete: bool = True, **__: Any) -> None:
            self._note("runner", file.name) if delete else temporary(file.name)

        def directory(_: None, directory: Any, *__: Any, delete: bool = True, **___: Any) -> None:
            if delete:
                self._note("runner", directory.name)

        def segment(
            _: None, memory: Any, name: Any = None, create: bool = False, *__: Any, **___: Any
        ) -> None:
            if create:
                self._note("runner", SHARED_MEMORY / memory.name.lstrip("/"))

        def semaphore(_: None, name: str, rtype: str) -> None:
            if rtype == "semaphore":
                self._note("runner", SHARED_MEMORY / f"sem.{name.lstrip('/')}")

        _after(tempfile, "mkdtemp", lambda path, *_, **__: temporary(path))
        _after(tempfile, "mkstemp", lambda made, *_, **__: temporary(made[1]))
        _after(tempfile, "NamedTemporaryFile", named_file)
        _after(tempfile.TemporaryDirectory, "__init__", directory)
        _after(shared_memory.SharedMemory, "__init__", segment)
        _after(resource_tracker, "register", semaphore)
        if SHARED_MEMORY.is_dir():
            # The notes replace Python's tracker, which would also remove the driver's shared memory if a trial
            # had as much as read it. This is how multiprocessing points its own children to a tracker.
            resource_tracker._resource_tracker._fd = os.open(os.devnull, os.O_WRONLY)  # type: ignore[attr-defined]

    def keep_trials_files(self) -> None:
        """A trial that has ended may have left them on purpose."""
        (self._folder / "trial").unlink(missing_ok=True)

    def keep_prepared(self) -> None:
        """What exists so far serves every runner."""
        self.keep_trials_files()
        with contextlib.suppress(FileNotFoundError):
            (self._folder / "runner").rename(self._folder / "worker")

    def remove(self, *owners: Owner) -> None:
        for notes in (self._folder / owner for owner in owners):
            with contextlib.suppress(FileNotFoundError):
                for line in notes.read_text().splitlines():
                    with contextlib.suppress(OSError, ValueError):
                        _remove(*json.loads(line))
                notes.unlink()

    def remove_all(self) -> None:
        self.remove("trial", "runner", "worker")
        shutil.rmtree(self._folder, ignore_errors=True)

    def _note(self, owner: Owner, path: Path | str | bytes) -> None:
        made = Path(os.fsdecode(path)).absolute()
        with contextlib.suppress(OSError), (self._folder / owner).open("a") as notes:
            notes.write(json.dumps([str(made), made.lstat().st_ino]) + "\n")


def _remove(name: str, inode: int) -> None:
    path = Path(name)
    if path.lstat().st_ino == inode:  # or somebody else has since taken the name
        shutil.rmtree(path) if path.is_dir() else path.unlink()


def _after(owner: object, name: str, note: Callable[..., None]) -> None:
    """Have each call of a function followed by `note(result, *its arguments)`."""
    function = getattr(owner, name)

    @functools.wraps(function)
    def noting(*arguments: Any, **options: Any) -> Any:
        result = function(*arguments, **options)
        note(result, *arguments, **options)
        return result

    setattr(owner, name, noting)
