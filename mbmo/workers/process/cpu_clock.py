"""The CPU time of the processes that work for this one."""

import contextlib
import os
import resource
import subprocess
import threading

from mbmo.workers.process import tree

SUPERVISOR_MODULE = "mbmo.workers.process.supervisor"
MAX_READINGS = 10


class CpuClock:
    """A process's time is on its own clock until its parent waits for it, and then on the parent's account."""

    def __init__(self) -> None:
        self.supervisor: int | None = None  # in a worker, where that process adopts the orphans
        self.runner: int | None = None
        self.workers: set[int] = set()  # this process's own, which do not count
        self._ended_workers = 0.0
        self._lock = threading.RLock()

    def others(self) -> float:
        """The seconds so far of the whole tree except this process. Only differences mean anything."""
        with self._lock:
            members = self._members()
            for _ in range(MAX_READINGS):
                seconds = self._read(members)
                # One that was waited for or adopted meanwhile may have been counted twice, or not at all.
                before, members = members, self._members() if members else []
                if members == before:
                    break
            return seconds

    def has_ended(self, worker: subprocess.Popen[bytes]) -> bool:
        """`worker.poll()`, which keeps the worker's time out of this process's account."""
        with self._lock:
            if worker.returncode is None:
                try:
                    pid, status, usage = os.wait4(worker.pid, os.WNOHANG)
                except ChildProcessError:  # the program ignores SIGCHLD, or waits for any child itself
                    worker.returncode = 1
                else:
                    if not pid:
                        return False
                    worker.returncode = os.waitstatus_to_exitcode(status)
                    self._ended_workers += usage.ru_utime + usage.ru_stime
                self.workers.discard(worker.pid)
            return True

    def _members(self) -> list[int]:
        me = os.getpid()
        if self.supervisor and me in (self.supervisor, self.runner):
            return [pid for pid in tree.descendants(self.supervisor) if pid != me]
        return tree.descendants(me, skip=self._is_worker)

    def _is_worker(self, pid: int) -> bool:
        """The workers on a local dask cluster are descendants too, and known only by their command."""
        return not self.supervisor and (pid in self.workers or SUPERVISOR_MODULE in tree.command(pid))

    def _read(self, members: list[int]) -> float:
        me, seconds = os.getpid(), 0.0
        if me != self.supervisor:
            usage = resource.getrusage(resource.RUSAGE_CHILDREN)
            seconds = usage.ru_utime + usage.ru_stime - (0 if self.supervisor else self._ended_workers)
        if self.supervisor and me in (self.supervisor, self.runner):
            with contextlib.suppress(*tree.GONE):
                seconds += tree.reaped_seconds(self.supervisor)
        for pid in members:
            with contextlib.suppress(*tree.GONE):
                seconds += tree.own_seconds(pid) + tree.reaped_seconds(pid)
        return seconds

    def _after_fork(self) -> None:
        self._lock = threading.RLock()  # the thread that held it has not come along


cpu_clock = CpuClock()
os.register_at_fork(after_in_child=cpu_clock._after_fork)
