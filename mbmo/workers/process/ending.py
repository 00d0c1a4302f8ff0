"""Ending a worker's processes so that those whose job is to tidy up can still do it."""

import contextlib
import os
import signal
from collections.abc import Callable

import psutil

from mbmo.workers.process import tree

# Those of multiprocessing, joblib and PyTorch remove their clients' shared memory once the clients have gone.
CLEANERS = (".resource_tracker import main", "torch_shm_manager")
MAX_CLEANING_SECONDS = 3.0  # PyTorch's waits for two
GRACE_SECONDS = 2.0


def terminate(pids: list[int]) -> None:
    """Send SIGTERM, and give the processes a moment to save their work and end."""
    told = [pid for pid in pids if not _is_cleaner(pid)]
    for pid in told:
        with contextlib.suppress(OSError):
            os.kill(pid, signal.SIGTERM)
    tree.wait_until(lambda: not any(map(tree.is_alive, told)), GRACE_SECONDS)


def end(members: Callable[[], list[int]]) -> None:
    """Kill the living processes that `members` lists, each time anew."""
    cleaners = set(filter(_is_cleaner, members()))
    tree.kill(lambda: [pid for pid in members() if pid not in cleaners])
    if cleaners:
        tree.wait_until(lambda: not members(), MAX_CLEANING_SECONDS)
        tree.kill(members)


def end_session(leader: int) -> None:
    """End what a supervisor that was killed has left: its session, and all that descends from that."""
    known: dict[int, None] = {}

    def members() -> list[int]:
        for pid in psutil.pids():
            with contextlib.suppress(OSError):
                if pid in known or os.getsid(pid) == leader:
                    known.update(dict.fromkeys([pid, *tree.descendants(pid)]))
        return list(filter(tree.is_alive, known))

    end(members)


def _is_cleaner(pid: int) -> bool:
    command = tree.command(pid)
    return any(cleaner in command for cleaner in CLEANERS)
