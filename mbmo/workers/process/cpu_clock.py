"""The CPU time of the processes that work for this one.

A process's time is on its own clock until its parent waits for it, and then on the parent's account.
"""

import contextlib
import os
import sys
import time

import psutil

from mbmo.workers.process import tree

MAX_READINGS = 10  # tries at a reading during which the tree of processes stays the same

roots: dict[int, int] = {}  # a runner also answers for the orphans that its supervisor has adopted


def others() -> float:
    """The CPU seconds of this process's whole tree except itself. Only differences mean anything."""
    me = os.getpid()
    root = roots.get(me, me)
    members = tree.descendants(root)
    for _ in range(MAX_READINGS):
        seconds = 0.0
        for pid in (root, *members):
            with contextlib.suppress(*tree.GONE):
                seconds += _reaped_seconds(pid) + (0 if pid in (me, root) else _own_seconds(pid))
        # One that was waited for or adopted meanwhile may have been counted twice, or not at all.
        if set(members) <= {me} or members == (members := tree.descendants(root)):
            break
    return seconds


def _own_seconds(pid: int) -> float:
    if tree.LINUX:
        # This is the clock of `clock_getcpuclockid`. It counts nanoseconds, and /proc only hundredths of a second.
        return time.clock_gettime(~pid << 3 | 2)
    return float(sum(psutil.Process(pid).cpu_times()[:2]))


def _reaped_seconds(pid: int) -> float:
    """The time of the descendants that a process has waited for. Windows keeps no such account."""
    if sys.platform != "win32" and pid == os.getpid():
        import resource

        return float(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]))
    if not tree.LINUX:  # macOS tells of no other process's
        return 0.0
    user, system = tree.read_proc(pid, "stat").rpartition(b")")[2].split()[13:15]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")
