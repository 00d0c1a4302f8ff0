"""A process's descendants: finding, measuring and ending them."""

import contextlib
import ctypes
import os
import signal
import sys
import time
from collections.abc import Callable, Collection, Iterable
from pathlib import Path

import psutil

from mbmo.workers.process.windows import JobObject

LINUX, WINDOWS = sys.platform == "linux", sys.platform == "win32"
KERNEL_LISTS_CHILDREN = Path("/proc/thread-self/children").exists()  # far quicker than reading every process
PR_SET_CHILD_SUBREAPER = 36
SIGKILL = 9  # Windows has no name for it, and makes it the exit code
GRACE_SECONDS = 2.0  # for a process to end after SIGTERM
MAX_KILL_SECONDS = 3.0  # a process that waits for a disk, or is another user's, may not die at all
GONE = (OSError, psutil.Error)

_job: JobObject | None = None


def adopt_orphans() -> None:
    """Keep this process's descendants in its tree when their parents end. macOS has no way to."""
    global _job
    if LINUX:
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, ctypes.c_ulong(1))
    elif WINDOWS:
        _job = _job or JobObject()


def descendants(root: int, skip: Collection[int] = ()) -> list[int]:
    """List a process's descendants, without the branches that start at a process in `skip`."""
    if _job and root == os.getpid():
        return [pid for pid in _job.members() if pid != root and pid not in skip]
    found = [root]
    if KERNEL_LISTS_CHILDREN:
        for parent in found:
            found += [child for child in _listed_children(parent) if child not in skip]
    else:
        with contextlib.suppress(*GONE):
            for child in psutil.Process(root).children(recursive=True):  # parents come first
                with contextlib.suppress(*GONE):
                    found += [child.pid] if child.pid not in skip and child.ppid() in found else []
    return list(dict.fromkeys(found[1:]))


def _listed_children(pid: int) -> list[int]:
    found = []
    with contextlib.suppress(OSError):
        for thread in os.listdir(f"/proc/{pid}/task"):  # noqa: PTH208
            with contextlib.suppress(OSError):
                found += read_proc(pid, f"task/{thread}/children").split()
    return list(map(int, found))


def reap(but: int | None = None) -> None:
    """Take the adopted orphans that have ended out of the process table."""
    for pid in descendants(os.getpid()) if LINUX else ():
        if pid != but:
            with contextlib.suppress(ChildProcessError):
                os.waitpid(pid, os.WNOHANG)


def memory_beyond(limit: float) -> int | None:
    """The resident bytes of this process's descendants, if they are more than the limit."""
    members = descendants(os.getpid())
    sizes = _each(members, lambda process: process.memory_info().rss)
    used = sum(sizes)
    if used > limit and len(sizes) > 1 and LINUX:
        # Forks share pages, the loaded data with this process too. Counting those once is slow.
        shares = _each([os.getpid(), *members], lambda process: process.memory_full_info().pss)
        used = max(*sizes, min(used, sum(shares)))
    return used if used > limit else None


def terminate(pids: Iterable[int]) -> None:
    """Send SIGTERM, and give the processes a moment to save their work and end."""
    # The resource trackers of multiprocessing and joblib ignore it.
    told = _each(pids, lambda process: 0 if "resource_tracker" in str(process.cmdline()) else process.pid)
    send_signal(filter(None, told), signal.SIGTERM)
    wait_until(lambda: not any(map(is_alive, filter(None, told))), GRACE_SECONDS)


def kill(members: Callable[[], Iterable[int]]) -> None:
    """Kill until none of the `members` lives, since each may start another just before it dies."""
    wait_until(lambda: not send_signal(filter(is_alive, members()), SIGKILL), MAX_KILL_SECONDS)


def kill_session(leader: int) -> None:
    """End what a supervisor that was killed has left: its session, and all that descends from that."""
    known: dict[int, None] = {}

    def members() -> Iterable[int]:
        for pid in psutil.pids():
            with contextlib.suppress(OSError):
                if pid in known or os.getsid(pid) == leader:
                    known.update(dict.fromkeys([pid, *descendants(pid)]))
        return known

    if not WINDOWS:  # where its job has ended them
        kill(members)


def send_signal(pids: Iterable[int], number: int) -> bool:
    """Send the signal to each process, and return whether any got it."""
    sent = False
    for pid in pids:
        with contextlib.suppress(OSError):
            os.kill(pid, number)
            sent = True
    return sent


def is_alive(pid: int) -> bool:
    if WINDOWS:
        return bool(psutil.pid_exists(pid))
    # A process looks like a zombie as soon as its first thread has ended.
    return any(_each([pid], lambda it: it.status() != psutil.STATUS_ZOMBIE or it.num_threads() > 1))


def wait_until(condition: Callable[[], object], seconds: float) -> bool:
    began = time.monotonic()
    while not condition():
        if (waited := time.monotonic() - began) > seconds:
            return False
        time.sleep(min(0.0005 + waited / 10, 0.02))
    return True


def read_proc(pid: int, name: str) -> bytes:
    with open(f"/proc/{pid}/{name}", "rb", buffering=0) as file:  # noqa: PTH123 (pathlib doubles the time)
        return file.readall()


def _each(pids: Iterable[int], measure: Callable[[psutil.Process], int]) -> list[int]:
    """Measure those of the processes that still exist."""
    measured = []
    for pid in pids:
        with contextlib.suppress(*GONE):
            measured.append(measure(psutil.Process(pid)))
    return measured
