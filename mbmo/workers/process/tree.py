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

PR_SET_CHILD_SUBREAPER, PR_GET_CHILD_SUBREAPER = 36, 37
LINUX = sys.platform == "linux"
KERNEL_LISTS_CHILDREN = Path("/proc/thread-self/children").exists()  # far quicker than reading every process
MAX_KILL_SECONDS = 3.0  # a process that waits for a disk, or is another user's, may not die at all
GONE = (OSError, psutil.Error)

_libc = ctypes.CDLL(None)


def adopt_orphans(adopt: bool = True) -> bool:
    """Keep descendants in this process's tree when their parents end. Returns whether that was so before."""
    before = ctypes.c_int()
    if LINUX:
        _libc.prctl(PR_GET_CHILD_SUBREAPER, ctypes.byref(before))
        _libc.prctl(PR_SET_CHILD_SUBREAPER, ctypes.c_ulong(adopt))
    return bool(before.value)


def descendants(root: int, skip: Callable[[int], bool] = lambda pid: False) -> list[int]:
    """Parents before their children, without the branches that start at a process to `skip`."""
    found = [root]
    for parent in found:
        found += [child for child in _children(parent) if not skip(child)]
    return list(dict.fromkeys(found[1:]))


def _children(pid: int) -> list[int]:
    children = []
    with contextlib.suppress(*GONE):
        if not KERNEL_LISTS_CHILDREN:
            return [child.pid for child in psutil.Process(pid).children()]
        for thread in os.listdir(f"/proc/{pid}/task"):  # noqa: PTH208
            with contextlib.suppress(OSError):
                children += _read(pid, f"task/{thread}/children").split()
    return list(map(int, children))


def command(pid: int) -> str:
    """Empty for a process that has ended."""
    with contextlib.suppress(*GONE):
        return os.fsdecode(_read(pid, "cmdline")) if LINUX else "\0".join(psutil.Process(pid).cmdline())
    return ""


def own_seconds(pid: int) -> float:
    """The CPU time of a process's threads."""
    if LINUX:  # the clock of `clock_getcpuclockid` counts nanoseconds, where /proc has hundredths of a second
        return time.clock_gettime(~pid << 3 | 2)
    return float(sum(psutil.Process(pid).cpu_times()[:2]))


def reaped_seconds(pid: int) -> float:
    """The CPU time of the descendants that a process has waited for. Only Linux tells."""
    if not LINUX:
        return 0.0
    user, system = _read(pid, "stat").rpartition(b")")[2].split()[13:15]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def resident_bytes(pids: Iterable[int]) -> list[int]:
    return _sizes(pids, lambda process: process.memory_info().rss)


def proportional_bytes(pids: Iterable[int]) -> int:
    """Their memory, with a page that several of them share counted once. This is slow to find out."""
    return sum(
        _sizes(pids, lambda process: process.memory_full_info().pss) if LINUX else resident_bytes(pids)
    )


def _sizes(pids: Iterable[int], size: Callable[[psutil.Process], int]) -> list[int]:
    sizes = []
    for pid in pids:
        with contextlib.suppress(*GONE):
            sizes.append(size(psutil.Process(pid)))
    return sizes


def kill(members: Callable[[], Collection[int]]) -> None:
    """Kill until there are no `members`, since each may start another just before it dies."""

    def all_dead() -> bool:
        signalled = False
        for pid in members():
            with contextlib.suppress(OSError):
                os.kill(pid, signal.SIGKILL)
                signalled = True
        return not signalled

    wait_until(all_dead, MAX_KILL_SECONDS)


def wait_until(condition: Callable[[], object], seconds: float) -> bool:
    began = time.monotonic()
    while not condition():
        if (waited := time.monotonic() - began) > seconds:
            return False
        time.sleep(min(0.0005 + waited / 10, 0.02))
    return True


def is_alive(pid: int) -> bool:
    with contextlib.suppress(*GONE):
        process = psutil.Process(pid)
        # A process looks like a zombie as soon as its first thread has ended.
        return bool(process.status() != psutil.STATUS_ZOMBIE or process.num_threads() > 1)
    return False


def _read(pid: int, name: str) -> bytes:
    with open(f"/proc/{pid}/{name}", "rb", buffering=0) as file:  # noqa: PTH123 (pathlib doubles the time)
        return file.readall()
